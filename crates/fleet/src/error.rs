//! What stops a command or a worker.

use std::io;

use vocab::{Hint, RunId, plain_line, redact};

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

    /// The error and its causes on one line, with credentials masked.
    pub(crate) fn explained(&self) -> String {
        use std::error::Error as _;

        let mut message = self.to_string();
        for cause in std::iter::successors(self.source(), |&cause| cause.source()) {
            // Some errors quote their cause and name it as their source too.
            if !message.contains(&cause.to_string()) {
                message = format!("{message}: {cause}");
            }
        }
        plain_line(&redact(&message))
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
            Self::Forge(error) => return error.hint(),
            Self::Io(_) => return None,
        };
        Some(hint.to_owned())
    }
}
