//! What ends a command early.

use std::io;

use vocab::Hint;

use crate::exit::Exit;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Plugin(#[from] plugin_npm::Error),
    #[error(transparent)]
    Forge(#[from] forge::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{problem}")]
    Usage { problem: String, remedy: &'static str },
}

impl Error {
    pub(crate) fn usage(problem: impl Into<String>, remedy: &'static str) -> Self {
        Self::Usage { problem: problem.into(), remedy }
    }

    pub(crate) fn exit(&self) -> Exit {
        match self {
            Self::Plugin(error) if error.is_integrity_failure() => Exit::Failed,
            Self::Plugin(plugin_npm::Error::Undelivered { .. }) => Exit::FindingsRemain,
            _ => Exit::Unusable,
        }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Plugin(error) => error.hint(),
            Self::Forge(error) => error.hint(),
            Self::Io(_) => None,
            Self::Usage { remedy, .. } => Some((*remedy).to_owned()),
        }
    }
}
