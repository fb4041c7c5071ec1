//! How the engine fails. None of these writes a row.

use std::io;
use std::path::PathBuf;

use checkpoints::StoreError;
use replay::{IntegrityError, ReplayError};
use vocab::{Hint, ReasonId, RunId, plain_line};

/// Why a run could not be created, opened or continued.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No run has this id or prefix.
    #[error("no run matches `{}`", plain_line(.0))]
    NotFound(String),
    /// Several runs have this prefix.
    #[error("`{prefix}` matches {} runs", matches.len())]
    Ambiguous {
        /// What was asked for.
        prefix: String,
        /// The runs that have it, newest first.
        matches: Vec<RunId>,
    },
    /// Another writer has the run.
    #[error("run {0} is busy: another process is working on it")]
    Busy(RunId),
    /// The record is not what was written.
    #[error(transparent)]
    Integrity(IntegrityError),
    /// A later release wrote the record.
    #[error("run {run} is stored in format {format}, which is newer than this release can read")]
    NewerFormat {
        /// The run.
        run: RunId,
        /// Its format.
        format: i64,
    },
    /// The answer is not for the review that this run awaits, if it awaits one.
    #[error("stale_token: run {0} is not awaiting a review with this token")]
    StaleToken(RunId),
    /// The run is another task class's.
    #[error("run {run} belongs to the task class `{task}`")]
    OtherTask {
        /// The run.
        run: RunId,
        /// The class that created it.
        task: ReasonId,
    },
    /// A verified value is not of the type that was asked for.
    #[error("run {run} holds a value that this release cannot read")]
    Unreadable {
        /// The run.
        run: RunId,
        /// What did not fit.
        source: serde_json::Error,
    },
    /// A value has no JSON form, such as a path that is not Unicode, or none once it is redacted.
    #[error("cannot store a value in the run")]
    Unstorable(#[source] serde_json::Error),
    /// The key file holds something else.
    #[error("{} is not a key: expected 64 hex digits", .0.display())]
    MalformedKey(PathBuf),
    /// The disk or the store failed. The run can resume once it works again.
    #[error("cannot use the state folder or its store")]
    Environment(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn from_store(run: RunId, error: StoreError) -> Self {
        ReplayError::from_store(run, error).into()
    }

    pub(crate) fn environment(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Environment(Box::new(error))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::environment(error)
    }
}

impl From<ReplayError> for Error {
    fn from(error: ReplayError) -> Self {
        match error {
            ReplayError::Integrity(verdict) => Self::Integrity(verdict),
            ReplayError::NewerFormat { run, format } => Self::NewerFormat { run, format },
            ReplayError::Store(StoreError::NotFound(run)) => Self::NotFound(run.to_string()),
            ReplayError::Store(StoreError::Busy(run)) => Self::Busy(run),
            ReplayError::Store(other) => Self::environment(other),
        }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Integrity(verdict) => return verdict.hint(),
            Self::StaleToken(run) => {
                return Some(format!("`lockmend show {run}` says where the run stands now."));
            }
            Self::NotFound(_) => "`lockmend runs` lists the runs in this state folder.",
            Self::Ambiguous { .. } => "Give more of the id; `lockmend runs` lists them.",
            Self::Busy(_) => "Wait for that process to end, or stop it, and try again.",
            Self::NewerFormat { .. } | Self::Unreadable { .. } => {
                "Use the release that started the run, or a later one."
            }
            Self::OtherTask { .. } => "Continue it with the program that started it.",
            Self::Unstorable(_) => "Check that every path given is valid Unicode.",
            Self::MalformedKey(_) => {
                "Restore it from a backup, or delete it and give up the runs that it sealed."
            }
            Self::Environment(_) => {
                "Check that the state folder is writable and its disk has room, then try again."
            }
        };
        Some(hint.to_owned())
    }
}
