//! How a step ended, and what it printed.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// A step that ran. None of its processes is left.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// Standard output and error as they arrived, unredacted. Beyond 256 KiB the middle is left out.
    pub output: String,
    /// Standard output alone, with the same bound.
    pub stdout: String,
}

impl Outcome {
    /// Whether the program exited with 0.
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// How a step's program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It exited with this code.
    Exited(i32),
    /// This signal ended it.
    Signalled(i32),
    /// It was still running after this time limit.
    TimedOut(Duration),
}

impl Ending {
    pub(crate) fn of(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exited(code),
            None => Self::Signalled(status.signal().unwrap_or(libc::SIGKILL)),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signalled(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut(limit) => write!(f, "ran past its time limit of {limit:?}"),
        }
    }
}

/// What Node, git, curl and Python print when a name does not resolve or a socket is denied.
///
/// `ECONNREFUSED` is absent: it mostly means that a test's own server is not up.
const NO_NETWORK: &[&str] = &[
    "EAI_AGAIN",
    "getaddrinfo ENOTFOUND",
    "ENETUNREACH",
    "EHOSTUNREACH",
    "connect EACCES",
    "connect EPERM",
    "listen EACCES",
    "bind EACCES",
    "Could not resolve host",
    "Network is unreachable",
    "Temporary failure in name resolution",
];

/// Whether a failed step's output suggests that it needed the network. It is a guess, fit for a hint.
pub fn looks_like_no_network(output: &str) -> bool {
    NO_NETWORK.iter().any(|sign| output.contains(sign))
}
