//! What stops a command without ending its run. None of these writes a row.

use std::io;
use std::path::PathBuf;

use npm_graph::ReadError;
use remediation::{Error as Loop, FaultKind};
use vocab::{Hint, plain_line};

/// Bad input, a fault of the surroundings, or a record that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The project, the registry or a package manager.
    #[error(transparent)]
    Tools(#[from] npm_tools::Error),
    /// The advisories.
    #[error(transparent)]
    Advisories(#[from] advisories::Error),
    /// A snapshot, a copy or a branch.
    #[error(transparent)]
    Worktree(#[from] worktree::Error),
    /// A model, a cassette or the store of solved examples.
    #[error(transparent)]
    Repair(#[from] repair::Error),
    /// A run's record.
    #[error(transparent)]
    Workflow(#[from] workflow::Error),
    /// The machine cannot confine a process.
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    /// A file or folder. The message names it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// One of the project's files says something that cannot be used.
    #[error("cannot read {file}: {problem}")]
    Malformed {
        /// The file's name.
        file: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A name that is neither a locked package nor a known advisory.
    #[error("`{}` is neither a package of this project nor a known advisory", plain_line(.0))]
    UnknownName(String),
    /// The run came to rest, but its patch could not be put where it was asked for.
    #[error("the patch was not delivered, and is kept as {}", patch.display())]
    Undelivered {
        /// The run.
        run: Box<report::Run>,
        /// Its patch, in the run folder.
        patch: PathBuf,
        /// What stood in the way.
        source: Box<Self>,
    },
}

impl Error {
    /// Whether a run's record is not what was written.
    pub fn is_integrity_failure(&self) -> bool {
        matches!(self, Self::Workflow(workflow::Error::Integrity(_)))
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Tools(error) => error.hint(),
            Self::Advisories(error) => error.hint(),
            Self::Worktree(error) => error.hint(),
            Self::Repair(error) => error.hint(),
            Self::Workflow(error) => error.hint(),
            Self::Sandbox(error) => error.hint(),
            Self::Io(_) => Some(
                "Check that the path exists, that you may use it and that the disk has room."
                    .into(),
            ),
            Self::Malformed { .. } => Some("Correct the file, then run lockmend again.".into()),
            Self::UnknownName(_) => Some("`lockmend scan` lists the project's findings.".into()),
            Self::Undelivered { run, .. } => Some(format!(
                "Take it with `git apply`, or remove the cause and run `lockmend resume {}`.",
                run.id
            )),
        }
    }
}

impl From<Loop> for Error {
    fn from(error: Loop) -> Self {
        match error {
            Loop::Advisories(error) => error.into(),
            Loop::Worktree(error) => error.into(),
            Loop::Repair(error) => error.into(),
            Loop::Workflow(error) => error.into(),
            Loop::Sandbox(error) => error.into(),
            Loop::Io(error) => error.into(),
            Loop::Malformed { file, problem } => Self::Malformed { file, problem },
            Loop::UnknownName(name) => Self::UnknownName(name),
            Loop::Undelivered { run, patch, source } => Self::Undelivered {
                run: Box::new(run.run),
                patch,
                source: Box::new((*source).into()),
            },
            // This plugin is the only one that its own entry points register.
            Loop::Plugin(fault) => {
                fault.downcast().unwrap_or_else(|| io::Error::other("another plugin failed").into())
            }
            other => io::Error::other(other).into(),
        }
    }
}

impl From<Error> for Loop {
    fn from(error: Error) -> Self {
        use npm_tools::Error as Tools;
        let kind = match error {
            Error::Workflow(error) => return error.into(),
            Error::Tools(Tools::Project { source: ReadError::NoLockfile { .. }, .. }) => {
                FaultKind::NoProject
            }
            Error::Tools(Tools::Project { .. } | Tools::Rush) | Error::Malformed { .. } => {
                FaultKind::BadProject
            }
            Error::Tools(Tools::NeedsProjectHooks(_)) => FaultKind::NeedsHooks,
            _ => FaultKind::Surroundings,
        };
        Self::plugin(kind, error)
    }
}
