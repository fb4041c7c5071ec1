//! What the loop commits, and what it does when a node or its caller gives up.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Notify;
use workflow::{
    Blob, Document, Error, Evidence, Node, Observer, Review, Row, State, Step, TaskClass,
    Transition,
};

use crate::script::{
    Next, Notes, Script, chain, clean, credential, driven, engine, fault, new_run, note, ok, script,
};

#[tokio::test]
async fn a_fault_writes_no_row_and_the_run_resumes_with_its_committed_plan() {
    let (engine, _state) = engine();
    let run = engine.create(new_run()).await.unwrap();
    let id = run.id();
    let offline = script(|step| match step.node {
        Node::Plan { .. } => Ok(Transition::plan_ready(ok(), note("first plan"))),
        _ => Err(fault()),
    });
    assert!(matches!(run.drive(&offline).await, Err(Error::Environment(_))));

    let run = engine.open(id).await.unwrap();
    assert_eq!((chain(&run).as_str(), run.is_cancelled()), ("plan_ready", false));
    let run = run.drive(&script(clean)).await.unwrap();
    assert_eq!(chain(&run), "plan_ready patch_applied completed");
    assert_eq!(run.history::<Script>().await.unwrap()[1].task(), Some(&note("first plan")));
}

async fn check_defect(node: fn(&Step<'_, Script>) -> Next, reason: &str, message: &str) {
    let (engine, _state) = engine();
    let run = driven(&engine, &script(node)).await;
    let run = engine.inspect(run.id()).await.unwrap();
    let failed = State::FailedUnrecoverable { reason: reason.parse().unwrap(), report: None };
    assert_eq!((run.state(), run.is_finished()), (&failed, true));
    assert_eq!(
        run.history::<Script>().await.unwrap()[0].evidence,
        Evidence::Defect(message.into())
    );
}

#[tokio::test]
async fn a_panic_in_a_node_fails_the_run() {
    check_defect(|_| panic!("plain"), "panic", "plain").await;
    check_defect(|_| panic!("with {}", credential()), "panic", "with [redacted]").await;
}

#[tokio::test]
async fn a_transition_that_the_ledger_lacks_fails_the_run() {
    check_defect(
        |_| Ok(Transition::completed(ok(), note(""), "report", Blob::new(""))),
        "bad_transition",
        "no edge leads from needs_plan to completed",
    )
    .await;
    check_defect(
        |_| Ok(Transition::review(ok(), note(""), Review::new("").approval_carries_out_plan())),
        "bad_transition",
        "approval cannot carry out a plan that was never committed",
    )
    .await;
}

#[tokio::test]
async fn evidence_is_redacted_and_the_next_node_sees_the_stored_form() {
    fn notes(secret: &str) -> Notes {
        [
            ("_authToken", secret.to_owned()),
            ("log", format!("say \"_authToken={secret}\"\nthen é")),
            ("setting at the end", "_authToken=".to_owned()),
            ("url", format!("https://{secret}@registry.example/")),
        ]
        .map(|(name, value)| (name.to_owned(), value))
        .into()
    }
    let (engine, _state) = engine();
    let task = script(|step| match step.node {
        Node::Plan { .. } => Ok(Transition::plan_ready(ok(), notes("hunter2"))),
        Node::Apply { plan } => {
            assert_eq!(plan, &notes("[redacted]"));
            clean(step)
        }
        _ => clean(step),
    });
    let run = driven(&engine, &task).await;
    assert_eq!(chain(&run), "plan_ready patch_applied completed");
    let stored = run.blob(run.rows()[0].change.evidence).await.unwrap();
    assert!(!String::from_utf8_lossy(stored.bytes()).contains("hunter2"));
}

#[tokio::test]
async fn reports_are_redacted_and_patches_are_verbatim() {
    let (engine, _state) = engine();
    let task = script(|_| {
        let review =
            Review::new(&credential()).report(&credential()).patch(Blob::new(credential()));
        Ok(Transition::review(ok(), note(""), review))
    });
    let run = driven(&engine, &task).await;
    let files = Document::ALL.map(|it| fs_err::read_to_string(run.document(it).unwrap()).unwrap());
    assert_eq!(files, ["[redacted]", &credential(), "[redacted]"]);
}

mod letters {
    vocab::identifier!(Letters, |text| if text.contains('[') {
        Err("no brackets")
    } else {
        Ok(())
    });
}

#[tokio::test]
async fn evidence_that_redaction_breaks_is_never_committed() {
    use letters::Letters;

    /// Its evidence is valid as given, and invalid once masked.
    struct Brittle;

    #[async_trait]
    impl TaskClass for Brittle {
        const NAME: &'static str = Script::NAME;
        type Options = String;
        type Evidence = Letters;
        type Fault = Error;

        async fn step(&self, _: Step<'_, Self>) -> Result<Transition<Letters>, Error> {
            Ok(Transition::plan_ready(ok(), credential().parse().unwrap()))
        }
    }

    let (engine, _state) = engine();
    let run = engine.create(new_run()).await.unwrap().drive(&Brittle).await.unwrap();
    assert_eq!(chain(&run), "failed_unrecoverable");
    assert_eq!(run.rows()[0].change.outcome.as_str(), "bad_transition");
}

struct Stall(Notify);

#[async_trait]
impl Observer for Stall {
    async fn committed(&self, _: &Row) {
        self.0.notify_one();
        std::future::pending::<()>().await;
    }
}

#[tokio::test]
async fn dropping_the_future_leaves_a_marker_and_frees_the_run() {
    let (engine, _state) = engine();
    let stall = Arc::new(Stall(Notify::new()));
    let run = engine.clone().with_observer(stall.clone()).create(new_run()).await.unwrap();
    let (id, scratch, task) = (run.id(), run.scratch().unwrap(), script(clean));
    tokio::select! {
        _ = run.drive(&task) => unreachable!("the observer never returns"),
        () = stall.0.notified() => {}
    }
    assert!(engine.folder(id).join("cancelled").exists());
    assert!(!scratch.exists());

    let run = engine.open(id).await.unwrap();
    let head = run.head();
    assert_eq!(chain(&run), "plan_ready");
    let run = run.drive(&task).await.unwrap();
    assert_eq!((run.rows()[1].prior_head, run.is_cancelled()), (head, false));
}

#[tokio::test]
async fn a_run_is_driven_only_by_its_own_task_class() {
    struct Other;

    #[async_trait]
    impl TaskClass for Other {
        const NAME: &'static str = "other";
        type Options = String;
        type Evidence = Notes;
        type Fault = Error;

        async fn step(&self, _: Step<'_, Self>) -> Next {
            Err(fault())
        }
    }

    let (engine, _state) = engine();
    let run = engine.create(new_run()).await.unwrap();
    assert!(matches!(run.drive(&Other).await, Err(Error::OtherTask { .. })));
}
