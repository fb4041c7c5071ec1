//! Loads a working graph from a lockfile's graph, and exports it as a blueprint.

use std::collections::{BTreeMap, BTreeSet};

use npm_graph::{Blueprint, Edge, EdgeKind, Graph, NewOverride, Node, NodeId, RangeEdit, Spec};

use super::{EdgeIndex, Mark, NodeIndex, WorkingEdge, WorkingGraph, WorkingNode};
use crate::lookup::Lookup;
use crate::successors::targets;

impl<'a> WorkingGraph<'a> {
    pub(crate) fn new(lookup: &'a Lookup<'a>, locked: &Graph) -> Self {
        let mut graph = Self {
            lookup,
            nodes: Vec::with_capacity(locked.nodes.len()),
            copies: BTreeMap::new(),
            peers: BTreeMap::new(),
            accepted: BTreeSet::new(),
            journal: Vec::new(),
            start: Mark { entries: 0, nodes: 0 },
            records_peers: false,
            nodes_created: 0,
        };
        let mut loader =
            Loader { graph: &mut graph, locked, indices: BTreeMap::new(), queue: vec![] };
        loader.load(locked.nodes.keys().filter(|id| matches!(id, NodeId::Workspace(_))));
        let reachable = loader.queue.len();
        if reachable < locked.nodes.len() {
            locked.nodes.keys().for_each(|id| loader.load([id]));
        }
        graph.mark_production();
        graph.records_peers = graph.nodes.iter().any(|it| it.may_have_peers && !it.is_workspace());
        graph.journal = Vec::new();
        graph.start = graph.mark();
        graph
    }

    fn mark_production(&mut self) {
        let nodes = (0..self.nodes.len()).map(NodeIndex);
        let mut pending: Vec<_> = nodes.filter(|&node| self[node].is_workspace()).collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut self.nodes[node.0].in_production, true) {
                let shipped = self[node].edges.iter().filter(|edge| edge.kind != EdgeKind::Dev);
                pending.extend(shipped.filter_map(|edge| edge.target));
            }
        }
    }

    pub(crate) fn blueprint(&self) -> Blueprint {
        let locked = &self.lookup.world.project.graph.nodes;
        let (mut nodes, mut ranges, mut overrides) = (Vec::new(), Vec::new(), Vec::new());
        for node in self.nodes.iter().filter(|node| node.alive) {
            let mut edges: Vec<Edge> =
                node.edges.iter().map(|edge| self.export_edge(node, edge)).collect();
            edges.sort_by(|a, b| a.name.cmp(&b.name));
            edges.dedup();
            let entry = locked.get(&node.id).map(|entry| Node {
                edges: Vec::new(),
                resolved: entry.resolved.clone(),
                integrity: entry.integrity.clone(),
                ..*entry
            });
            nodes.push((node.id.clone(), Node { edges, ..entry.unwrap_or_default() }));

            for edge in &node.edges {
                let Some(range) = edge.forced.clone() else { continue };
                let name = edge.name.clone();
                match &node.id {
                    NodeId::Workspace(folder) => {
                        ranges.push(RangeEdit { workspace: folder.clone(), name, range });
                    }
                    NodeId::Registry(parent) => {
                        overrides.push(NewOverride { parent: parent.clone(), name, range });
                    }
                    NodeId::Bundled { .. } | NodeId::Foreign { .. } => {}
                }
            }
        }
        ranges.sort_by(|a, b| (&a.workspace, &a.name).cmp(&(&b.workspace, &b.name)));
        ranges.dedup();
        overrides.sort_by(|a, b| (&a.parent, &a.name).cmp(&(&b.parent, &b.name)));
        overrides.dedup();
        Blueprint { graph: Graph { nodes: nodes.into_iter().collect() }, ranges, overrides }
    }

    /// The edges that lead somewhere else than in `graph`, or that it does not have.
    pub(crate) fn edges_not_in(&self, graph: &Graph) -> impl Iterator<Item = EdgeIndex> {
        (0..self.nodes.len()).map(NodeIndex).flat_map(move |owner| {
            let node = graph.nodes.get(&self[owner].id);
            self.edges(owner).filter(move |&edge| {
                let WorkingEdge { name, target: Some(target), .. } = &self[edge] else {
                    return false;
                };
                !node.is_some_and(|node| targets(node, name).contains(&self[*target].id))
            })
        })
    }

    /// An overridden edge keeps the spec that its owner declares. A raised one gets the new range.
    fn export_edge(&self, owner: &WorkingNode, edge: &WorkingEdge) -> Edge {
        let raised = edge.forced.clone().filter(|_| owner.is_workspace());
        let spec = match (raised, &edge.spec) {
            (Some(range), Some(Spec::Alias(real, _))) => Some(Spec::Alias(real.clone(), range)),
            (Some(range), _) => Some(Spec::Range(range)),
            (None, declared) => declared.clone(),
        };
        let target = edge.target.map(|target| self[target].id.clone());
        Edge { name: edge.name.clone(), kind: edge.kind, spec, target }
    }
}

/// Numbers the nodes breadth first.
struct Loader<'s, 'a, 'g> {
    graph: &'s mut WorkingGraph<'a>,
    locked: &'g Graph,
    indices: BTreeMap<&'g NodeId, NodeIndex>,
    /// The lockfile's entry for each node created so far.
    queue: Vec<&'g Node>,
}

impl<'g> Loader<'_, '_, 'g> {
    /// Loads those of `anchors` that are not loaded yet, and all that they lead to.
    fn load(&mut self, anchors: impl IntoIterator<Item = &'g NodeId>) {
        let mut next = self.queue.len();
        for anchor in anchors {
            self.index_of(anchor);
        }
        self.graph.nodes[next..].iter_mut().for_each(|node| node.anchored = true);
        while let Some(&entry) = self.queue.get(next) {
            for edge in &entry.edges {
                let edge = WorkingEdge {
                    name: edge.name.clone(),
                    kind: edge.kind,
                    spec: edge.spec.clone(),
                    forced: None,
                    target: edge.target.as_ref().and_then(|target| self.index_of(target)),
                };
                self.graph.add_edge(NodeIndex(next), edge);
            }
            self.graph.journal.clear();
            next += 1;
        }
    }

    fn index_of(&mut self, id: &'g NodeId) -> Option<NodeIndex> {
        if let Some(&node) = self.indices.get(id) {
            return Some(node);
        }
        let entry = self.locked.nodes.get(id)?;
        let node = self.graph.create(id.clone(), false);
        self.graph.nodes[node.0].patched = entry.patched;
        self.indices.insert(id, node);
        self.queue.push(entry);
        Some(node)
    }
}
