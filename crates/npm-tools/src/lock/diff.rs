//! The difference between what a project locks and what it should lock.

use std::collections::BTreeSet;

use model::{PackageId, PackageName, Version};
use npm_graph::{Blueprint, Edge, EdgeKind, Graph, NewOverride, NodeId, Override, Project};

/// A project and the blueprint that it should match: one request to rewrite a lockfile.
#[derive(Clone, Copy)]
pub(super) struct LockDiff<'a> {
    pub(super) before: &'a Project,
    pub(super) blueprint: &'a Blueprint,
    /// The project's overrides that go.
    pub(super) pruned: &'a [Override],
}

impl<'a> LockDiff<'a> {
    /// The graph that should result.
    pub(super) fn graph(self) -> &'a Graph {
        &self.blueprint.graph
    }

    /// Every planned edge, with its dependent.
    pub(super) fn edges(self) -> impl Iterator<Item = (&'a NodeId, &'a Edge)> {
        edges(self.graph())
    }

    /// The planned edges of one node.
    pub(super) fn edges_of(self, id: &NodeId) -> &'a [Edge] {
        self.graph().nodes.get(id).map_or(&[], |node| &node.edges)
    }

    /// The releases that the lockfile does not hold yet.
    pub(super) fn arrivals(self) -> impl Iterator<Item = &'a PackageId> {
        let ids = self.graph().nodes.keys();
        ids.filter(move |id| !self.before.graph.nodes.contains_key(id)).filter_map(registry)
    }

    /// Whether `package` is locked now, and should not be.
    pub(super) fn drops(self, package: &PackageId) -> bool {
        let id = NodeId::Registry(package.clone());
        self.before.graph.nodes.contains_key(&id) && !self.graph().nodes.contains_key(&id)
    }

    /// Whether a planned edge is new, leads elsewhere, or is asked for in another way.
    pub(super) fn alters(self, from: &NodeId, edge: &Edge) -> bool {
        let is_same = |old: &Edge| {
            (&old.name, &old.target) == (&edge.name, &edge.target)
                && (old.spec.is_none() || old.spec == edge.spec)
        };
        !self.before.graph.nodes.get(from).is_some_and(|node| node.edges.iter().any(is_same))
            || self.new_override(from, &edge.name).is_some()
            || self.pruned.iter().any(|pruned| pruned.name == edge.name)
    }

    /// The override that is added for this dependency of `from`.
    pub(super) fn new_override(self, from: &NodeId, name: &PackageName) -> Option<&'a NewOverride> {
        let mut overrides = self.blueprint.overrides.iter();
        overrides.find(|added| added.name == *name && registry(from) == Some(&added.parent))
    }

    /// The releases below an edge that comes or goes. Only these can change their role, such as
    /// from a development dependency to a production one.
    pub(super) fn disturbed(self) -> BTreeSet<&'a PackageId> {
        let (old, new) = (&self.before.graph, self.graph());
        let mut disturbed = BTreeSet::new();
        for (graph, other) in [(old, new), (new, old)] {
            let unshared = edges(graph).filter(|(from, edge)| {
                !other.nodes.get(from).is_some_and(|node| node.edges.contains(edge))
            });
            let below = reachable(graph, unshared.filter_map(|(_, edge)| edge.target.as_ref()));
            disturbed.extend(below.into_iter().filter_map(NodeId::package));
        }
        disturbed
    }
}

/// Every edge of `graph`, with its dependent.
pub(super) fn edges(graph: &Graph) -> impl Iterator<Item = (&NodeId, &Edge)> {
    graph.nodes.iter().flat_map(|(id, node)| node.edges.iter().map(move |edge| (id, edge)))
}

/// The release, if it is installed from a registry.
pub(super) fn registry(id: &NodeId) -> Option<&PackageId> {
    match id {
        NodeId::Registry(package) => Some(package),
        _ => None,
    }
}

/// The registry release that `edge` leads to.
pub(super) fn target(edge: &Edge) -> Option<&PackageId> {
    edge.target.as_ref().and_then(registry)
}

pub(super) fn is_peer(edge: &Edge) -> bool {
    matches!(edge.kind, EdgeKind::Peer | EdgeKind::OptionalPeer)
}

/// `starts`, and all that they depend on.
pub(super) fn reachable<'a>(
    graph: &'a Graph,
    starts: impl IntoIterator<Item = &'a NodeId>,
) -> BTreeSet<&'a NodeId> {
    let mut seen = BTreeSet::new();
    let mut pending: Vec<_> = starts.into_iter().collect();
    while let Some(id) = pending.pop() {
        if let Some(node) = graph.nodes.get(id)
            && seen.insert(id)
        {
            pending.extend(node.edges.iter().filter_map(|edge| edge.target.as_ref()));
        }
    }
    seen
}

/// The lowest of `candidates` that is `old`, or follows it in its compatible line.
pub(super) fn successor<'a>(
    old: &Version,
    candidates: impl IntoIterator<Item = &'a PackageId>,
) -> Option<&'a PackageId> {
    let follows = |new: &&PackageId| new.version >= *old && new.version.is_compatible_with(old);
    candidates.into_iter().filter(follows).min()
}
