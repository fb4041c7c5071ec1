//! What stops a command without ending its run. None of these writes a row.

use std::any::Any;
use std::path::PathBuf;
use std::{fmt, io};

use vocab::{Hint, plain_line};

/// Bad input, a fault of the surroundings, or a record that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The project, its registry or its package manager.
    #[error(transparent)]
    Plugin(Fault),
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
    /// A package was steered that the project does not have.
    #[error("the project does not depend on `{0}`")]
    UnknownPackage(model::PackageName),
    /// A package was steered to something that is not a whole version.
    #[error("`{0}` is not one exact release")]
    InexactRelease(String),
    /// No plugin has the package manager of this name.
    #[error("no plugin has a package manager called `{}`", plain_line(.0))]
    UnknownManager(String),
    /// A run that delivers elsewhere has nothing in the working tree to undo.
    #[error("run {0} does not deliver to the working tree")]
    NotInTree(vocab::RunId),
    /// The run came to rest, but its patch could not be put where it was asked for.
    #[error("the patch was not delivered, and is kept as {}", patch.display())]
    Undelivered {
        /// The run.
        run: Box<report::Report>,
        /// Its patch, in the run folder.
        patch: PathBuf,
        /// What stood in the way.
        source: Box<Self>,
    },
}

impl Error {
    /// Says what is wrong with one of the project's files.
    pub fn malformed(file: &'static str, problem: impl fmt::Display) -> Self {
        Self::Malformed { file, problem: plain_line(&problem.to_string()) }
    }

    /// Wraps an error of a plugin's own.
    pub fn plugin(kind: FaultKind, error: impl Hint + Send + Sync + 'static) -> Self {
        Self::Plugin(Fault { kind, cause: Box::new(error) })
    }

    /// Whether a run's record is not what was written.
    pub fn is_integrity_failure(&self) -> bool {
        matches!(self, Self::Workflow(workflow::Error::Integrity(_)))
    }

    /// Whether the project's own files are at fault, so that trying again cannot help.
    pub fn is_bad_project(&self) -> bool {
        matches!(self, Self::Malformed { .. })
            || self.is_no_project()
            || self.fault_kind() == Some(FaultKind::BadProject)
    }

    pub(crate) fn is_no_project(&self) -> bool {
        self.fault_kind() == Some(FaultKind::NoProject)
    }

    pub(crate) fn fault_kind(&self) -> Option<FaultKind> {
        if let Self::Plugin(fault) = self { Some(fault.kind) } else { None }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Plugin(fault) => return fault.cause.hint(),
            Self::Advisories(error) => return error.hint(),
            Self::Worktree(error) => return error.hint(),
            Self::Repair(error) => return error.hint(),
            Self::Workflow(error) => return error.hint(),
            Self::Sandbox(error) => return error.hint(),
            Self::Io(_) => {
                "Check that the path exists, that you may use it and that the disk has room."
            }
            Self::Malformed { .. } => "Correct the file, then run lockmend again.",
            Self::UnknownName(_) => "`lockmend scan` lists the project's findings.",
            Self::UnknownPackage(_) => {
                "Check the names after `--allow major=`, `--to` and `--hold`."
            }
            Self::InexactRelease(_) => "Give `--to` a whole version, such as 1.2.3.",
            Self::UnknownManager(_) => "`lockmend fix --help` lists them under `--manager`.",
            Self::NotInTree(_) => "Delete its branch or its patch file instead.",
            Self::Undelivered { run, .. } => &format!(
                "Take it with `git apply`, or remove the cause and run `lockmend resume {}`.",
                run.id
            ),
        };
        Some(hint.to_owned())
    }
}

/// What a plugin's error means for a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The folder holds no project of this plugin's, so another plugin may be asked.
    NoProject,
    /// The project's files cannot be used.
    BadProject,
    /// Going on needs [`Permission::ProjectHooks`](crate::Permission), so the run pauses.
    NeedsHooks,
    /// The network, the disk or the machine failed, so the run can resume.
    Surroundings,
}

/// An error of a plugin's own. It displays as that error.
#[derive(Debug)]
pub struct Fault {
    kind: FaultKind,
    cause: Box<dyn Cause>,
}

trait Cause: Hint + Any + Send + Sync {}

impl<E: Hint + Any + Send + Sync> Cause for E {}

impl Fault {
    /// The plugin's error, if it is an `E`.
    pub fn downcast<E: Any>(self) -> Option<E> {
        let cause: Box<dyn Any> = self.cause;
        cause.downcast().ok().map(|cause| *cause)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.cause, f)
    }
}

impl std::error::Error for Fault {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.source()
    }
}
