//! JavaScript lockfiles and manifests as one graph.
//!
//! Every package manager's files are read into the same [`Project`], so nothing above this crate
//! asks which manager wrote them. This crate does no I/O.

mod blueprint;
mod catalog;
mod graph;
mod project;
mod spec;

pub use blueprint::{Blueprint, NewOverride, RangeEdit};
pub use catalog::{Catalog, Packument, Release, Requirement};
pub use graph::{Edge, EdgeKind, Graph, Node, NodeId};
pub use project::{Format, Manager, Override, Project, Workspace};
pub use spec::Spec;
