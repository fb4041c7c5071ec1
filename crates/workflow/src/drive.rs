//! The loop: run the node for the current state, commit, route.

use std::any::Any;
use std::panic::AssertUnwindSafe;

use futures::FutureExt as _;
use ledger::State;
use vocab::{Digest, ReasonId};

use crate::transition::PendingRow;
use crate::{Entry, Error, Evidence, Node, Run, Step, TaskClass, Transition};

impl Run {
    /// Runs `task` until the run awaits review or ends, and hands the run back for delivery.
    ///
    /// A paused or ended run is returned unchanged. Dropping the future drops the node, leaves
    /// a `cancelled` marker in the run folder and ends the lease.
    pub fn drive<T: TaskClass>(
        mut self,
        task: &T,
    ) -> impl Future<Output = Result<Self, T::Fault>> + Send {
        self.driving = true;
        async move {
            let ended = self.advance(task).await;
            self.driving = false;
            ended.map(|()| self)
        }
    }

    async fn advance<T: TaskClass>(&mut self, task: &T) -> Result<(), T::Fault> {
        let options = self.options::<T>()?;
        let mut history = self.history::<T>().await?;
        self.folder.clear_cancelled().map_err(Error::from)?;

        while let Some(node) = node_for(self.state(), &history) {
            let step = Step { node, options: &options, history: &history, run: self };
            let attempt = async { Ok::<_, T::Fault>(self.prepare_row(task.step(step).await?)) };
            let pending = match AssertUnwindSafe(attempt).catch_unwind().await {
                Ok(returned) => returned?.or_else(|flaw| defect("bad_transition", flaw)),
                Err(panic) => defect("panic", panic_message(&*panic)),
            }?;
            let stored = pending.evidence.clone();
            let row = self.commit(pending).await?;
            // The next node reads the stored bytes, as it would after a resume.
            history.push(self.entry(row, &stored)?);
            // A cancellation can land between two rows, even if store and nodes never wait.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn prepare_row<E>(&self, transition: Transition<E>) -> Result<PendingRow, String>
    where
        E: serde::Serialize + serde::de::DeserializeOwned,
    {
        let pending = PendingRow::of_task(transition, self.rows())?;
        self.tip().extend(&self.key, pending.change.clone()).map_err(|edge| edge.to_string())?;
        Ok(pending)
    }
}

fn node_for<'a, E>(state: &State, history: &'a [Entry<E>]) -> Option<Node<'a, E>> {
    let held = |name: Digest| {
        let entry = history.iter().rfind(|entry| entry.row.change.evidence == name);
        entry.and_then(Entry::task).expect("a state holds the evidence of one of the task's rows")
    };
    match *state {
        State::NeedsPlan { ruled_out } => Some(Node::Plan { ruled_out: ruled_out.map(held) }),
        State::PlanReady { plan } => Some(Node::Apply { plan: held(plan) }),
        State::PatchApplied { patch } => Some(Node::Gate { patch }),
        State::GateFailedRetryable { failure } => Some(Node::Triage { failure: held(failure) }),
        State::AwaitingHumanReview { .. }
        | State::Completed { .. }
        | State::FailedUnrecoverable { .. } => None,
    }
}

/// Ends a run whose node is at fault, since running it again would only repeat the fault.
fn defect(reason: &'static str, message: String) -> Result<PendingRow, Error> {
    let reason = ReasonId::literal(reason);
    let next = State::FailedUnrecoverable { reason: reason.clone(), report: None };
    PendingRow::of_engine(next, reason, &Evidence::Defect(message)).map_err(Error::Unstorable)
}

fn panic_message(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref().copied()).unwrap_or("a node panicked").to_owned()
}
