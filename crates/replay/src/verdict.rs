//! Why a record was refused.

use checkpoints::StoreError;
use ledger::{Document, FORMAT};
use vocab::{Digest, Hint, RunId};

/// Why a record could not be used.
#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    /// It is not what was written.
    #[error(transparent)]
    Integrity(IntegrityError),
    /// It is sealed, but by a later release.
    #[error("run {run} is stored in format {format}, and this release reads up to {FORMAT}")]
    NewerFormat {
        /// The run.
        run: RunId,
        /// Its format.
        format: i64,
    },
    /// The store failed for a reason that says nothing about the record.
    #[error(transparent)]
    Store(StoreError),
}

impl ReplayError {
    /// Classifies a store's failure on `run`. Only damage counts as a failed verification.
    pub fn from_store(run: RunId, error: StoreError) -> Self {
        match error {
            StoreError::Damaged(detail) => Violation::Unreadable(detail).of(run),
            other => Self::Store(other),
        }
    }
}

/// The verdict that a run's record is not what was written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the record of run {run} does not verify: {violation}")]
pub struct IntegrityError {
    run: RunId,
    violation: Violation,
}

impl IntegrityError {
    /// The run that was refused.
    pub const fn run(&self) -> RunId {
        self.run
    }
}

impl Hint for IntegrityError {
    fn hint(&self) -> Option<String> {
        Some(match &self.violation {
            Violation::Document(document) => format!(
                "Move {} out of the run's folder, and resuming the run writes it again.",
                document.file_name()
            ),
            Violation::NoKey => "Restore the state folder's key, or start a new run.".to_owned(),
            _ => "Nothing was changed; restore the state folder from a backup, or start a new run."
                .to_owned(),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Violation {
    #[error("{}", vocab::plain_line(.0))]
    Unreadable(String),
    #[error("the key that sealed it is missing")]
    NoKey,
    #[error("its header was changed, or another key sealed it")]
    Header,
    #[error("it is the record of another run")]
    OtherRun,
    #[error("it is the record of another case")]
    OtherCase,
    #[error("row {0} was changed, added, dropped or moved")]
    Row(u64),
    #[error("its anchor was changed")]
    Anchor,
    #[error("it has {rows} rows, and once had {anchored}")]
    CutTail { rows: u64, anchored: u64 },
    #[error("row {0} is not the one that was anchored")]
    Forked(u64),
    #[error("blob {0} is missing")]
    MissingBlob(Digest),
    #[error("blob {0} was changed")]
    ChangedBlob(Digest),
    #[error("memo `{}` was changed", vocab::plain_line(.0))]
    Memo(String),
    #[error("{} was changed", .0.file_name())]
    Document(Document),
}

impl Violation {
    pub(crate) const fn of(self, run: RunId) -> ReplayError {
        ReplayError::Integrity(IntegrityError { run, violation: self })
    }
}
