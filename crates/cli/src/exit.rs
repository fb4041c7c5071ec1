//! The exit codes.

use std::process::ExitCode;

use report::{Run, RunState};

/// Of several repositories, the greatest counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// No findings are left, or the command did its job.
    Done = 0,
    /// Findings remain, or the run awaits review.
    FindingsRemain = 1,
    /// Bad usage, input or environment. The project is untouched.
    Unusable = 2,
    /// The run failed, or its record does not verify.
    Failed = 3,
    Interrupted = 130,
    Terminated = 143,
}

impl Exit {
    pub(crate) fn of(run: &Run) -> Self {
        match run.state {
            RunState::Completed => Self::Done,
            RunState::FailedUnrecoverable => Self::Failed,
            _ => Self::FindingsRemain,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
