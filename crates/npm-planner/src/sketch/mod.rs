//! A graph that changes in place and can be rolled back, so a trial costs only what it touches.

mod bounds;
mod export;
mod lineage;
mod load;
mod peers;
mod resolve;
mod rewrite;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use model::{PackageId, PackageName, Range, Strategy};
use npm_graph::{EdgeKind, NodeId, Spec};

use crate::library::Library;

pub(crate) use bounds::Bounds;
pub(crate) use peers::Conflict;

/// A node's place in the sketch. Locked nodes come first, and nearest to the project first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SlotId(usize);

/// An edge's place in the sketch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LinkId {
    pub(crate) owner: SlotId,
    index: usize,
}

/// A node. One that dies keeps its links, so its successor can inherit them.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own, not a state")]
pub(crate) struct Slot {
    pub(crate) id: NodeId,
    links: Vec<Link>,
    /// The links of live nodes that lead here.
    pub(crate) dependents: BTreeSet<LinkId>,
    /// The nodes whose place this one took, each with the strategy that brought that about.
    pub(crate) forebears: BTreeMap<SlotId, Strategy>,
    pub(crate) alive: bool,
    /// Whether it lives with no dependent: a workspace, or an entry that nothing asked for.
    pub(crate) anchored: bool,
    pub(crate) patched: bool,
    pub(crate) in_production: bool,
    /// False only if it has no peer link, which spares most nodes a scan.
    may_have_peers: bool,
}

/// An edge.
#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub(crate) name: PackageName,
    pub(crate) kind: EdgeKind,
    spec: Option<Spec>,
    /// The range that replaces the declared one: raised in a manifest, or else overridden.
    forced: Option<Range>,
    pub(crate) target: Option<SlotId>,
}

#[derive(Debug)]
enum Change {
    Born,
    Died(SlotId),
    Linked(LinkId),
    Relinked { link: LinkId, was: Link },
    Inherited { heir: SlotId, forebear: SlotId, was: Option<Strategy> },
}

/// A moment to roll back to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Mark {
    changes: usize,
    slots: usize,
}

impl Mark {
    pub(crate) fn precedes(self, slot: SlotId) -> bool {
        slot.0 >= self.slots
    }
}

/// The project's graph, as some steps have left it.
pub(crate) struct Sketch<'a> {
    pub(crate) library: &'a Library<'a>,
    slots: Vec<Slot>,
    /// The slots that hold a release of each package, dead ones included.
    copies: BTreeMap<PackageName, Vec<SlotId>>,
    journal: Vec<Change>,
    /// The untouched project.
    start: Mark,
    /// Whether the lockfile says anything of its packages' peers.
    records_peers: bool,
    /// How many nodes were ever made, which measures the work done.
    pub(crate) births: usize,
}

impl Slot {
    fn new(id: NodeId, in_production: bool) -> Self {
        Self {
            id,
            links: Vec::new(),
            dependents: BTreeSet::new(),
            forebears: BTreeMap::new(),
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

    /// Its release, if that comes straight from the registry, so that a step can replace it.
    pub(crate) fn movable(&self) -> Option<&PackageId> {
        if let NodeId::Registry(package) = &self.id { Some(package) } else { None }
    }

    pub(crate) fn is_workspace(&self) -> bool {
        matches!(self.id, NodeId::Workspace(_))
    }
}

impl Sketch<'_> {
    pub(crate) fn mark(&self) -> Mark {
        Mark { changes: self.journal.len(), slots: self.slots.len() }
    }

    pub(crate) fn is_locked(&self, slot: SlotId) -> bool {
        !self.start.precedes(slot)
    }

    /// Every slot that ever held a release of `name`.
    pub(crate) fn copies(&self, name: &PackageName) -> impl Iterator<Item = SlotId> {
        self.copies.get(name).into_iter().flatten().copied()
    }

    pub(crate) fn live_copies(&self, name: &PackageName) -> impl Iterator<Item = SlotId> {
        self.copies(name).filter(|&copy| self[copy].alive)
    }

    /// The live node with this id, among those that hold a release.
    pub(crate) fn find(&self, id: &NodeId) -> Option<SlotId> {
        self.live_copies(&id.package()?.name).find(|&copy| self[copy].id == *id)
    }

    pub(crate) fn links(&self, owner: SlotId) -> impl Iterator<Item = LinkId> + use<> {
        (0..self[owner].links.len()).map(move |index| LinkId { owner, index })
    }

    fn links_named(&self, owner: SlotId, name: &PackageName) -> impl Iterator<Item = LinkId> {
        self.links(owner).filter(move |&link| self[link].name == *name)
    }

    /// Whether the link takes what others provide. A workspace's peers are its own to choose.
    pub(crate) fn is_peer(&self, link: LinkId) -> bool {
        self[link].kind.is_peer() && !self[link.owner].is_workspace()
    }

    /// The nodes born since `mark` that are still alive.
    pub(crate) fn born_since(&self, mark: Mark) -> impl Iterator<Item = SlotId> {
        (mark.slots..self.slots.len()).map(SlotId).filter(|&slot| self[slot].alive)
    }

    /// The nodes that lost a dependent, or their life, since `mark`.
    pub(crate) fn left_since(&self, mark: Mark) -> BTreeSet<SlotId> {
        let mut left = BTreeSet::new();
        for change in &self.journal[mark.changes..] {
            match change {
                Change::Relinked { was, .. } => left.extend(was.target),
                Change::Died(slot) => {
                    left.insert(*slot);
                    left.extend(self[*slot].links.iter().filter_map(|link| link.target));
                }
                Change::Born | Change::Linked(_) | Change::Inherited { .. } => {}
            }
        }
        left
    }

    /// How many releases were added, plus how many were removed, since `mark`.
    pub(crate) fn churn_since(&self, mark: Mark) -> usize {
        let is_removal =
            |change: &&Change| matches!(change, Change::Died(it) if !mark.precedes(*it));
        self.born_since(mark).count()
            + self.journal[mark.changes..].iter().filter(is_removal).count()
    }

    /// The live links that were made or changed since `mark`.
    fn links_since(&self, mark: Mark) -> BTreeSet<LinkId> {
        let changed = self.journal[mark.changes..].iter().filter_map(|change| match change {
            Change::Linked(link) | Change::Relinked { link, .. } => Some(*link),
            Change::Born | Change::Died(_) | Change::Inherited { .. } => None,
        });
        changed.filter(|link| self[link.owner].alive).collect()
    }

    fn create(&mut self, id: NodeId, in_production: bool) -> SlotId {
        let slot = SlotId(self.slots.len());
        if let Some(package) = id.package() {
            self.copies.entry(package.name.clone()).or_default().push(slot);
        }
        self.slots.push(Slot::new(id, in_production));
        self.journal.push(Change::Born);
        self.births += 1;
        slot
    }

    fn add_link(&mut self, owner: SlotId, link: Link) -> LinkId {
        let slot = &mut self.slots[owner.0];
        let id = LinkId { owner, index: slot.links.len() };
        slot.may_have_peers |= link.kind.is_peer();
        slot.links.push(link);
        self.attach(id);
        self.journal.push(Change::Linked(id));
        id
    }

    fn relink(&mut self, link: LinkId, target: SlotId, forced: Option<Range>) {
        let forced = forced.or_else(|| self[link].forced.clone());
        let was = self.swap(link, Link { target: Some(target), forced, ..self[link].clone() });
        self.journal.push(Change::Relinked { link, was });
    }

    fn swap(&mut self, id: LinkId, link: Link) -> Link {
        self.detach(id);
        let was = std::mem::replace(&mut self.slots[id.owner.0].links[id.index], link);
        self.attach(id);
        was
    }

    fn attach(&mut self, link: LinkId) {
        if let Some(target) = self[link].target {
            self.slots[target.0].dependents.insert(link);
        }
    }

    fn detach(&mut self, link: LinkId) {
        if let Some(target) = self[link].target {
            self.slots[target.0].dependents.remove(&link);
        }
    }

    /// Removes the nodes that the changes since `mark` have cut off from the project.
    fn sweep(&mut self, mark: Mark) {
        let mut suspects = self.left_since(mark);
        suspects.extend(self.born_since(mark));
        while let Some(suspect) = suspects.pop_first() {
            if !self[suspect].alive {
                continue;
            }
            let mut cut_off = BTreeSet::new();
            if self.climb(suspect, &mut cut_off, |slot| slot.anchored) {
                continue;
            }
            for slot in cut_off {
                self.slots[slot.0].alive = false;
                self.journal.push(Change::Died(slot));
                for link in self.links(slot) {
                    self.detach(link);
                    suspects.extend(self[link].target);
                }
            }
        }
    }

    /// Whether `from` or an ancestor is sought. If not, `seen` then holds them all.
    ///
    /// Dependents are ordered nearest to the project first, so the way to an anchor is short.
    fn climb(
        &self,
        from: SlotId,
        seen: &mut BTreeSet<SlotId>,
        sought: impl Fn(&Slot) -> bool,
    ) -> bool {
        let mut trail = Vec::new();
        let mut next = Some(from);
        loop {
            match next {
                Some(slot) if sought(&self[slot]) => return true,
                Some(slot) if seen.insert(slot) => trail.push(self[slot].dependents.iter()),
                Some(_) => {}
                None => drop(trail.pop()),
            }
            let Some(dependents) = trail.last_mut() else { return false };
            next = dependents.next().map(|link| link.owner);
        }
    }

    pub(crate) fn roll_back(&mut self, mark: Mark) {
        for change in self.journal.split_off(mark.changes).into_iter().rev() {
            match change {
                Change::Born => {
                    let name = self.slots.pop().and_then(|it| Some(it.package()?.name.clone()));
                    name.and_then(|name| self.copies.get_mut(&name)?.pop());
                }
                Change::Died(slot) => {
                    self.slots[slot.0].alive = true;
                    self.links(slot).for_each(|link| self.attach(link));
                }
                Change::Linked(link) => {
                    self.detach(link);
                    self.slots[link.owner.0].links.pop();
                }
                Change::Relinked { link, was } => drop(self.swap(link, was)),
                Change::Inherited { heir, forebear, was } => {
                    let forebears = &mut self.slots[heir.0].forebears;
                    match was {
                        Some(strategy) => forebears.insert(forebear, strategy),
                        None => forebears.remove(&forebear),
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

impl Index<SlotId> for Sketch<'_> {
    type Output = Slot;

    fn index(&self, slot: SlotId) -> &Slot {
        &self.slots[slot.0]
    }
}

impl Index<LinkId> for Sketch<'_> {
    type Output = Link;

    fn index(&self, link: LinkId) -> &Link {
        &self[link.owner].links[link.index]
    }
}
