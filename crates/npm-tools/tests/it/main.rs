//! Configuration, the registry client and real managers, against loopback registries.

#![expect(clippy::unwrap_used, reason = "a broken set-up fails the test that asked for it")]

mod borrow;
mod config;
mod cooldown;
mod faults;
mod hostile;
mod install;
mod lock;
mod project;
mod provision;
mod registry;
mod reporter;
mod scrub;
mod secrets;
mod surroundings;
mod world;
