//! Findings, moves, gate outcomes and OSV matching.
//!
//! These are the words that the planner, the gates and the reports share. This crate does no I/O
//! and knows no lockfile format.

mod advisory;
mod details;
mod ecosystem;
mod evidence;
mod finding;
mod gate;
mod informational;
mod moves;
mod obstacle;
mod offer;
mod package;
mod range;
mod reach;
mod rescan;
mod steering;
mod threat;
mod version;

pub use advisory::{Advisory, AdvisoryId, AdvisorySet, Affected, Event, Severity};
pub use details::{Aspect, Changelog, Details, IndirectMajor, Notice, Overridden, Signal};
pub use ecosystem::Ecosystem;
pub use evidence::{Evidence, TestCounts, Traced};
pub use finding::{Finding, FindingKey};
pub use gate::{Cause, Comparison, Gate, GateOutcome, GateStatus, Runtime};
pub use informational::Informational;
pub use moves::{Move, Strategy};
pub use obstacle::Obstacle;
pub use offer::Offer;
pub use package::{PackageId, PackageName};
pub use range::Range;
pub use reach::{Component, Dependencies, Reach, Usage};
pub use rescan::{Rescan, rescan};
pub use steering::Steering;
pub use threat::{Cvss, Threat};
pub use version::Version;
