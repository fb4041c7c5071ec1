//! The releases that a change brings in, and what each replaces. It is pure.

use std::collections::{BTreeMap, BTreeSet};

use model::PackageId;
use npm_graph::{Edge, EdgeKind, Graph, NodeId};

pub(crate) struct Arrivals<'g> {
    pub(crate) before: &'g Graph,
    pub(crate) after: &'g Graph,
    /// Each release with one that took its place somewhere. That one need not be new.
    pub(crate) successions: BTreeSet<(&'g PackageId, &'g PackageId)>,
    /// Each new release, with the newest that it replaces or else the newest of its package.
    pub(crate) releases: BTreeMap<&'g PackageId, Option<&'g PackageId>>,
}

impl<'g> Arrivals<'g> {
    pub(crate) fn between(before: &'g Graph, after: &'g Graph) -> Self {
        let successions = npm_planner::successors(before, after);
        let replaced: BTreeMap<_, _> = successions.iter().map(|&(old, new)| (new, old)).collect();
        let newest: BTreeMap<_, _> =
            before.packages().into_iter().map(|it| (&it.name, it)).collect();
        let releases = after.nodes.keys().filter_map(|id| match id {
            NodeId::Registry(new) if !before.nodes.contains_key(id) => {
                Some((new, replaced.get(new).or(newest.get(&new.name)).copied()))
            }
            _ => None,
        });
        Self { before, after, releases: releases.collect(), successions }
    }

    /// What `release` replaces if it is new, and else itself.
    pub(crate) fn predecessor<'a>(&'a self, release: &'a PackageId) -> Option<&'a PackageId> {
        self.releases.get(release).copied().unwrap_or(Some(release))
    }

    /// The names of the regular dependencies of a new `release`, and of its predecessor, which it
    /// may still load. Packages adapt to their peers, and do without their optional ones.
    pub(crate) fn dependencies(&self, release: &PackageId) -> BTreeSet<String> {
        let node =
            |graph: &'g Graph, it: &PackageId| graph.nodes.get(&NodeId::Registry(it.clone()));
        let old = self.predecessor(release).and_then(|it| node(self.before, it));
        let edges = node(self.after, release).into_iter().chain(old).flat_map(|it| &it.edges);
        edges.filter(|it| it.kind == EdgeKind::Prod).map(|it| it.name.to_string()).collect()
    }

    /// Each edge that leads to a new release, or that its owner had with another target.
    pub(crate) fn changed_edges(&self) -> impl Iterator<Item = (&'g NodeId, &'g Edge)> {
        let edges = self
            .after
            .nodes
            .iter()
            .flat_map(|(id, it)| it.edges.iter().map(move |edge| (id, edge)));
        edges.filter(|(owner, edge)| {
            let is_same = |old: &Edge| old.name == edge.name && old.target == edge.target;
            let release = edge.target.as_ref().and_then(NodeId::package);
            release.is_some_and(|it| self.releases.contains_key(it))
                || self.before.nodes.get(owner).is_some_and(|it| !it.edges.iter().any(is_same))
        })
    }
}
