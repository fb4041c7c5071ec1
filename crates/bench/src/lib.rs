//! Scores any implementation of the contract against cases with known outcomes.
//!
//! [`Suite::load`] reads a folder with one YAML or JSON file for each case:
//!
//! ```yaml
//! format: 1
//! case:
//!   case_id: 01ARZ3NDEKTSV4RRFFQ69G5FAV
//!   repo_fixture: shop
//!   cve: CVE-2021-3749
//!   cassette_id: none
//!   execution_mode: apply
//! expect:
//!   terminal_state: awaiting_human_review
//!   failure_modes: [phase6.hitl_trust_outcome_failed] # exactly these; leave out when completed
//!   max_attempts: 2 # optional
//! ```
//!
//! [`Runner::run`] hands each to a system and returns a [`Scorecard`]. Of the workspace's crates,
//! this one names `sut-contract` alone.

mod cache;
mod expectation;
mod runner;
mod scorecard;
mod suite;

pub use runner::Runner;
pub use scorecard::{Score, Scorecard, Verdict};
pub use suite::{LoadError, Suite};
