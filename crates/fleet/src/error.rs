//! What stops a command or a worker.

use std::io;

use lockmend::shared;
use vocab::{Hint, RunId};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Bad input, or a server that cannot be used. None of these ends a run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, a flag or a list is wrong.
    #[error("{problem}")]
    Usage {
        /// What is wrong.
        problem: String,
        /// What to do about it.
        remedy: &'static str,
    },
    /// Temporal could not be reached, or refused.
    #[error("cannot use Temporal")]
    Temporal(#[source] Cause),
    /// PostgreSQL could not be reached, or refused.
    #[error("cannot use PostgreSQL")]
    Postgres(#[source] Cause),
    /// A run's workflow is closed, so nothing would hear an answer.
    #[error("run {0} has no open workflow")]
    NoWorkflow(RunId),
    /// A project, or a run's record.
    #[error(transparent)]
    Plugin(#[from] plugin_npm::Error),
    /// A project of any plugin's.
    #[error(transparent)]
    Project(remediation::Error),
    /// A branch could not be pushed, or its pull request opened.
    #[error(transparent)]
    PullRequest(forge::Error),
    /// A repository's address, or git.
    #[error(transparent)]
    Forge(#[from] forge::Error),
    /// A file or folder. The message names it.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn usage(problem: impl Into<String>, remedy: &'static str) -> Self {
        Self::Usage { problem: problem.into(), remedy }
    }

    pub(crate) fn temporal(cause: impl Into<Cause>) -> Self {
        Self::Temporal(cause.into())
    }
}

impl From<workflow::Error> for Error {
    fn from(error: workflow::Error) -> Self {
        Self::Plugin(error.into())
    }
}

impl From<remediation::Error> for Error {
    fn from(error: remediation::Error) -> Self {
        match error {
            remediation::Error::Workflow(error) => error.into(),
            other => Self::Project(other),
        }
    }
}

impl From<shared::Error> for Error {
    fn from(error: shared::Error) -> Self {
        match error {
            shared::Error::Plugin(error) => error.into(),
            shared::Error::Forge(error) => Self::PullRequest(error),
            shared::Error::Io(error) => error.into(),
            shared::Error::Usage { problem, remedy } => Self::Usage { problem, remedy },
            shared::Error::Listed { .. } => Self::usage(
                shared::one_line(&error),
                "Give one folder or git URL a line, with no credentials.",
            ),
        }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        use workflow::Error as Record;

        let hint = match self {
            Self::Usage { remedy, .. } => remedy,
            Self::Temporal(_) => {
                "Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and any API key or certificate."
            }
            // The plugin's own hints here speak of one machine's state folder and commands.
            Self::Postgres(_)
            | Self::Plugin(plugin_npm::Error::Workflow(Record::Environment(_))) => {
                "Check LOCKMEND_FLEET_DATABASE, that the server is up, and that the disk has room."
            }
            Self::Plugin(plugin_npm::Error::Workflow(Record::Integrity(_))) => {
                "Check that LOCKMEND_FLEET_KEY is the run's key, and that no saved file was edited."
            }
            Self::Plugin(plugin_npm::Error::Workflow(
                Record::NotFound(_) | Record::Ambiguous { .. } | Record::StaleToken(_),
            )) => "`lockmend-fleet status CAMPAIGN` lists the runs, and says where each stands.",
            Self::NoWorkflow(_) => {
                "Submit its campaign again, which takes the run up, then answer."
            }
            Self::Plugin(error) => return error.hint(),
            Self::Project(error) => return error.hint(),
            Self::Forge(error) | Self::PullRequest(error) => return error.hint(),
            Self::Io(_) => return None,
        };
        Some(hint.to_owned())
    }
}
