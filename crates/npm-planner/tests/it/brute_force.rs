//! Tries every graph that the strategies allow, sharing no code with the planner.
//!
//! It knows plain dependencies and flaws, and nothing of peers, dates or engines.

use std::collections::BTreeSet;

use model::{AdvisoryId, FindingKey, PackageId, Version};
use npm_graph::{Edge, Graph, Node, NodeId};
use npm_planner::rescan;

use crate::scenario::Scenario;

/// A graph in which `target` is fixed and no finding is gained, if there is one.
pub(crate) fn find_fix(scenario: &Scenario, target: &FindingKey) -> Option<Graph> {
    let root = NodeId::Workspace("".into());
    let mut search = BruteForce { scenario, target, graph: Graph::default() };
    search.enter(&root, Some(&root), &[]).then_some(search.graph)
}

struct BruteForce<'s> {
    scenario: &'s Scenario,
    target: &'s FindingKey,
    graph: Graph,
}

/// An edge that has no target yet.
#[derive(Clone)]
struct Open {
    owner: NodeId,
    /// It leads where its owner, or the owner's predecessor, had it in the lockfile.
    edge: Edge,
}

impl BruteForce<'_> {
    fn flaws(&self, package: &PackageId) -> BTreeSet<AdvisoryId> {
        let findings = self.scenario.advisories.findings(package).unwrap();
        findings.into_iter().map(|it| it.key.advisory).collect()
    }

    /// Adds `id` in the place of `former`, then settles its edges and the `rest`.
    fn enter(&mut self, id: &NodeId, former: Option<&NodeId>, rest: &[Open]) -> bool {
        if self.graph.nodes.contains_key(id) {
            return self.settle(rest);
        }
        let locked = &self.scenario.project.graph.nodes;
        let edges = if let Some(node) = locked.get(id) {
            node.edges.clone()
        } else {
            let release = self.scenario.catalog.release(id.package().unwrap()).unwrap();
            let had = || former.into_iter().flat_map(|former| &locked[former].edges);
            let edges = release.requirements.iter().map(|it| Edge {
                name: it.name.clone(),
                kind: it.kind,
                spec: Some(it.spec.clone()),
                target: had().find(|old| old.name == it.name).and_then(|old| old.target.clone()),
            });
            edges.collect()
        };
        let open = edges.into_iter().map(|edge| Open { owner: id.clone(), edge });
        let open: Vec<_> = rest.iter().cloned().chain(open).collect();
        self.graph.nodes.insert(id.clone(), Node::default());
        self.settle(&open) || self.graph.nodes.remove(id).is_none()
    }

    fn settle(&mut self, open: &[Open]) -> bool {
        let Some((Open { owner, edge }, rest)) = open.split_first() else {
            let Scenario { project, advisories, .. } = self.scenario;
            let found = rescan(&project.graph, &self.graph, advisories).unwrap();
            return found.gained.is_empty() && found.fixed.iter().any(|it| it.key == *self.target);
        };
        self.choices(owner, edge).into_iter().any(|choice| {
            let chosen = Edge { target: Some(choice.clone()), ..edge.clone() };
            self.graph.nodes.get_mut(owner).unwrap().edges.push(chosen);
            self.enter(&choice, edge.target.as_ref(), rest)
                || self.graph.nodes.get_mut(owner).unwrap().edges.pop().is_none()
        })
    }

    fn choices(&self, owner: &NodeId, edge: &Edge) -> Vec<NodeId> {
        let Scenario { project, catalog, policy, .. } = self.scenario;
        let former = edge.target.as_ref().and_then(NodeId::package);
        let admits = |version: &Version| edge.spec.as_ref().unwrap().admits(version);
        let is_locked = project.graph.nodes.contains_key(owner);
        let own = &project.graph.nodes[&NodeId::Workspace("".into())].edges;
        let is_direct =
            |old| own.iter().any(|it| it.target.as_ref().and_then(NodeId::package) == Some(old));
        let is_allowed = |version: &Version| {
            // A new dependent that cannot keep the old copy takes any release in its range.
            let Some(old) = former.filter(|old| is_locked || admits(&old.version)) else {
                return admits(version);
            };
            let is_in_line = version.is_compatible_with(&old.version);
            let is_relock = admits(version) && *old == self.target.package;
            if *version < old.version {
                is_relock && is_in_line && !is_direct(old)
            } else {
                is_in_line || is_relock || policy.allow_major
            }
        };
        let mut tolerated = former.map(|it| self.flaws(it)).unwrap_or_default();
        if former == Some(&self.target.package) {
            tolerated.remove(&self.target.advisory);
        }
        let versions = catalog.of(&edge.name).unwrap().releases.keys().filter(|it| is_allowed(it));
        let releases =
            versions.map(|it| PackageId { name: edge.name.clone(), version: it.clone() });
        releases.filter(|it| self.flaws(it).is_subset(&tolerated)).map(NodeId::Registry).collect()
    }
}
