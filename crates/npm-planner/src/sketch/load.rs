//! From a graph to a sketch.

use std::collections::BTreeMap;

use npm_graph::{EdgeKind, Graph, Node, NodeId};

use super::{Link, Mark, Sketch, SlotId};
use crate::library::Library;

impl<'a> Sketch<'a> {
    pub(crate) fn new(library: &'a Library<'a>, graph: &Graph) -> Self {
        let mut sketch = Self {
            library,
            slots: Vec::with_capacity(graph.nodes.len()),
            copies: BTreeMap::new(),
            journal: Vec::new(),
            start: Mark { changes: 0, slots: 0 },
            records_peers: false,
            births: 0,
        };
        let mut loader =
            Loader { sketch: &mut sketch, graph, slots: BTreeMap::new(), queue: vec![] };
        loader.load(graph.nodes.keys().filter(|id| matches!(id, NodeId::Workspace(_))));
        let reachable = loader.queue.len();
        if reachable < graph.nodes.len() {
            graph.nodes.keys().for_each(|id| loader.load([id]));
        }
        sketch.mark_production();
        sketch.records_peers =
            sketch.slots.iter().any(|it| it.may_have_peers && !it.is_workspace());
        sketch.journal = Vec::new();
        sketch.start = sketch.mark();
        sketch
    }

    fn mark_production(&mut self) {
        let slots = (0..self.slots.len()).map(SlotId);
        let mut pending: Vec<_> = slots.filter(|&slot| self[slot].is_workspace()).collect();
        while let Some(slot) = pending.pop() {
            if !std::mem::replace(&mut self.slots[slot.0].in_production, true) {
                let shipped = self[slot].links.iter().filter(|link| link.kind != EdgeKind::Dev);
                pending.extend(shipped.filter_map(|link| link.target));
            }
        }
    }
}

/// Numbers the nodes breadth first.
struct Loader<'s, 'a, 'g> {
    sketch: &'s mut Sketch<'a>,
    graph: &'g Graph,
    slots: BTreeMap<&'g NodeId, SlotId>,
    /// The node of each slot made so far.
    queue: Vec<&'g Node>,
}

impl<'g> Loader<'_, '_, 'g> {
    /// Loads those of `anchors` that are not loaded yet, and all that they lead to.
    fn load(&mut self, anchors: impl IntoIterator<Item = &'g NodeId>) {
        let mut next = self.queue.len();
        for anchor in anchors {
            self.slot_of(anchor);
        }
        self.sketch.slots[next..].iter_mut().for_each(|slot| slot.anchored = true);
        while let Some(&node) = self.queue.get(next) {
            for edge in &node.edges {
                let link = Link {
                    name: edge.name.clone(),
                    kind: edge.kind,
                    spec: edge.spec.clone(),
                    forced: None,
                    target: edge.target.as_ref().and_then(|target| self.slot_of(target)),
                };
                self.sketch.add_link(SlotId(next), link);
            }
            self.sketch.journal.clear();
            next += 1;
        }
    }

    fn slot_of(&mut self, id: &'g NodeId) -> Option<SlotId> {
        if let Some(&slot) = self.slots.get(id) {
            return Some(slot);
        }
        let node = self.graph.nodes.get(id)?;
        let slot = self.sketch.create(id.clone(), false);
        self.sketch.slots[slot.0].patched = node.patched;
        self.slots.insert(id, slot);
        self.queue.push(node);
        Some(slot)
    }
}
