//! The example task class on the real stores: whole runs, kills, tampering and a stored run.

#![expect(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod golden;
mod kill;
mod runs;
mod state;
mod tamper;
