//! Why a step could not be run. A step that ran and failed is an outcome, not an error.

use std::io;
use std::path::PathBuf;

/// A step could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system offers no way to confine a process.
    #[error("this system cannot confine a process: {reason}")]
    Unavailable {
        /// What was tried, and the system's answer.
        reason: String,
    },
    /// The program is missing, or could not be started.
    #[error("cannot start `{}`", program.display())]
    Start {
        /// The step's program.
        program: PathBuf,
        /// The system's answer.
        source: io::Error,
    },
    /// The confinement could not be set up, so the program was not started.
    #[error("cannot confine `{}`", program.display())]
    Confine {
        /// The step's program.
        program: PathBuf,
        /// What failed.
        source: io::Error,
    },
    /// Steps were to share a loopback, and the operating system gives them none.
    #[error("services and `--allow-host` need a private loopback, and this system gives none")]
    NoLoopback,
    /// A folder of the step, or a pipe to it, failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl vocab::Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unavailable { .. } | Self::Confine { .. } => {
                "Allow user namespaces or Landlock on this machine, or pass `--sandbox off` to run \
                 the project and its dependencies with all your rights."
            }
            Self::NoLoopback => &format!(
                "On Ubuntu, run `{}`. Elsewhere allow user namespaces, or pass `--allow network`.",
                crate::RESTORE_NAMESPACES
            ),
            Self::Start { .. } => "Check that the program is installed and on PATH.",
            Self::Io(_) => return None,
        };
        Some(hint.to_owned())
    }
}
