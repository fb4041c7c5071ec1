//! Runs a process tree confined, bounded and killable.
//!
//! A [`Step`] says what to run and what it may touch. [`Sandbox::run`] runs it, and ends everything
//! that it started when it exits, runs out of time, is dropped, or the host program dies.
//!
//! This crate knows nothing of package managers, and passes on none of the host's environment.

mod address;
mod environment;
mod error;
mod gap;
mod group;
mod keeper;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
mod outcome;
mod private;
mod relay;
mod run;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod step;
mod sys;
mod transcript;
mod tree;
mod view;

#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(not(target_os = "linux"))]
use macos as platform;

pub use address::Address;
pub use environment::{Environment, allowlisted};
pub use error::Error;
pub use gap::{Gap, RESTORE_NAMESPACES};
pub use group::Group;
pub use outcome::{Ending, Outcome, looks_like_no_network};
pub use relay::Proxy;
pub use run::Sandbox;
pub use step::{Confinement, Network, Step};
