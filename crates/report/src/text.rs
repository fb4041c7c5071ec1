//! Text for a terminal of 80 columns. It carries colour codes, and reads as well without them.

mod page;
mod run;
mod scan;
mod why;

pub use run::{run, runs, state};
pub use scan::{nothing_to_fix, scan};
pub use why::{overrides, why};
