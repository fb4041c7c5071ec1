//! What ends a command early.

use std::io;

use vocab::{Hint, plain_line, redact};

use crate::exit::Exit;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Plugin(#[from] remediation::Error),
    #[error(transparent)]
    Forge(#[from] forge::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {line} of the list")]
    Listed { line: usize, source: forge::Error },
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
            Self::Plugin(remediation::Error::Undelivered { .. }) => Exit::FindingsRemain,
            _ => Exit::Unusable,
        }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Plugin(error) => error.hint(),
            Self::Forge(error) | Self::Listed { source: error, .. } => error.hint(),
            Self::Io(_) => None,
            Self::Usage { remedy, .. } => Some((*remedy).to_owned()),
        }
    }
}

/// An error and its causes, as one line that is fit to print.
pub fn one_line(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let mut message = error.to_string();
    for cause in causes.map(ToString::to_string) {
        // Some errors quote their cause and name it as their source too.
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    plain_line(&redact(&message))
}
