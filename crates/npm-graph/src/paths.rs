//! Questions about the whole graph, each answered in one pass over it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use crate::{Edge, EdgeKind, Graph, NodeId};

/// How each node is reached. It stores one predecessor a node, so its size is linear.
#[derive(Debug, Clone)]
pub struct Paths<'g> {
    graph: &'g Graph,
    predecessors: HashMap<&'g NodeId, Predecessor<'g>>,
}

#[derive(Debug, Clone, Copy)]
struct Predecessor<'g> {
    from: Option<&'g NodeId>,
    usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Usage {
    Production,
    Development,
    Leftover,
}

impl<'g> Paths<'g> {
    /// A shortest path that ends with `id`, through production edges alone if there is one.
    ///
    /// It starts with a workspace. If none reaches `id`, it starts with a leftover entry.
    /// It is empty if `id` is not in the graph.
    pub fn to(&self, id: &NodeId) -> Vec<&'g NodeId> {
        let last = self.predecessors.get_key_value(id).map(|(id, _)| *id);
        let mut path: Vec<_> =
            std::iter::successors(last, |id| self.predecessors.get(id)?.from).collect();
        path.reverse();
        path
    }

    /// Whether workspaces reach `id`, and only through `devDependencies`.
    pub fn is_dev_only(&self, id: &NodeId) -> bool {
        self.predecessors.get(id).is_some_and(|it| it.usage == Usage::Development)
    }

    /// Whether some workspace reaches `id`.
    pub fn reaches(&self, id: &NodeId) -> bool {
        self.predecessors.get(id).is_some_and(|it| it.usage != Usage::Leftover)
    }

    /// Searches breadth first from `starts`, and gives `usage` to each node that had none.
    fn spread(&mut self, starts: impl Iterator<Item = &'g NodeId>, usage: Usage) {
        let mut queue: VecDeque<_> = starts.collect();
        for start in &queue {
            self.predecessors.entry(start).or_insert(Predecessor { from: None, usage });
        }
        while let Some(id) = queue.pop_front() {
            let edges = self.graph.edges(id).iter();
            let usable = edges.filter(|it| usage != Usage::Production || it.kind != EdgeKind::Dev);
            for target in usable.filter_map(|edge| edge.target.as_ref()) {
                self.predecessors.entry(target).or_insert_with(|| {
                    queue.push_back(target);
                    Predecessor { from: Some(id), usage }
                });
            }
        }
    }
}

impl Graph {
    /// The dependencies of `id`, which are none if it is not in the graph.
    pub fn edges(&self, id: &NodeId) -> &[Edge] {
        self.nodes.get(id).map_or(&[], |node| &node.edges)
    }

    /// A shortest path to every node, and which nodes serve development alone.
    pub fn paths(&self) -> Paths<'_> {
        let mut paths =
            Paths { graph: self, predecessors: HashMap::with_capacity(self.nodes.len()) };
        paths.spread(self.workspaces(), Usage::Production);
        paths.spread(self.workspaces(), Usage::Development);
        if paths.predecessors.len() < self.nodes.len() {
            let edges = self.nodes.values().flat_map(|node| &node.edges);
            let wanted: HashSet<_> = edges.filter_map(|edge| edge.target.as_ref()).collect();
            paths.spread(self.nodes.keys().filter(|id| !wanted.contains(id)), Usage::Leftover);
            // What is left hangs from cycles.
            for id in self.nodes.keys() {
                if !paths.predecessors.contains_key(id) {
                    paths.spread([id].into_iter(), Usage::Leftover);
                }
            }
        }
        paths
    }

    /// For each node that something depends on, those dependents with their edges, in order.
    pub fn dependents(&self) -> BTreeMap<&NodeId, Vec<(&NodeId, &Edge)>> {
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for (id, node) in &self.nodes {
            for edge in &node.edges {
                if let Some(target) = &edge.target {
                    index.entry(target).or_default().push((id, edge));
                }
            }
        }
        index
    }

    /// The workspaces and all that they depend on.
    pub fn reachable(&self) -> BTreeSet<&NodeId> {
        self.reachable_from(self.workspaces())
    }

    /// `starts` and all that they depend on.
    pub fn reachable_from<'g>(
        &'g self,
        starts: impl IntoIterator<Item = &'g NodeId>,
    ) -> BTreeSet<&'g NodeId> {
        let mut paths = Paths { graph: self, predecessors: HashMap::new() };
        paths.spread(starts.into_iter(), Usage::Development);
        paths.predecessors.into_keys().collect()
    }

    fn workspaces(&self) -> impl Iterator<Item = &NodeId> {
        self.nodes.keys().filter(|id| matches!(id, NodeId::Workspace(_)))
    }
}
