//! Renders findings and runs for people and programs.
//!
//! Every renderer is a pure function of plain data. Package names, advisory text and logs are
//! untrusted, so each format escapes them in its own way. Nothing here says "safe": a report says
//! which checks ran and how they ended.

mod advice;
mod batch;
mod checks;
mod choices;
mod cyclonedx;
mod details;
mod evidence;
mod gitlab;
mod inventory;
pub mod json;
pub mod markdown;
mod openvex;
mod projects;
mod ranking;
mod repair;
mod run;
mod sarif;
mod scan;
mod sighting;
pub mod text;
mod why;
mod words;

pub use batch::{Batch, Ending, Standing};
pub use checks::{Checks, Report};
pub use choices::Choices;
pub use cyclonedx::cyclonedx;
pub use gitlab::gitlab;
pub use inventory::Inventory;
pub use openvex::{openvex, openvex_in};
pub use projects::{Part, Projects};
pub use ranking::{Ranked, Since, Triage};
pub use repair::{Repair, Unrepaired};
pub use run::{
    Failure, Listing, Outcome, Phase, Reason, Receipt, Remaining, Run, RunState, Subject,
};
pub use sarif::{sarif, sarif_of};
pub use scan::Scan;
pub use sighting::{Ignored, Sighting, Unchecked};
pub use why::{Explanation, Remedy, Request};
