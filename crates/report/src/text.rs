//! Text for a terminal of 80 columns. It carries colour codes, and reads as well without them.

mod batch;
mod housekeeping;
mod page;
mod projects;
mod run;
mod scan;
mod why;

pub use crate::advice::obstacle_sentence;
pub use crate::advice::quoted;
pub use crate::words::{gate, model_edits};
pub use batch::{batch, standing};
pub use housekeeping::{cleaned, synced, undone};
pub use projects::{fixes, scans, split};
pub use run::{report, run, runs, verification};
pub use scan::{listing, nothing_to_fix, overview, scan};
pub use why::{overrides, why};
