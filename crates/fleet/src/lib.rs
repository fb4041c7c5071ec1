//! Fixes many repositories on many machines, with Temporal and PostgreSQL.
//!
//! Temporal decides which worker has a repository, notices a lost worker and tries again. The ledger
//! in PostgreSQL says how far the run has come, so any worker can go on from its last row.
//!
//! [`Fleet::connect`] reaches both servers. [`Fleet::work`] is a worker, and [`Fleet::sut`] gives a
//! harness a [`sut_contract::VulnRemediationSut`] whose cases run on the workers.

mod activities;
mod campaign;
#[doc(hidden)]
pub mod cli;
mod connection;
mod error;
mod fault;
mod fixing;
mod payloads;
mod progress;
mod sut;
mod worker;
mod workflows;

pub use connection::Fleet;
pub use error::Error;
pub use sut::TemporalSut;
