//! The remediation loop, for any package ecosystem.
//!
//! A [`Plugin`] gives five operations: it detects a project, reads it, plans fixes, writes them and
//! runs the project's checks. This crate does the rest: advisories, the rescan, the baseline,
//! bisection, attempts, repair, review, records and delivery. A host drives it all through a
//! [`Remediator`].

mod activity;
mod attempt;
mod bisect;
mod cause;
mod check;
mod checker;
mod comparison;
mod config;
mod context;
mod copies;
mod dotenv;
mod error;
mod excerpt;
mod gates;
mod inspection;
mod options;
mod plugin;
mod policy;
mod project;
mod record;
mod registered;
mod remediator;
mod repairing;
mod results;
mod selection;
mod session;
mod settings;
mod stored;
mod subgraph;
mod summary;
mod suspects;
mod writing;

pub use activity::{Activity, Trial};
pub use attempt::Attempt;
pub use check::{Check, Download, Ran};
pub use config::Config;
pub use copies::WorkCopy;
pub use error::{Error, Fault, FaultKind};
pub use gates::Verdict;
pub use inspection::{Inspected, Inspection};
pub use options::Delivery;
pub use plugin::{Fix, Plan, Plugin, RuledOut};
pub use policy::{Allowance, Permission, Policy};
pub use project::{Files, Place, Project};
pub use registered::Registered;
pub use remediator::{Cleaned, FixRequest, Fixed, Ranking, Remediator, Scanned};
pub use repairing::RepairConfig;
pub use sandbox::Address;
pub use selection::{ManagerName, Selection};
pub use session::Session;
pub use settings::CheckSettings;
pub use stored::{Phase, Unchecked};
pub use writing::{Refusal, Writing, Written};
