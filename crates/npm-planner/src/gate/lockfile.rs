//! The second gate: the lockfile changed as planned, and in no other way.

use std::collections::BTreeSet;

use model::PackageId;
use npm_graph::{Blueprint, Edge, EdgeKind, Graph, Node, NodeId, Override, Project};

use super::Violation;
use super::entries::check_entries;
use crate::lookup::{Lookup, satisfies};
use crate::successors::targets;
use crate::working_graph::WorkingGraph;
use crate::{Missing, World};

/// Compares what a manager wrote with the blueprint that it was given. It passes if this is empty.
///
/// A manager may use a release that is locked anyway where the blueprint has another, and may
/// install or omit peers. What a tarball bundles is taken as it comes.
pub fn check_lockfile(
    world: World<'_>,
    blueprint: &Blueprint,
    after: &Project,
) -> Result<Vec<Violation>, Missing> {
    let lookup = Lookup::new(world);
    let before = world.project;
    let check = LockfileCheck { lookup: &lookup, before, blueprint, after };
    let mut violations = Vec::new();
    if before.format != after.format {
        violations.push(Violation::FormatChanged { before: before.format, after: after.format });
    }
    violations.extend(check.unexplained_entries());
    for (id, node) in &after.graph.nodes {
        violations.extend(check.unresolved(id, node));
        violations.extend(check.changed_requests(id, node));
        let changed = node.edges.iter().filter(|edge| check.is_changed(id, edge));
        violations.extend(changed.filter_map(|edge| check.out_of_range(id, edge)));
        violations.extend(node.edges.iter().filter_map(|edge| check.off_plan(id, edge)));
    }
    violations.extend(check.unexplained_overrides());
    violations.extend(check.peer_conflicts());
    violations.extend(check_entries(&before.graph, &after.graph));
    violations.dedup();
    lookup.finish(violations)
}

struct LockfileCheck<'a> {
    lookup: &'a Lookup<'a>,
    before: &'a Project,
    blueprint: &'a Blueprint,
    after: &'a Project,
}

impl LockfileCheck<'_> {
    fn is_known(&self, id: &NodeId) -> bool {
        self.blueprint.graph.nodes.contains_key(id) || self.before.graph.nodes.contains_key(id)
    }

    fn is_changed(&self, owner: &NodeId, edge: &Edge) -> bool {
        edge.target.is_some() && !has_edge(&self.before.graph, owner, edge)
    }

    fn unexplained_entries(&self) -> impl Iterator<Item = Violation> {
        let nodes = &self.after.graph.nodes;
        let is_bundled = |id: &NodeId| matches!(id, NodeId::Bundled { .. });
        let mut unexplained: BTreeSet<_> =
            nodes.keys().filter(|id| !self.is_known(id) && !is_bundled(id)).collect();
        // The manager may install a peer that was not locked before, with its dependencies.
        let mut excused: Vec<&Edge> = Vec::new();
        for (id, node) in nodes {
            let is_kept = |edge: &Edge| {
                let locked = self.before.graph.nodes.get(id).map(|old| targets(old, &edge.name));
                locked.is_some_and(|targets| !targets.is_empty())
            };
            excused.extend(
                node.edges.iter().filter(|it| is_bundled(id) || it.kind.is_peer() && !is_kept(it)),
            );
        }
        while let Some(edge) = excused.pop() {
            let installed = edge.target.as_ref().filter(|target| unexplained.remove(target));
            excused.extend(
                installed.and_then(|id| nodes.get(id)).into_iter().flat_map(|it| &it.edges),
            );
        }
        unexplained.into_iter().cloned().map(Violation::Unexplained)
    }

    /// Dependencies that should be locked and are not, those for other platforms included.
    fn unresolved(&self, id: &NodeId, node: &Node) -> Vec<Violation> {
        let required: Vec<_> = match (id, self.blueprint.graph.nodes.get(id)) {
            (NodeId::Bundled { .. }, _) => Vec::new(),
            (_, Some(planned)) => {
                // Some lockfiles do not list bundled copies.
                let is_listed = |target: &NodeId| !matches!(target, NodeId::Bundled { .. });
                let edges = planned.edges.iter().filter(|edge| !edge.kind.is_peer());
                edges
                    .filter(|it| it.target.as_ref().is_some_and(is_listed))
                    .map(|it| &it.name)
                    .collect()
            }
            (_, None) => {
                let release = id.package().and_then(|package| self.lookup.release(package));
                let declared = release.into_iter().flat_map(|release| &release.requirements);
                declared
                    .filter(|it| it.kind == EdgeKind::Prod && !it.bundled)
                    .map(|it| &it.name)
                    .collect()
            }
        };
        let unresolved = required.into_iter().filter(|name| targets(node, name).is_empty());
        unresolved
            .map(|name| Violation::Unresolved { dependent: id.clone(), name: name.clone() })
            .collect()
    }

    fn changed_requests(&self, id: &NodeId, node: &Node) -> Vec<Violation> {
        let (NodeId::Workspace(_), Some(planned)) = (id, self.blueprint.graph.nodes.get(id)) else {
            return Vec::new();
        };
        let is_planned = |edge: &&Edge| {
            let first = planned.edges.partition_point(|it| it.name < edge.name);
            let mut named = planned.edges[first..].iter().take_while(|it| it.name == edge.name);
            named.any(|it| it.spec == edge.spec)
        };
        let changed = node.edges.iter().filter(|edge| !is_planned(edge));
        changed
            .map(|it| Violation::RequestChanged { workspace: id.clone(), name: it.name.clone() })
            .collect()
    }

    fn out_of_range(&self, id: &NodeId, edge: &Edge) -> Option<Violation> {
        let Some(NodeId::Registry(locked)) = edge.target.as_ref().filter(|_| !edge.kind.is_peer())
        else {
            return None;
        };
        // The ranges in the new lockfile are not trusted: prefer the old lockfile's or the
        // packument's.
        let mut recorded = self.before.graph.nodes.get(id).into_iter().flat_map(|old| &old.edges);
        let declared = match id {
            NodeId::Workspace(_) => None,
            _ => (recorded.find(|old| old.name == edge.name && !old.kind.is_peer()))
                .and_then(|old| old.spec.as_ref())
                .or_else(|| self.lookup.declared(id, &edge.name, edge.kind)),
        };
        let declared = declared.or(edge.spec.as_ref()).filter(|spec| spec.range().is_some())?;
        let is_overridden = self.after.overrides.iter().any(|rule| {
            rule.name == edge.name
                && self.after.spec_of(rule).admits(&locked.version)
                && (self.before.overrides.contains(rule) || self.is_planned_for(id, edge))
        });
        (!satisfies(locked, &edge.name, declared) && !is_overridden).then(|| {
            Violation::OutOfRange {
                dependent: id.clone(),
                request: format!("{}@{declared}", edge.name),
                locked: locked.clone(),
            }
        })
    }

    /// A new override counts only for the edge that it was planned for, whatever its selector
    /// covers.
    fn is_planned_for(&self, id: &NodeId, edge: &Edge) -> bool {
        let mut planned = self.blueprint.overrides.iter();
        planned.any(|it| it.name == edge.name && id.package() == Some(&it.parent))
    }

    /// Reports an edge that missed its planned move, or a direct one that moved below the planned
    /// version.
    fn off_plan(&self, id: &NodeId, edge: &Edge) -> Option<Violation> {
        let locked = edge.target.as_ref().filter(|_| !edge.kind.is_peer())?;
        let planned = targets(self.blueprint.graph.nodes.get(id)?, &edge.name);
        let was = targets(self.before.graph.nodes.get(id)?, &edge.name);
        let first = planned.first().filter(|_| !planned.contains(locked))?;
        let is_direct = matches!(id, NodeId::Workspace(_));
        let version = |id: &NodeId| id.package().map(|PackageId { version, .. }| version.clone());
        let is_tolerable = if was.contains(locked) {
            !is_direct && self.after.graph.nodes.contains_key(first)
        } else {
            !is_direct || version(locked) > version(first)
        };
        (!is_tolerable).then(|| Violation::NotAsPlanned {
            dependent: id.clone(),
            planned: NodeId::clone(first),
            locked: locked.clone(),
        })
    }

    fn unexplained_overrides(&self) -> impl Iterator<Item = Violation> {
        let is_explained = |rule: &&Override| {
            self.before.overrides.iter().any(|old| old.name == rule.name && old.spec == rule.spec)
                || self.blueprint.overrides.iter().any(|planned| planned.name == rule.name)
        };
        let unexplained = self.after.overrides.iter().filter(move |rule| !is_explained(rule));
        unexplained.map(|rule| Violation::UnexplainedOverride(rule.selector.clone()))
    }

    fn peer_conflicts(&self) -> Vec<Violation> {
        let before = WorkingGraph::new(self.lookup, &self.before.graph);
        let after = WorkingGraph::new(self.lookup, &self.after.graph);
        let mut seen = BTreeSet::new();
        (after.edges_not_in(&self.before.graph))
            .flat_map(|edge| after.conflicts_at(edge))
            .filter(|it| seen.insert((it.plugin, it.host)) && !before.has_similar_conflict(it))
            .map(|conflict| Violation::PeerConflict {
                locked: after[conflict.host].id.clone(),
                required_by: conflict.required_by,
                peer: conflict.peer,
                range: conflict.range,
            })
            .collect()
    }
}

fn has_edge(graph: &Graph, owner: &NodeId, edge: &Edge) -> bool {
    let targets = graph.nodes.get(owner).map(|node| targets(node, &edge.name));
    targets.zip(edge.target.as_ref()).is_some_and(|(targets, target)| targets.contains(target))
}
