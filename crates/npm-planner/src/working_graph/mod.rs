//! A mutable dependency graph with an undo journal, so a trial costs only what it touches.

mod convert;
mod peers;
mod resolve;
mod rewrite;
mod succession;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use model::{PackageId, PackageName, Range, Strategy};
use npm_graph::{EdgeKind, NodeId, Spec};

use crate::fix::Accepted;
use crate::lookup::Lookup;

pub(crate) use peers::Conflict;
pub(crate) use rewrite::Constraint;

/// A node's index. Locked nodes come first, in breadth-first order from the workspaces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NodeIndex(usize);

/// An edge's owner, and its position among the owner's edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EdgeIndex {
    pub(crate) owner: NodeIndex,
    index: usize,
}

/// A node. A removed one keeps its edges, so that its successor can reuse their targets.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own, not a state")]
pub(crate) struct WorkingNode {
    pub(crate) id: NodeId,
    edges: Vec<WorkingEdge>,
    /// The edges of live nodes that lead here.
    pub(crate) dependents: BTreeSet<EdgeIndex>,
    /// The nodes that this one replaced, each with the strategy that replaced it.
    pub(crate) predecessors: BTreeMap<NodeIndex, Strategy>,
    pub(crate) alive: bool,
    /// Whether it is kept without a dependent: a workspace, or an extraneous entry.
    pub(crate) anchored: bool,
    pub(crate) patched: bool,
    pub(crate) in_production: bool,
    /// False only if it has no peer edge, which spares most nodes a scan.
    may_have_peers: bool,
}

/// An edge.
#[derive(Debug, Clone)]
pub(crate) struct WorkingEdge {
    pub(crate) name: PackageName,
    pub(crate) kind: EdgeKind,
    spec: Option<Spec>,
    /// The range that replaces the declared one: raised in a manifest, or else overridden.
    forced: Option<Range>,
    pub(crate) target: Option<NodeIndex>,
}

/// One mutation of the graph, with what is needed to undo it.
#[derive(Debug)]
enum JournalEntry {
    NodeCreated,
    NodeRemoved(NodeIndex),
    EdgeAdded(EdgeIndex),
    EdgeRetargeted { edge: EdgeIndex, was: WorkingEdge },
    SuccessorRecorded { successor: NodeIndex, predecessor: NodeIndex, was: Option<Strategy> },
}

/// A position in the journal to roll back to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    entries: usize,
    nodes: usize,
}

impl Mark {
    /// Whether `node` was created after this mark.
    pub(crate) fn precedes(self, node: NodeIndex) -> bool {
        node.0 >= self.nodes
    }
}

/// The project's graph after some rewrites.
pub(crate) struct WorkingGraph<'a> {
    pub(crate) lookup: &'a Lookup<'a>,
    nodes: Vec<WorkingNode>,
    /// The nodes of each package, removed ones included.
    copies: BTreeMap<PackageName, Vec<NodeIndex>>,
    /// The peer edges that ask for each name, those of removed nodes included.
    peers: BTreeMap<PackageName, Vec<EdgeIndex>>,
    /// What the rewrite that is being applied accepts.
    accepted: Accepted,
    journal: Vec<JournalEntry>,
    /// The untouched project.
    start: Mark,
    /// Whether the lockfile records its packages' peer dependencies.
    records_peers: bool,
    /// How many nodes were ever made, which measures the work done.
    pub(crate) nodes_created: usize,
}

impl WorkingNode {
    fn new(id: NodeId, in_production: bool) -> Self {
        Self {
            id,
            edges: Vec::new(),
            dependents: BTreeSet::new(),
            predecessors: BTreeMap::new(),
            alive: true,
            anchored: false,
            patched: false,
            in_production,
            may_have_peers: false,
        }
    }

    pub(crate) fn package(&self) -> Option<&PackageId> {
        self.id.package()
    }

    /// Its release, if that comes straight from the registry, so that a rewrite can replace it.
    pub(crate) fn movable(&self) -> Option<&PackageId> {
        if let NodeId::Registry(package) = &self.id { Some(package) } else { None }
    }

    pub(crate) fn is_workspace(&self) -> bool {
        matches!(self.id, NodeId::Workspace(_))
    }
}

impl WorkingGraph<'_> {
    pub(crate) fn mark(&self) -> Mark {
        Mark { entries: self.journal.len(), nodes: self.nodes.len() }
    }

    pub(crate) fn is_locked(&self, node: NodeIndex) -> bool {
        !self.start.precedes(node)
    }

    /// Every node of the package `name`, removed ones included.
    pub(crate) fn copies(&self, name: &PackageName) -> impl Iterator<Item = NodeIndex> {
        self.copies.get(name).into_iter().flatten().copied()
    }

    pub(crate) fn live_copies(&self, name: &PackageName) -> impl Iterator<Item = NodeIndex> {
        self.copies(name).filter(|&copy| self[copy].alive)
    }

    /// The releases of the live nodes.
    pub(crate) fn releases(&self) -> BTreeSet<PackageId> {
        self.nodes.iter().filter(|it| it.alive).filter_map(|it| it.package().cloned()).collect()
    }

    /// The live node with this id, among those that hold a release.
    pub(crate) fn find(&self, id: &NodeId) -> Option<NodeIndex> {
        self.live_copies(&id.package()?.name).find(|&copy| self[copy].id == *id)
    }

    pub(crate) fn edges(&self, owner: NodeIndex) -> impl Iterator<Item = EdgeIndex> + use<> {
        (0..self[owner].edges.len()).map(move |index| EdgeIndex { owner, index })
    }

    fn edges_named(&self, owner: NodeIndex, name: &PackageName) -> impl Iterator<Item = EdgeIndex> {
        let edges = &self[owner].edges;
        // A workspace may have thousands of edges. It gains none, so they stay sorted.
        let indices = if self[owner].is_workspace() {
            edges.partition_point(|it| it.name < *name)
                ..edges.partition_point(|it| it.name <= *name)
        } else {
            0..edges.len()
        };
        indices
            .map(move |index| EdgeIndex { owner, index })
            .filter(move |&it| self[it].name == *name)
    }

    /// Whether the edge is a peer that a dependent provides. A workspace's own peers are not.
    pub(crate) fn is_peer(&self, edge: EdgeIndex) -> bool {
        self[edge].kind.is_peer() && !self[edge.owner].is_workspace()
    }

    /// The nodes created since `mark` that are still alive.
    pub(crate) fn created_since(&self, mark: Mark) -> impl Iterator<Item = NodeIndex> {
        (mark.nodes..self.nodes.len()).map(NodeIndex).filter(|&node| self[node].alive)
    }

    /// The nodes that were removed, or lost a dependent, since `mark`.
    pub(crate) fn detached_since(&self, mark: Mark) -> BTreeSet<NodeIndex> {
        let mut detached = BTreeSet::new();
        for entry in &self.journal[mark.entries..] {
            match entry {
                JournalEntry::EdgeRetargeted { was, .. } => detached.extend(was.target),
                JournalEntry::NodeRemoved(node) => {
                    detached.insert(*node);
                    detached.extend(self[*node].edges.iter().filter_map(|edge| edge.target));
                }
                JournalEntry::NodeCreated
                | JournalEntry::EdgeAdded(_)
                | JournalEntry::SuccessorRecorded { .. } => {}
            }
        }
        detached
    }

    /// How many releases were added, plus how many were removed, since `mark`.
    pub(crate) fn churn_since(&self, mark: Mark) -> usize {
        let is_removal = |entry: &&JournalEntry| match entry {
            JournalEntry::NodeRemoved(node) => !mark.precedes(*node),
            _ => false,
        };
        self.created_since(mark).count()
            + self.journal[mark.entries..].iter().filter(is_removal).count()
    }

    /// The live edges that were made or changed since `mark`.
    fn edges_since(&self, mark: Mark) -> BTreeSet<EdgeIndex> {
        let changed = self.journal[mark.entries..].iter().filter_map(|entry| match entry {
            JournalEntry::EdgeAdded(edge) | JournalEntry::EdgeRetargeted { edge, .. } => {
                Some(*edge)
            }
            JournalEntry::NodeCreated
            | JournalEntry::NodeRemoved(_)
            | JournalEntry::SuccessorRecorded { .. } => None,
        });
        changed.filter(|edge| self[edge.owner].alive).collect()
    }

    fn create(&mut self, id: NodeId, in_production: bool) -> NodeIndex {
        let node = NodeIndex(self.nodes.len());
        if let Some(package) = id.package() {
            self.copies.entry(package.name.clone()).or_default().push(node);
        }
        self.nodes.push(WorkingNode::new(id, in_production));
        self.journal.push(JournalEntry::NodeCreated);
        self.nodes_created += 1;
        node
    }

    fn add_edge(&mut self, owner: NodeIndex, edge: WorkingEdge) -> EdgeIndex {
        let node = &mut self.nodes[owner.0];
        let id = EdgeIndex { owner, index: node.edges.len() };
        if edge.kind.is_peer() {
            node.may_have_peers = true;
            self.peers.entry(edge.name.clone()).or_default().push(id);
        }
        node.edges.push(edge);
        self.attach(id);
        self.journal.push(JournalEntry::EdgeAdded(id));
        id
    }

    fn retarget(&mut self, edge: EdgeIndex, target: NodeIndex, forced: Option<Range>) {
        let forced = forced.or_else(|| self[edge].forced.clone());
        let was =
            self.swap(edge, WorkingEdge { target: Some(target), forced, ..self[edge].clone() });
        self.journal.push(JournalEntry::EdgeRetargeted { edge, was });
    }

    fn swap(&mut self, id: EdgeIndex, edge: WorkingEdge) -> WorkingEdge {
        self.detach(id);
        let was = std::mem::replace(&mut self.nodes[id.owner.0].edges[id.index], edge);
        self.attach(id);
        was
    }

    fn attach(&mut self, edge: EdgeIndex) {
        if let Some(target) = self[edge].target {
            self.nodes[target.0].dependents.insert(edge);
        }
    }

    fn detach(&mut self, edge: EdgeIndex) {
        if let Some(target) = self[edge].target {
            self.nodes[target.0].dependents.remove(&edge);
        }
    }

    /// Removes the nodes that the changes since `mark` have cut off from the project.
    fn remove_unreachable(&mut self, mark: Mark) {
        let mut suspects = self.detached_since(mark);
        suspects.extend(self.created_since(mark));
        while let Some(suspect) = suspects.pop_first() {
            if !self[suspect].alive {
                continue;
            }
            let mut cut_off = BTreeSet::new();
            if self.any_ancestor(suspect, &mut cut_off, |node| node.anchored) {
                continue;
            }
            for node in cut_off {
                self.nodes[node.0].alive = false;
                self.journal.push(JournalEntry::NodeRemoved(node));
                for edge in self.edges(node) {
                    self.detach(edge);
                    suspects.extend(self[edge].target);
                }
            }
        }
    }

    /// Whether `from` or one of its ancestors matches `sought`. If none does, `seen` holds them
    /// all.
    ///
    /// Dependents are ordered nearest to the project first, so an anchored node is found quickly.
    fn any_ancestor(
        &self,
        from: NodeIndex,
        seen: &mut BTreeSet<NodeIndex>,
        sought: impl Fn(&WorkingNode) -> bool,
    ) -> bool {
        let mut trail = Vec::new();
        let mut next = Some(from);
        loop {
            match next {
                Some(node) if sought(&self[node]) => return true,
                Some(node) if seen.insert(node) => trail.push(self[node].dependents.iter()),
                Some(_) => {}
                None => drop(trail.pop()),
            }
            let Some(dependents) = trail.last_mut() else { return false };
            next = dependents.next().map(|edge| edge.owner);
        }
    }

    pub(crate) fn roll_back(&mut self, mark: Mark) {
        for entry in self.journal.split_off(mark.entries).into_iter().rev() {
            match entry {
                JournalEntry::NodeCreated => {
                    let name = self.nodes.pop().and_then(|it| Some(it.package()?.name.clone()));
                    name.and_then(|name| self.copies.get_mut(&name)?.pop());
                }
                JournalEntry::NodeRemoved(node) => {
                    self.nodes[node.0].alive = true;
                    self.edges(node).for_each(|edge| self.attach(edge));
                }
                JournalEntry::EdgeAdded(edge) => {
                    self.detach(edge);
                    let peer = self.nodes[edge.owner.0].edges.pop().filter(|it| it.kind.is_peer());
                    peer.and_then(|peer| self.peers.get_mut(&peer.name)?.pop());
                }
                JournalEntry::EdgeRetargeted { edge, was } => drop(self.swap(edge, was)),
                JournalEntry::SuccessorRecorded { successor, predecessor, was } => {
                    let predecessors = &mut self.nodes[successor.0].predecessors;
                    match was {
                        Some(strategy) => predecessors.insert(predecessor, strategy),
                        None => predecessors.remove(&predecessor),
                    };
                }
            }
        }
    }

    /// Runs `change`, and undoes it if it fails.
    fn atomically<T, E>(&mut self, change: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let mark = self.mark();
        change(self).inspect_err(|_| self.roll_back(mark))
    }
}

impl Index<NodeIndex> for WorkingGraph<'_> {
    type Output = WorkingNode;

    fn index(&self, node: NodeIndex) -> &WorkingNode {
        &self.nodes[node.0]
    }
}

impl Index<EdgeIndex> for WorkingGraph<'_> {
    type Output = WorkingEdge;

    fn index(&self, edge: EdgeIndex) -> &WorkingEdge {
        &self[edge.owner].edges[edge.index]
    }
}
