//! What the planner asks a package manager to write.

use std::sync::Arc;

use model::{PackageId, PackageName, Range};
use serde::{Deserialize, Serialize};

use crate::Graph;

/// A new range for a direct dependency.
///
/// It replaces the range alone, so an alias keeps its target, and a catalog reference stays as it
/// is while the catalog's entry changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RangeEdit {
    /// The workspace's folder.
    pub workspace: Arc<str>,
    /// The dependency's name in the manifest.
    pub name: PackageName,
    /// The range to write.
    pub range: Range,
}

/// An override to add to the project for good.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewOverride {
    /// The release whose dependency is overridden.
    pub parent: PackageId,
    /// The dependency's name in the parent.
    pub name: PackageName,
    /// The bounded range that replaces the parent's.
    pub range: Range,
}

/// The project as it should be after a set of moves.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blueprint {
    /// Every node and edge. Nodes that are new have edges with specs, and nothing else.
    pub graph: Graph,
    /// Direct dependencies whose range changes.
    pub ranges: Vec<RangeEdit>,
    /// Overrides to add.
    pub overrides: Vec<NewOverride>,
}
