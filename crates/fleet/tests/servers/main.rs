//! The fleet on real servers, with real workers and a real package manager.

#![expect(clippy::unwrap_used, reason = "a broken set-up fails the test that asked for it")]

mod campaign;
mod contract;
mod released;
mod stores;
mod tls;
mod trial;
mod worker;
mod world;
