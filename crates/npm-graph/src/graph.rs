//! Who depends on whom.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use model::{PackageId, PackageName};
use serde::{Deserialize, Serialize};
use vocab::plain_line;

use crate::Spec;

/// A package in the graph. All installed copies of one release are one node.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeId {
    /// The project's own package, by its folder: `""` for the root, else such as `packages/a`.
    Workspace(Arc<str>),
    /// A release from a registry.
    Registry(PackageId),
    /// A release that ships inside the tarball of another.
    Bundled {
        /// The release itself.
        package: PackageId,
        /// The registry release whose tarball holds it.
        inside: Arc<PackageId>,
    },
    /// A git, file, link or tarball dependency, which advisories cannot be matched against.
    Foreign {
        /// Its name.
        name: PackageName,
        /// Where it comes from, without credentials.
        source: Arc<str>,
    },
}

impl NodeId {
    /// The release that advisories are matched against, if there is one.
    pub fn package(&self) -> Option<&PackageId> {
        match self {
            Self::Registry(package) | Self::Bundled { package, .. } => Some(package),
            Self::Workspace(_) | Self::Foreign { .. } => None,
        }
    }
}

/// A release is `name@version`, a workspace its folder (`.` for the root), the rest `name@source`.
impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workspace(folder) if folder.is_empty() => f.write_str("."),
            Self::Workspace(folder) => f.write_str(&plain_line(folder)),
            Self::Registry(package) | Self::Bundled { package, .. } => package.fmt(f),
            Self::Foreign { name, source } => write!(f, "{name}@{}", plain_line(source)),
        }
    }
}

/// The section that declares a dependency.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EdgeKind {
    /// `dependencies`.
    Prod,
    /// `devDependencies`, which only a workspace has.
    Dev,
    /// `optionalDependencies`.
    Optional,
    /// `peerDependencies`.
    Peer,
    /// `peerDependencies`, marked optional.
    OptionalPeer,
}

impl EdgeKind {
    /// Whether it is a peer, optional or not.
    pub fn is_peer(self) -> bool {
        matches!(self, Self::Peer | Self::OptionalPeer)
    }
}

/// One dependency of a node.
///
/// When copies of the node resolve a name differently, it has one edge for each target.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    /// The name that the dependent uses, which for an alias is not the target's.
    pub name: PackageName,
    /// The section that declares it.
    pub kind: EdgeKind,
    /// What the dependent declares, with a catalog reference replaced by the catalog's entry.
    /// `None` where the lockfile does not say, as below pnpm's direct dependencies.
    pub spec: Option<Spec>,
    /// What is locked for it. `None` for a peer or an optional dependency that is not installed.
    pub target: Option<NodeId>,
}

/// What the lockfile says of one package.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Node {
    /// Its dependencies, sorted by name.
    pub edges: Vec<Edge>,
    /// Its download address, if the lockfile records one.
    pub resolved: Option<String>,
    /// Its hash, in the lockfile's own notation.
    pub integrity: Option<String>,
    /// Whether the project applies a patch to it.
    pub patched: bool,
    /// The lockfile line, from 1, on which its first entry starts.
    pub line: Option<u32>,
}

/// Every package that a lockfile holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Graph {
    /// The nodes. Every edge's target is among them.
    pub nodes: BTreeMap<NodeId, Node>,
}

impl Graph {
    /// The distinct locked releases, the project's own packages aside.
    pub fn packages(&self) -> BTreeSet<&PackageId> {
        self.nodes.keys().filter_map(NodeId::package).collect()
    }
}
