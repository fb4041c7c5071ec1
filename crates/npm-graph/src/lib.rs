//! JavaScript lockfiles and manifests as one graph.
//!
//! Every package manager's files are read into the same [`Project`], so nothing above this crate
//! asks which manager wrote them. This crate does no I/O.

mod blueprint;
mod builder;
mod catalog;
mod cooldown;
mod error;
mod files;
mod folders;
mod glob;
mod graph;
mod limits;
mod manifest;
mod members;
mod named_ranges;
mod overrides;
mod parts;
mod patches;
mod paths;
mod project;
mod read;
mod readers;
mod spec;
mod syntax;

pub use blueprint::{Blueprint, NewOverride, RangeEdit};
pub use catalog::{Catalog, Packument, Release, Requirement};
pub use cooldown::Cooldown;
pub use error::{Drift, ReadError};
pub use files::{Files, Listing};
pub use graph::{Edge, EdgeKind, Graph, Node, NodeId};
pub use limits::{MAX_ALIAS_BYTES, MAX_FILE_BYTES, MAX_FOLDERS, MAX_NESTING, MAX_VALUES};
pub use members::{is_member, separate_members};
pub use parts::{Part, parts};
pub use paths::Paths;
pub use project::{Format, Manager, Override, Project, Workspace};
pub use read::{Sealed, Survey, has_lockfile, read, survey, survey_in_step};
pub use spec::Spec;
