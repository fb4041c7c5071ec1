//! What a run is doing, for hosts that show progress.

use std::fmt;
use std::sync::Arc;

use model::{Gate, PackageName};
use vocab::RunId;

pub(crate) type Watcher = Arc<dyn Fn(Activity<'_>) + Send + Sync>;

/// Something that has begun or ended. It displays as one line.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Activity<'a> {
    /// This run is being driven, and can be resumed if it is interrupted.
    Driving(RunId),
    /// Moves are being chosen.
    Planning,
    /// The package manager is writing a lockfile.
    Locking(Trial),
    /// One of the project's checks is running.
    Checking(Gate, Trial),
    /// A model or a cassette is being asked for the edits that an upgrade of this package needs.
    Repairing(&'a PackageName),
    /// The patch has been written into the working tree.
    WroteTree,
    /// A command ended.
    Ran {
        /// The command.
        command: &'a str,
        /// What it printed: untrusted text, with credentials masked.
        log: &'a str,
    },
}

/// The form of the project that is being tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trial {
    /// The whole plan.
    Plan,
    /// The untouched project.
    Baseline,
    /// Some of the plan's fixes, in search of a culprit.
    Probe {
        /// How many are tried.
        fixes: usize,
        /// How many the plan has.
        of: usize,
    },
}

impl fmt::Display for Activity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Driving(run) => write!(f, "Run {run}"),
            Self::Planning => f.write_str("Choosing moves"),
            Self::Locking(trial) => write!(f, "Writing the lockfile {trial}"),
            Self::Checking(gate, trial) => {
                write!(f, "Running the {} check {trial}", report::text::gate(*gate))
            }
            Self::Repairing(package) => write!(f, "Asking for edits to the uses of {package}"),
            Self::WroteTree => f.write_str("Wrote the working tree"),
            Self::Ran { command, .. } => write!(f, "Ran {}", vocab::plain_line(command)),
        }
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan => f.write_str("in a copy"),
            Self::Baseline => f.write_str("on the untouched project"),
            Self::Probe { fixes, of } => write!(f, "with {fixes} of {of} fixes, to find a culprit"),
        }
    }
}
