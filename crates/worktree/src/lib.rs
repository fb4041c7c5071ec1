//! Project snapshots, patches and their delivery.
//!
//! A [`Capture`] reads a project folder into a [`Snapshot`]. Work happens in copies of it, and comes
//! back as [`Changes`], which are delivered to the working tree ([`write_tree`]), to a [`Branch`] or
//! to a patch file ([`write_patch`]). Each delivery can be killed at any moment and run again.
//!
//! This crate is synchronous, and knows no package manager.

mod binary_diff;
mod blob;
mod branch;
mod capture;
mod changes;
mod committed;
mod copy;
mod deliver;
mod diff;
mod disk;
mod error;
mod git;
mod history;
mod objects;
mod path;
mod snapshot;
mod surroundings;

pub use branch::Branch;
pub use capture::Capture;
pub use changes::Changes;
pub use deliver::{restore_tree, write_patch, write_tree};
pub use error::Error;
pub use git::{Git, ObjectId};
pub use history::History;
pub use path::RelativePath;
pub use snapshot::Snapshot;
