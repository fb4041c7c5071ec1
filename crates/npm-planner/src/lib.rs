//! Chooses the smallest moves that clear findings, and judges the result.
//!
//! Everything here is a pure function of a [`World`]. A function that needs a packument or an
//! advisory list that the world lacks fails with [`Missing`]: fetch what it names, and ask again.
//! An answer never depends on what else happens to have been fetched.
//!
//! [`plan`] turns findings into [`Fix`]es, [`draft`] turns any subset of those into the graph that a
//! package manager should write, and [`rescan`], [`check_lockfile`] and [`check_formatting`] judge
//! what it wrote. None of them asks which manager that is.

mod draft;
mod fix;
mod gate;
mod inspect;
mod lookup;
mod offers;
mod pins;
mod plan;
mod ranges;
mod search;
mod successors;
mod working_graph;
mod world;

pub use draft::{Draft, draft, draft_within};
pub use fix::{Fix, Plan, RuledOut};
pub use gate::{
    Formatting, Rescan, Violation, check_addresses, check_formatting, check_lockfile, rescan,
};
pub use inspect::{requests, unneeded_overrides};
pub use offers::{Advice, advise};
pub use plan::{plan, plan_within};
pub use successors::successors;
pub use world::{Limits, Missing, Policy, World};
