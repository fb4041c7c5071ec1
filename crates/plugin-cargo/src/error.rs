//! What stops a command, and what only stops one fix.

use std::path::PathBuf;
use std::{fmt, io};

use model::Obstacle;
use remediation::FaultKind;
use vocab::{Hint, plain_line};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("there is no Cargo.lock in {} or above it", .0.display())]
    NoProject(PathBuf),
    #[error("{} has a Cargo.toml, but no Cargo.lock", .0.display())]
    NoLockfile(PathBuf),
    #[error("cannot read {file}: {problem}")]
    Malformed { file: String, problem: String },
    #[error("cannot run the Rust toolchain: {0}")]
    Toolchain(String),
    #[error("Cargo could not get what it needs: {0}")]
    Unreachable(String),
    #[error(transparent)]
    Loop(#[from] remediation::Error),
}

impl Error {
    pub(crate) fn malformed(file: impl fmt::Display, problem: impl fmt::Display) -> Self {
        let problem = problem.to_string();
        // A TOML error quotes the line, which may hold a token, between its place and its cause.
        let lines =
            problem.lines().filter(|line| !line.trim_start_matches(is_gutter).starts_with('|'));
        let problem = plain_line(&lines.collect::<Vec<_>>().join(": "));
        Self::Malformed { file: plain_line(&file.to_string()), problem }
    }
}

fn is_gutter(character: char) -> bool {
    character == ' ' || character.is_ascii_digit()
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoProject(_) => "Run lockmend in a Cargo workspace, or name its folder.",
            Self::NoLockfile(_) => "Run `cargo generate-lockfile` there, then lockmend again.",
            Self::Malformed { .. } => "Correct the file, then run lockmend again.",
            Self::Toolchain(_) => "Install Rust, and put `rustc` and `cargo` on PATH.",
            Self::Unreachable(_) => {
                "Check the network, and the registry's address and token. Git repositories get no \
                 login. Offline, only what an earlier run fetched is there."
            }
            Self::Loop(error) => return error.hint(),
        };
        Some(hint.to_owned())
    }
}

impl From<Error> for remediation::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Loop(error) => return error,
            Error::NoProject(_) | Error::NoLockfile(_) => FaultKind::NoProject,
            Error::Malformed { .. } => FaultKind::BadProject,
            Error::Toolchain(_) | Error::Unreachable(_) => FaultKind::Surroundings,
        };
        Self::plugin(kind, error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Loop(error.into())
    }
}

impl From<sandbox::Error> for Error {
    fn from(error: sandbox::Error) -> Self {
        Self::Loop(error.into())
    }
}

/// Why some steps were not carried out.
pub(crate) enum Stop {
    /// They cannot be, and others may.
    Blocked(Obstacle),
    Fault(Error),
}

impl Stop {
    pub(crate) fn refused(detail: impl fmt::Display) -> Self {
        Self::Blocked(Obstacle::Refused { detail: plain_line(&detail.to_string()) })
    }

    /// Tells the two kinds apart, so that `?` passes on only a fault.
    pub(crate) fn blocked<T>(result: Result<T, Self>) -> Result<Result<T, Obstacle>, Error> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Blocked(obstacle)) => Ok(Err(obstacle)),
            Err(Self::Fault(error)) => Err(error),
        }
    }
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Fault(error.into())
    }
}
