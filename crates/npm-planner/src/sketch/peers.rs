//! Peer dependencies, which take the version that their owner's dependent provides.

use std::collections::BTreeSet;

use model::{Obstacle, PackageId, PackageName, Range, Strategy};
use npm_graph::EdgeKind;

use super::resolve::Resolver;
use super::{Link, LinkId, Mark, Sketch, SlotId};
use crate::library::Stop;

/// A package that is given a peer outside the range that it accepts.
#[derive(Debug, Clone)]
pub(crate) struct Conflict {
    pub(crate) plugin: SlotId,
    pub(crate) host: SlotId,
    pub(crate) required_by: PackageId,
    pub(crate) peer: PackageName,
    pub(crate) range: Range,
}

impl From<Conflict> for Obstacle {
    fn from(Conflict { required_by, peer, range, .. }: Conflict) -> Self {
        Self::BlockedByPeer { required_by, peer, range }
    }
}

impl Sketch<'_> {
    /// Whether the dependencies of `provider` are where `plugin` looks for its peers.
    pub(crate) fn provides_for(&self, provider: SlotId, plugin: SlotId) -> bool {
        self[plugin].dependents.iter().any(|link| link.owner == provider)
    }

    /// What the dependencies of `provider` get when they ask for a peer called `name`.
    fn provided(&self, provider: SlotId, name: &PackageName) -> Option<SlotId> {
        let itself = self[provider].package().is_some_and(|package| package.name == *name);
        let named = self.links_named(provider, name).filter(|&link| self[link].target.is_some());
        let link = named.min_by_key(|&link| self.is_peer(link));
        link.and_then(|link| self[link].target).or(itself.then_some(provider))
    }

    fn peer_links(&self, owner: SlotId) -> impl Iterator<Item = LinkId> {
        let links = self[owner].may_have_peers.then(|| self.links(owner));
        links.into_iter().flatten().filter(|&link| self.is_peer(link))
    }

    /// Each peer link whose provision `link` decides, with what is provided.
    fn provisions(&self, link: LinkId) -> Vec<(LinkId, SlotId)> {
        let Some(target) = self[link].target else { return Vec::new() };
        let siblings = self[link.owner].links.iter().filter_map(|sibling| sibling.target);
        let takers = siblings.flat_map(|sibling| self.peer_links(sibling));
        let given =
            takers.filter(|&peer| self[peer].name == self[link].name).map(|it| (it, target));
        let taken = self
            .peer_links(target)
            .filter_map(|peer| Some((peer, self.provided(link.owner, &self[peer].name)?)));
        given.chain(taken).filter(|(peer, host)| peer.owner != *host).collect()
    }

    /// Points each peer that the changes since `mark` concern at what is now provided for it.
    pub(super) fn bind_peers(&mut self, mark: Mark, strategy: Strategy) -> Result<(), Stop> {
        let mut seen = BTreeSet::new();
        let mut round = mark;
        loop {
            let changed = self.links_since(round);
            if changed.is_empty() {
                self.sweep(mark);
                return Ok(());
            }
            round = self.mark();
            for link in changed {
                for (peer, host) in self.provisions(link) {
                    if seen.insert((peer, host)) {
                        self.bind(peer, host, strategy);
                    }
                }
            }
            if self.links_since(round).is_empty() {
                self.install_peers(mark, strategy)?;
            }
        }
    }

    fn bind(&mut self, peer: LinkId, host: SlotId, strategy: Strategy) {
        let Link { name, target, .. } = &self[peer];
        if self.links_named(peer.owner, name).any(|link| self[link].target == Some(host)) {
            return;
        }
        let is_still_provided = |old: SlotId| {
            let mut dependents = self[peer.owner].dependents.iter();
            self[old].dependents.iter().any(|&link| !self.is_peer(link))
                && dependents.any(|link| self.provided(link.owner, name) == Some(old))
        };
        match *target {
            None if self.is_locked(peer.owner) => {}
            None => self.meet(peer, host, strategy),
            Some(old) if is_still_provided(old) => {
                self.add_link(peer.owner, Link { target: Some(host), ..self[peer].clone() });
            }
            Some(old) => {
                self.relink(peer, host, None);
                self.inherit(old, host, strategy);
            }
        }
    }

    /// Gives a new node's peer its first target, which succeeds what its forebears had by that name.
    fn meet(&mut self, peer: LinkId, host: SlotId, strategy: Strategy) {
        self.relink(peer, host, None);
        let forebears = self[peer.owner].forebears.keys();
        let links = forebears.flat_map(|&it| self.links_named(it, &self[peer].name));
        for old in links.filter_map(|link| self[link].target).collect::<Vec<_>>() {
            self.inherit(old, host, strategy);
        }
    }

    fn install_peers(&mut self, mark: Mark, strategy: Strategy) -> Result<(), Stop> {
        let peers = self.born_since(mark).flat_map(|slot| self.peer_links(slot));
        let unmet =
            peers.filter(|&link| self[link].kind == EdgeKind::Peer && self[link].target.is_none());
        for link in unmet.collect::<Vec<_>>() {
            if let Some(host) = Resolver::new(self).install_peer(link)? {
                self.meet(link, host, strategy);
            }
        }
        Ok(())
    }

    /// A peer conflict that the changes since `mark` made, of a kind that the project did not have.
    pub(crate) fn new_conflict(&self, mark: Mark, untouched: &Self) -> Option<Conflict> {
        let mut conflicts = self.links_since(mark).into_iter().flat_map(|it| self.conflicts_at(it));
        conflicts.find(|conflict| !untouched.has_conflict_like(conflict))
    }

    /// Whether some copy of that package is at odds with that peer.
    pub(crate) fn has_conflict_like(&self, like: &Conflict) -> bool {
        self.live_copies(&like.required_by.name).any(|plugin| {
            let own = self.peer_links(plugin).filter(|&link| self[link].name == like.peer);
            let given =
                self[plugin].dependents.iter().map(|it| self.provided(it.owner, &like.peer));
            let mut hosts = own.map(|link| self[link].target).chain(given).flatten();
            hosts.any(|host| self.conflict(plugin, &like.peer, host).is_some())
        })
    }

    /// The conflicts that `link` takes part in: as the peer, as its provision, or as the plugin's.
    pub(crate) fn conflicts_at(&self, link: LinkId) -> Vec<Conflict> {
        let Link { name, target: Some(target), .. } = &self[link] else { return Vec::new() };
        let own = self.is_peer(link).then_some((link, *target));
        let recorded = own.into_iter().chain(self.provisions(link));
        let mut meetings: Vec<_> =
            recorded.map(|(peer, host)| (peer.owner, &self[peer].name, host)).collect();
        if !self.records_peers {
            let siblings = self[link.owner].links.iter().filter_map(|sibling| sibling.target);
            let suspects = siblings.filter(|&it| it != *target && self.may_take(it, link));
            meetings.extend(suspects.map(|sibling| (sibling, name, *target)));
            meetings.extend(
                self.unrecorded_peers(*target)
                    .filter_map(|peer| Some((*target, peer, self.provided(link.owner, peer)?))),
            );
        }
        meetings
            .into_iter()
            .filter_map(|(plugin, peer, host)| self.conflict(plugin, peer, host))
            .collect()
    }

    /// Whether it is worth a packument to learn if `sibling` has the link's package as a peer.
    ///
    /// A dependent's author has checked its dependencies against each other, so below the project's
    /// own only an override, or a plugin named after its host, is in doubt.
    fn may_take(&self, sibling: SlotId, link: LinkId) -> bool {
        let host = &self[link].name;
        let is_kin = |plugin: &PackageId| {
            plugin.name.as_str().contains(host.as_str())
                || host.scope().is_some() && host.scope() == plugin.name.scope()
        };
        self[link.owner].is_workspace()
            || self[link].forced.is_some()
            || self.is_locked(link.owner) && self[sibling].package().is_some_and(is_kin)
    }

    /// The peers of a release that is new to the project, where the lockfile does not list them.
    fn unrecorded_peers(&self, slot: SlotId) -> impl Iterator<Item = &PackageName> {
        let is_new = !self.library.world.project.graph.nodes.contains_key(&self[slot].id);
        let release =
            self[slot].movable().filter(|_| is_new).and_then(|it| self.library.release(it));
        let requirements = release.into_iter().flat_map(|release| &release.requirements);
        requirements.filter(|it| it.kind.is_peer()).map(|it| &it.name)
    }

    fn conflict(&self, plugin: SlotId, peer: &PackageName, host: SlotId) -> Option<Conflict> {
        let (required_by, given) = self[plugin].package().zip(self[host].package())?;
        let spec = match self.peer_links(plugin).find(|&link| self[link].name == *peer) {
            Some(link) => self.declared(link)?,
            None if self.records_peers => return None,
            None => {
                let release = self.library.release(required_by)?;
                let named = || release.requirements.iter().filter(|it| it.name == *peer);
                &named().next().filter(|_| named().all(|it| it.kind.is_peer()))?.spec
            }
        };
        let is_overridden = || {
            let mut rules = self.library.overrides_of(peer, spec);
            rules.any(|rule| self.spec_of(rule).admits(&given.version))
        };
        let range =
            spec.range().filter(|range| !range.admits(&given.version) && !is_overridden())?;
        let (required_by, peer) = (required_by.clone(), peer.clone());
        Some(Conflict { plugin, host, required_by, peer, range: range.clone() })
    }
}
