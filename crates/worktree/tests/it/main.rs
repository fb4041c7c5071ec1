//! Snapshots, diffs and deliveries, against real folders and real git.

#![expect(clippy::unwrap_used, reason = "a broken set-up fails its test")]

mod branch;
mod capture;
mod copy;
mod diff;
mod project;
mod tree;
