//! The last tier: a model edits call sites after a breaking upgrade has failed a check.
//!
//! It adds no state and no edge. The gate node holds a culprit's setback back, triage asks for
//! edits, and the next plan is the same one with those edits, through every gate. A repair that is
//! given up hands the setback back, and the run goes on as it would have without a model.

mod cases;
mod consult;
mod edited;
mod settings;

pub(crate) use self::cases::Repairs;
pub(crate) use self::consult::consult;
pub(crate) use self::edited::{Edited, with_edits};
pub use self::settings::RepairConfig;
pub(crate) use self::settings::RepairOptions;
