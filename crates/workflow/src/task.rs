//! What a task class implements, and what its nodes are handed.

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use vocab::Digest;

use crate::{Approval, Entry, Error, Run, Transition};

/// One kind of work that runs on the ledger.
#[async_trait]
pub trait TaskClass: Send + Sync + Sized {
    /// Its name in snake case, which each of its runs records.
    const NAME: &'static str;

    /// What a run is given at its start.
    type Options: Serialize + DeserializeOwned + Send + Sync;

    /// What its rows record; usually an enum with a variant for each node. It is stored redacted.
    type Evidence: Serialize + DeserializeOwned + Send + Sync;

    /// A failure of the surroundings. It writes no row, so the run can resume.
    type Fault: From<Error> + Send;

    /// Runs the node for the current state and says where the run goes next.
    ///
    /// A step that is not committed runs again, so it must change nothing but its scratch folder,
    /// blobs and memos. If it panics or takes an edge that the ledger lacks, the run fails with the
    /// reason `panic` or `bad_transition`.
    async fn step(&self, step: Step<'_, Self>) -> Result<Transition<Self::Evidence>, Self::Fault>;
}

/// The node to run, with what its state holds.
#[derive(Debug, PartialEq, Eq)]
pub enum Node<'a, E> {
    /// The run is in `NeedsPlan`.
    Plan {
        /// The evidence that sent it back here; none at the start, or after an approval.
        ruled_out: Option<&'a E>,
    },
    /// The run is in `PlanReady`.
    Apply {
        /// The committed plan.
        plan: &'a E,
    },
    /// The run is in `PatchApplied`.
    Gate {
        /// The committed patch.
        patch: Digest,
    },
    /// The run is in `GateFailedRetryable`.
    Triage {
        /// The evidence of the failure.
        failure: &'a E,
    },
}

/// A node's whole input. All of it was read back from stored bytes.
#[non_exhaustive]
pub struct Step<'a, T: TaskClass> {
    /// Which node to run.
    pub node: Node<'a, T::Evidence>,
    /// The options in the header.
    pub options: &'a T::Options,
    /// Every row so far, oldest first.
    pub history: &'a [Entry<T::Evidence>],
    /// The run, for its blobs, memos and scratch folder.
    pub run: &'a Run,
}

impl<'a, T: TaskClass> Step<'a, T> {
    /// Every approval so far, oldest first.
    pub fn approvals(&self) -> impl DoubleEndedIterator<Item = &'a Approval> + use<'a, T> {
        self.history.iter().filter_map(Entry::approval)
    }

    /// The rows after the latest approval, or all of them if there is none.
    pub fn since_approval(&self) -> &'a [Entry<T::Evidence>] {
        let approved = self.history.iter().rposition(|entry| entry.approval().is_some());
        &self.history[approved.map_or(0, |index| index + 1)..]
    }
}
