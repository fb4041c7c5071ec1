//! A task class whose nodes are a closure.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use checkpoints_memory::MemoryStore;
use tempfile::TempDir;
use vocab::ReasonId;
use workflow::{Blob, Engine, Error, NewRun, Node, Run, RunView, Step, TaskClass, Transition};

pub(crate) type Notes = BTreeMap<String, String>;
pub(crate) type Next = Result<Transition<Notes>, Error>;
type Nodes = dyn Fn(&Step<'_, Script>) -> Next + Send + Sync;

pub(crate) struct Script(Box<Nodes>);

#[async_trait]
impl TaskClass for Script {
    const NAME: &'static str = "script";
    type Options = String;
    type Evidence = Notes;
    type Fault = Error;

    async fn step(&self, step: Step<'_, Self>) -> Next {
        (self.0)(&step)
    }
}

pub(crate) fn script(nodes: impl Fn(&Step<'_, Script>) -> Next + Send + Sync + 'static) -> Script {
    Script(Box::new(nodes))
}

pub(crate) fn ok() -> ReasonId {
    ReasonId::literal("ok")
}

pub(crate) fn note(text: &str) -> Notes {
    [("note".to_owned(), text.to_owned())].into()
}

pub(crate) fn fault() -> Error {
    io::Error::other("the network is down").into()
}

/// Plans, applies and passes.
#[expect(clippy::unnecessary_wraps, reason = "it is a script's closure")]
pub(crate) fn clean(step: &Step<'_, Script>) -> Next {
    Ok(match step.node {
        Node::Plan { .. } => Transition::plan_ready(ok(), note("plan")),
        Node::Apply { plan } => Transition::patch_applied(ok(), plan.clone(), Blob::new("patch")),
        Node::Gate { .. } => {
            Transition::completed(ok(), note("pass"), "report", Blob::new("patch"))
        }
        Node::Triage { failure } => Transition::needs_plan(ok(), failure.clone()),
    })
}

pub(crate) fn engine() -> (Engine, TempDir) {
    let state = TempDir::new().unwrap();
    (Engine::new(state.path(), Arc::new(MemoryStore::new())), state)
}

pub(crate) fn new_run() -> NewRun {
    NewRun::of::<Script>("project", &"options".to_owned()).unwrap()
}

pub(crate) async fn driven(engine: &Engine, task: &Script) -> Run {
    engine.create(new_run()).await.unwrap().drive(task).await.unwrap()
}

pub(crate) fn chain(run: &RunView) -> String {
    run.rows().iter().map(|row| row.state().kind().as_str()).collect::<Vec<_>>().join(" ")
}

/// Shaped like an npm credential, and built here so that no scanner takes the source for a leak.
pub(crate) fn credential() -> String {
    format!("npm_{}", "x7".repeat(18))
}
