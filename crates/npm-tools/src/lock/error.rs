//! Why a blueprint was not written.

use std::{fmt, io};

use model::PackageId;
use npm_graph::NewOverride;
use vocab::{Hint, plain_line};

use crate::{Error, Ran};

/// A blueprint that was not written. The copy may be half edited, and must not be used again.
#[derive(Debug, thiserror::Error)]
pub enum LockError {
    /// The moves are to blame, and others may succeed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The machine, the network or the configuration is to blame.
    #[error(transparent)]
    Fault(#[from] Error),
}

/// What stands against a set of moves.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The manager ran, and rejected the lockfile.
    #[error("`{}` rejected the change", .0.command())]
    Manager(Ran),
    /// The manager has no way to limit this override to its parent.
    #[error("cannot override {} under {} alone: {reason}", added.name, added.parent)]
    Unscopable {
        /// The override.
        added: Box<NewOverride>,
        /// What else it would change.
        reason: &'static str,
    },
    /// A range or an override is not where it should be, or changing it would change more.
    #[error("cannot change `{}` alone in {}", plain_line(field), plain_line(file))]
    Uneditable {
        /// The file's path in the project.
        file: String,
        /// The field in it.
        field: String,
    },
    /// The project decides on install scripts release by release, and has not on the new one.
    #[error(
        "`{field}` in {file} pins the install scripts of {old}: review those of {new}, add it \
         there, and run lockmend again"
    )]
    PinnedScripts {
        /// The file's path in the project.
        file: &'static str,
        /// The setting in it.
        field: String,
        /// The release that it lists.
        old: Box<PackageId>,
        /// The release that would replace it.
        new: Box<PackageId>,
    },
    /// A file does not say what it must.
    #[error("cannot rewrite {}: {}", plain_line(file), plain_line(reason))]
    Malformed {
        /// The file's path in the project.
        file: String,
        /// What is wrong with it.
        reason: String,
    },
}

impl Refusal {
    /// What the manager printed, with credentials masked, if it was the one to refuse.
    pub fn log(&self) -> Option<&str> {
        match self {
            Self::Manager(ran) => Some(ran.log()),
            _ => None,
        }
    }

    pub(super) fn malformed(file: &str, reason: impl fmt::Display) -> Self {
        Self::Malformed { file: file.to_owned(), reason: reason.to_string() }
    }
}

impl From<io::Error> for LockError {
    fn from(error: io::Error) -> Self {
        Self::Fault(error.into())
    }
}

impl Hint for Refusal {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Manager(_) => "Read the manager's log for the packages that conflict.",
            Self::Unscopable { .. } => "Upgrade the parent, or override every copy by hand.",
            Self::PinnedScripts { .. } => "Only a person can approve a release's install scripts.",
            Self::Uneditable { .. } | Self::Malformed { .. } => "Make this change by hand.",
        };
        Some(hint.to_owned())
    }
}

impl Hint for LockError {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Refused(refusal) => refusal.hint(),
            Self::Fault(error) => error.hint(),
        }
    }
}
