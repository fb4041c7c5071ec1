//! Arranges a graph in `node_modules` folders, moving as little as it can. npm and bun lock these.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use model::{PackageId, PackageName};
use npm_graph::{Edge, NodeId};

use super::diff::{LockDiff, is_peer, reachable, registry, successor, target};

/// Releases that depend on each other in a ring of conflicts would nest for ever.
const MAX_DEPTH: usize = 64;
/// Each forced placement starts the walk again. Real projects need a few.
const MAX_WALKS: usize = 512;

/// What a lockfile says is in a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Occupant {
    /// A folder of the project, which stays whether or not anything depends on it.
    Project(Option<NodeId>),
    Registry(PackageId),
    /// A copy that came in the tarball of a package above it.
    Bundled(Option<PackageId>),
    /// A git or tarball dependency.
    Foreign,
}

#[derive(Debug, Clone)]
struct Folder {
    key: String,
    parent: Option<usize>,
    children: BTreeMap<String, usize>,
    occupant: Option<Occupant>,
    /// Whether the occupant is other than the lockfile's.
    is_new: bool,
}

/// One entry of the arranged lockfile.
pub(super) enum Entry {
    Kept,
    /// A release, and the name of its folder.
    New(String, PackageId),
}

/// The folders of an installed project. The first is its root.
#[derive(Clone)]
pub(super) struct Tree {
    folders: Vec<Folder>,
    by_key: BTreeMap<String, usize>,
    /// Makes the key of a folder from its parent's key and its own name.
    key_of: fn(&str, &str) -> String,
}

impl Tree {
    pub(super) fn new(key_of: fn(&str, &str) -> String) -> Self {
        let mut tree = Self { folders: Vec::new(), by_key: BTreeMap::new(), key_of };
        tree.push(String::new(), None, Some(Occupant::Project(Some(NodeId::Workspace("".into())))));
        tree
    }

    /// Adds a folder that looks for packages in `parent` next, and is found there as `name`.
    /// Parents come first.
    pub(super) fn add(&mut self, key: &str, parent: &str, name: Option<&str>, occupant: Occupant) {
        let parent = self.by_key.get(parent).copied();
        let index = self.push(key.to_owned(), parent, Some(occupant));
        if let Some((parent, name)) = parent.zip(name) {
            self.folders[parent].children.insert(name.to_owned(), index);
        }
    }

    pub(super) fn contains(&self, key: &str) -> bool {
        self.by_key.contains_key(key)
    }

    /// The entries, by key, in which every dependent finds what the blueprint gives it.
    pub(super) fn arrange(mut self, diff: LockDiff<'_>) -> BTreeMap<String, Entry> {
        self.replace_dropped(diff);
        // A trial shows which copies lose all their users, so that others may take their place.
        let used = self.clone().settle(diff);
        for index in (0..self.folders.len()).filter(|index| !used.contains(index)) {
            self.occupy(index, None);
        }
        let used = self.settle(diff);
        let entry = |folder: &Folder| match (&folder.occupant, folder.parent) {
            (Some(Occupant::Registry(package)), Some(parent)) if folder.is_new => {
                let mut siblings = self.folders[parent].children.iter();
                let name = siblings.find(|(_, index)| self.folders[**index].key == folder.key);
                name.map_or(Entry::Kept, |(name, _)| Entry::New(name.clone(), package.clone()))
            }
            _ => Entry::Kept,
        };
        used.into_iter().map(|i| (self.folders[i].key.clone(), entry(&self.folders[i]))).collect()
    }

    fn push(&mut self, key: String, parent: Option<usize>, occupant: Option<Occupant>) -> usize {
        self.by_key.insert(key.clone(), self.folders.len());
        let children = BTreeMap::new();
        self.folders.push(Folder { key, parent, children, occupant, is_new: false });
        self.folders.len() - 1
    }

    /// Gives the folder of each dropped release to its successor, unless that is visible above.
    fn replace_dropped(&mut self, diff: LockDiff<'_>) {
        for index in 0..self.folders.len() {
            let Folder { occupant: Some(Occupant::Registry(old)), parent, .. } =
                &self.folders[index]
            else {
                continue;
            };
            if !diff.drops(old) {
                continue;
            }
            let planned = diff.graph().nodes.keys().filter_map(registry);
            let heir = successor(&old.version, planned.filter(|new| new.name == old.name));
            let above = parent.and_then(|parent| self.folders[parent].parent);
            let visible = above.and_then(|above| self.find(above, &old.name));
            let heir = heir.filter(|heir| !visible.is_some_and(|found| self.holds(found, heir)));
            self.occupy(index, heir);
        }
    }

    fn occupy(&mut self, index: usize, package: Option<&PackageId>) {
        let folder = &mut self.folders[index];
        folder.occupant = package.cloned().map(Occupant::Registry);
        folder.is_new = true;
        for child in folder.children.values().copied().collect::<Vec<_>>() {
            if matches!(self.folders[child].occupant, Some(Occupant::Bundled(_))) {
                self.occupy(child, None);
            }
        }
    }

    fn holds(&self, index: usize, package: &PackageId) -> bool {
        matches!(&self.folders[index].occupant,
            Some(Occupant::Registry(held) | Occupant::Bundled(Some(held))) if held == package)
    }

    fn is_project(&self, index: usize) -> bool {
        matches!(self.folders[index].occupant, Some(Occupant::Project(_)))
    }

    /// `index`, and the folders in which it looks for packages after its own.
    fn upwards(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.folders[index].parent)
    }

    fn child(&self, index: usize, name: &PackageName) -> Option<usize> {
        let child = *self.folders[index].children.get(name.as_str())?;
        self.folders[child].occupant.is_some().then_some(child)
    }

    /// The folder that Node loads for `name` from `index`.
    fn find(&self, index: usize, name: &PackageName) -> Option<usize> {
        self.upwards(index).find_map(|level| self.child(level, name))
    }

    /// The folder that `need` finds, and the node in it, if the blueprint allows that one.
    fn meets<'a>(&self, need: Need<'a>) -> Option<(usize, &'a NodeId)> {
        let found = self.find(need.from, need.name())?;
        let mut targets = need.edges.iter().filter_map(|edge| edge.target.as_ref());
        let node = targets.find(|id| match (id, &self.folders[found].occupant) {
            (NodeId::Registry(package), _) => self.holds(found, package),
            (_, Some(Occupant::Registry(_))) => false,
            _ => true,
        })?;
        Some((found, node))
    }

    /// Places what is missing, and returns the folders that are in use.
    fn settle(&mut self, diff: LockDiff<'_>) -> BTreeSet<usize> {
        let graph = diff.graph();
        let workspaces = graph.nodes.keys().filter(|id| matches!(id, NodeId::Workspace(_)));
        let wanted = reachable(graph, workspaces);
        let mut walks = 0;
        loop {
            let mut walk = Walk::default();
            for (index, folder) in self.folders.iter().enumerate() {
                match &folder.occupant {
                    Some(Occupant::Project(id)) => {
                        walk.enter(index, id.as_ref().map_or(&[], |id| diff.edges_of(id)));
                    }
                    // Lockfile 1 omits peer edges, so a release may be needed and not reached.
                    Some(Occupant::Registry(package)) => {
                        let id = NodeId::Registry(package.clone());
                        if graph.nodes.contains_key(&id) && !wanted.contains(&id) {
                            walk.enter(index, diff.edges_of(&id));
                        }
                    }
                    _ => {}
                }
            }
            walks += 1;
            if walk.finish(self, diff, walks < MAX_WALKS) {
                return walk.used;
            }
        }
    }

    fn place(&mut self, level: usize, name: &PackageName, package: &PackageId) {
        let index = self.folders[level].children.get(name.as_str()).copied().unwrap_or_else(|| {
            let key = (self.key_of)(&self.folders[level].key, name.as_str());
            self.push(key, Some(level), None)
        });
        self.folders[level].children.insert(name.to_string(), index);
        self.occupy(index, Some(package));
    }
}

/// One dependency of the package in a folder. Copies may differ, so it can have several edges.
#[derive(Clone, Copy)]
struct Need<'a> {
    from: usize,
    edges: &'a [Edge],
}

impl<'a> Need<'a> {
    fn name(self) -> &'a PackageName {
        &self.edges[0].name
    }

    fn accepts(self, package: &PackageId) -> bool {
        self.edges.iter().any(|edge| match &edge.target {
            Some(_) => target(edge) == Some(package),
            None => edge.spec.as_ref().is_none_or(|spec| spec.admits(&package.version)),
        })
    }

    /// The deepest folder that may hold it: a peer belongs beside its dependent, not inside it.
    fn floor(self, tree: &Tree) -> usize {
        let is_beside = self.edges.iter().all(is_peer) && !tree.is_project(self.from);
        tree.folders[self.from].parent.filter(|_| is_beside).unwrap_or(self.from)
    }
}

/// One pass from the project's folders down. Whatever is in place is claimed before anything moves.
#[derive(Default)]
struct Walk<'a> {
    used: BTreeSet<usize>,
    unseen: VecDeque<Need<'a>>,
    unmet: VecDeque<Need<'a>>,
    settled: BTreeMap<&'a PackageName, Vec<Need<'a>>>,
}

impl<'a> Walk<'a> {
    fn enter(&mut self, from: usize, edges: &'a [Edge]) {
        if self.used.insert(from) {
            let by_name = edges.chunk_by(|a, b| a.name == b.name);
            self.unseen.extend(by_name.map(|edges| Need { from, edges }));
        }
    }

    /// Returns `false` if a placement undid earlier claims, so that the walk must start again.
    fn finish(&mut self, tree: &mut Tree, diff: LockDiff<'a>, may_force: bool) -> bool {
        loop {
            while let Some(need) = self.unseen.pop_front() {
                if !self.claim(tree, diff, need) {
                    self.unmet.push_back(need);
                }
            }
            let Some(need) = self.unmet.pop_front() else { return true };
            let Some(package) = need.edges.iter().filter_map(target).max() else { continue };
            if self.claim(tree, diff, need) || tree.upwards(need.from).count() > MAX_DEPTH {
                continue;
            }
            if let Some(level) = self.highest_free(tree, diff, need, package) {
                tree.place(level, need.name(), package);
                self.claim(tree, diff, need);
            } else if may_force && self.may_displace(tree, need, package) {
                tree.place(need.floor(tree), need.name(), package);
                return false;
            }
        }
    }

    fn claim(&mut self, tree: &Tree, diff: LockDiff<'a>, need: Need<'a>) -> bool {
        match tree.meets(need) {
            Some((found, node)) => self.enter(found, diff.edges_of(node)),
            None if need.edges.iter().all(|edge| edge.target.is_none()) => {}
            None => return false,
        }
        self.settled.entry(need.name()).or_default().push(need);
        true
    }

    /// The settled needs that would find `package` at `level` in place of what they want.
    fn shadowed(
        &self,
        tree: &Tree,
        level: usize,
        name: &PackageName,
        package: &PackageId,
    ) -> Vec<Need<'a>> {
        let looks_there = |need: &Need<'_>| {
            let mut stops = tree.upwards(need.from);
            stops.find(|&at| at == level || tree.child(at, name).is_some()) == Some(level)
        };
        let settled = self.settled.get(name).into_iter().flatten().copied();
        settled.filter(|need| !need.accepts(package) && looks_there(need)).collect()
    }

    fn is_free(&self, tree: &Tree, level: usize, name: &PackageName, package: &PackageId) -> bool {
        tree.child(level, name).is_none() && self.shadowed(tree, level, name, package).is_empty()
    }

    /// The highest folder that can take `package` with no harm, and in which it can have its peers.
    fn highest_free(
        &self,
        tree: &Tree,
        diff: LockDiff<'a>,
        need: Need<'a>,
        package: &PackageId,
    ) -> Option<usize> {
        let floor = need.floor(tree);
        let edges = diff.edges_of(&NodeId::Registry(package.clone()));
        let suits_peers = |level: usize| {
            edges.chunk_by(|a, b| a.name == b.name).filter(|e| e.iter().all(is_peer)).all(|edges| {
                let peer = Need { from: level, edges };
                let found = tree.find(level, peer.name());
                let is_shared = found == tree.find(floor, peer.name());
                is_shared
                    && match edges.iter().filter_map(target).max() {
                        Some(wanted) => {
                            tree.meets(peer).is_some()
                                || self.is_free(tree, level, peer.name(), wanted)
                        }
                        None => true,
                    }
            })
        };
        let free =
            tree.upwards(floor).take_while(|&at| self.is_free(tree, at, need.name(), package));
        free.filter(|&level| level == floor || suits_peers(level)).last()
    }

    /// Whether all that lose their copy to `need` can have another further down.
    fn may_displace(&self, tree: &Tree, need: Need<'a>, package: &PackageId) -> bool {
        let floor = need.floor(tree);
        let is_movable = tree.child(floor, need.name()).is_none_or(|held| !tree.is_project(held));
        let losers = self.shadowed(tree, floor, need.name(), package);
        is_movable && (floor == need.from || losers.iter().all(|loser| loser.floor(tree) != floor))
    }
}
