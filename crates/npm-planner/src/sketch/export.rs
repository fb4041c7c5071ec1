//! From a sketch to a blueprint.

use npm_graph::{Blueprint, Edge, Graph, NewOverride, Node, NodeId, RangeEdit, Spec};

use super::{Link, LinkId, Sketch, Slot, SlotId};
use crate::successors::targets;

impl Sketch<'_> {
    pub(crate) fn blueprint(&self) -> Blueprint {
        let locked = &self.library.world.project.graph.nodes;
        let (mut nodes, mut ranges, mut overrides) = (Vec::new(), Vec::new(), Vec::new());
        for slot in self.slots.iter().filter(|slot| slot.alive) {
            let mut edges: Vec<Edge> =
                slot.links.iter().map(|link| self.edge(slot, link)).collect();
            edges.sort_by(|a, b| a.name.cmp(&b.name));
            edges.dedup();
            let node = locked.get(&slot.id).map(|node| Node {
                edges: Vec::new(),
                resolved: node.resolved.clone(),
                integrity: node.integrity.clone(),
                ..*node
            });
            nodes.push((slot.id.clone(), Node { edges, ..node.unwrap_or_default() }));

            for link in &slot.links {
                let Some(range) = link.forced.clone() else { continue };
                let name = link.name.clone();
                match &slot.id {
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

    /// The links that lead somewhere else than in `graph`, or that it does not have.
    pub(crate) fn links_unlike(&self, graph: &Graph) -> impl Iterator<Item = LinkId> {
        (0..self.slots.len()).map(SlotId).flat_map(move |owner| {
            let node = graph.nodes.get(&self[owner].id);
            self.links(owner).filter(move |&link| {
                let Link { name, target: Some(target), .. } = &self[link] else { return false };
                !node.is_some_and(|node| targets(node, name).contains(&self[*target].id))
            })
        })
    }

    /// An overridden edge keeps the spec that its owner declares. A raised one declares the new.
    fn edge(&self, owner: &Slot, link: &Link) -> Edge {
        let raised = link.forced.clone().filter(|_| owner.is_workspace());
        let spec = match (raised, &link.spec) {
            (Some(range), Some(Spec::Alias(real, _))) => Some(Spec::Alias(real.clone(), range)),
            (Some(range), _) => Some(Spec::Range(range)),
            (None, declared) => declared.clone(),
        };
        let target = link.target.map(|target| self[target].id.clone());
        Edge { name: link.name.clone(), kind: link.kind, spec, target }
    }
}
