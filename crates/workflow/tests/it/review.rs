//! Pausing, approving and rejecting.

use vocab::ReasonId;
use workflow::{
    Engine, Error, Evidence, Node, ResumeInput, Review, ReviewToken, Run, State, Step, Transition,
    resume_or_reject,
};

use crate::script::{Next, Script, chain, clean, credential, driven, engine, note, ok, script};

#[expect(clippy::unnecessary_wraps, reason = "it is a script's closure")]
fn pause(_: &Step<'_, Script>) -> Next {
    Ok(Transition::review(ReasonId::literal("needs_major"), note(""), Review::new("hand-off")))
}

fn token(run: &Run) -> ReviewToken {
    run.interrupt().unwrap().token
}

async fn approve(run: &mut Run) {
    let answer = ResumeInput::approve(token(run), "reviewer");
    resume_or_reject(run, answer).await.unwrap();
}

async fn assert_stale(engine: &Engine, run: &mut Run, token: &ReviewToken) {
    let head = run.head();
    for answer in [ResumeInput::approve, ResumeInput::reject] {
        let error = resume_or_reject(run, answer(token.clone(), "reviewer")).await.unwrap_err();
        assert!(matches!(error, Error::StaleToken(_)));
        assert!(error.to_string().starts_with("stale_token"));
    }
    assert_eq!(engine.inspect(run.id()).await.unwrap().head(), head);
}

#[tokio::test]
async fn any_other_token_is_stale_and_writes_nothing() {
    let (engine, _state) = engine();
    let task = script(pause);
    let (mut run, twin) = (driven(&engine, &task).await, driven(&engine, &task).await);
    assert_stale(&engine, &mut run, &token(&twin)).await;
    assert_stale(&engine, &mut run, &String::new().into()).await;

    let used = token(&run);
    approve(&mut run).await;
    assert_stale(&engine, &mut run, &used).await;

    // The same reason and hand-off, at a later head.
    let mut run = run.drive(&task).await.unwrap();
    assert_stale(&engine, &mut run, &used).await;
    approve(&mut run).await;
}

#[tokio::test]
async fn approval_is_recorded_and_skips_no_node() {
    let (engine, _state) = engine();
    let mut run = driven(&engine, &script(pause)).await;
    let interrupt = run.interrupt().unwrap();
    assert_eq!(interrupt.reason.as_str(), "needs_major");
    assert_eq!(fs_err::read_to_string(&interrupt.handoff_path).unwrap(), "hand-off");

    let answer = format!(
        r#"{{"token": "{}", "decision": "approve", "who": "reviewer", "why": "see {}",
            "permissions": ["major"], "date": "2026-01-02T03:04:05Z"}}"#,
        interrupt.token,
        credential()
    );
    resume_or_reject(&mut run, serde_json::from_str(&answer).unwrap()).await.unwrap();
    assert!(!interrupt.handoff_path.exists());

    let task = script(|step| {
        let approval = step.approvals().next_back().unwrap();
        assert_eq!((approval.who.as_str(), approval.why.as_str()), ("reviewer", "see [redacted]"));
        assert!(approval.permissions.contains("major"));
        assert_eq!(approval.date.to_string(), "2026-01-02T03:04:05Z");
        assert_eq!(step.since_approval(), &step.history[2..]);
        clean(step)
    });
    let run = run.drive(&task).await.unwrap();
    assert_eq!(chain(&run), "awaiting_human_review needs_plan plan_ready patch_applied completed");
}

#[tokio::test]
async fn approving_a_dry_run_carries_out_its_plan() {
    let (engine, _state) = engine();
    let dry_run = script(|step| match step.node {
        Node::Plan { .. } => Ok(Transition::plan_ready(ok(), note("the shown plan"))),
        _ => Ok(Transition::review(ok(), note(""), Review::new("").approval_carries_out_plan())),
    });
    let mut run = driven(&engine, &dry_run).await;
    approve(&mut run).await;

    let run = run.drive(&script(clean)).await.unwrap();
    assert_eq!(chain(&run), "plan_ready awaiting_human_review plan_ready patch_applied completed");
    assert_eq!(run.history::<Script>().await.unwrap()[3].task(), Some(&note("the shown plan")));
}

#[tokio::test]
async fn rejection_fails_the_run() {
    let (engine, _state) = engine();
    let mut run = driven(&engine, &script(pause)).await;
    let answer = ResumeInput::reject(token(&run), "reviewer").because("not now");
    resume_or_reject(&mut run, answer).await.unwrap();

    let run = run.drive(&script(clean)).await.unwrap();
    let reason = ReasonId::literal("rejected");
    assert_eq!(run.state(), &State::FailedUnrecoverable { reason, report: None });
    let history = run.history::<Script>().await.unwrap();
    assert!(matches!(&history[1].evidence, Evidence::Rejection(it) if it.why == "not now"));
}

#[tokio::test]
async fn a_receipt_finishes_only_the_row_that_it_delivered() {
    let (engine, _state) = engine();
    let mut run = driven(&engine, &script(pause)).await;
    let paused = run.head();
    assert!(!run.is_finished());
    run.finish(&1).await.unwrap();
    assert!(engine.inspect(run.id()).await.unwrap().is_finished());

    approve(&mut run).await;
    let run = run.drive(&script(clean)).await.unwrap();
    assert!(!run.is_finished());
    assert_eq!(run.receipt(paused).unwrap(), Some(1));
}
