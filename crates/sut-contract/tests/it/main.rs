//! The contract's values, and the snapshot that keeps it stable.

mod drift;
mod golden;
mod snapshot;
mod values;
