//! Peer dependencies, which take the version that their owner's dependent provides.

use std::collections::BTreeSet;

use model::{Obstacle, PackageId, PackageName, Range, Strategy};
use npm_graph::EdgeKind;

use super::resolve::Resolver;
use super::{EdgeIndex, Mark, NodeIndex, WorkingEdge, WorkingGraph};
use crate::lookup::ResolveError;

/// A package that is given a peer outside the range that it accepts.
#[derive(Debug, Clone)]
pub(crate) struct Conflict {
    /// The package that declares the peer dependency.
    pub(crate) plugin: NodeIndex,
    /// The copy that it is given.
    pub(crate) host: NodeIndex,
    pub(crate) required_by: PackageId,
    pub(crate) peer: PackageName,
    pub(crate) range: Range,
}

impl From<Conflict> for Obstacle {
    fn from(Conflict { required_by, peer, range, .. }: Conflict) -> Self {
        Self::BlockedByPeer { required_by, peer, range }
    }
}

impl WorkingGraph<'_> {
    /// Whether `provider` depends on `plugin`, and so provides its peers.
    pub(crate) fn provides_for(&self, provider: NodeIndex, plugin: NodeIndex) -> bool {
        let mut from = self[plugin].dependents.range(EdgeIndex { owner: provider, index: 0 }..);
        from.next().is_some_and(|edge| edge.owner == provider)
    }

    /// What the dependencies of `provider` get when they ask for a peer called `name`.
    fn provided(&self, provider: NodeIndex, name: &PackageName) -> Option<NodeIndex> {
        let itself = self[provider].package().is_some_and(|package| package.name == *name);
        let named = self.edges_named(provider, name).filter(|&edge| self[edge].target.is_some());
        let edge = named.min_by_key(|&edge| self.is_peer(edge));
        edge.and_then(|edge| self[edge].target).or(itself.then_some(provider))
    }

    fn peer_edges(&self, owner: NodeIndex) -> impl Iterator<Item = EdgeIndex> {
        let edges = self[owner].may_have_peers.then(|| self.edges(owner));
        edges.into_iter().flatten().filter(|&edge| self.is_peer(edge))
    }

    /// The peer edges whose host depends on `edge`, each with that host.
    fn peer_bindings(&self, edge: EdgeIndex) -> Vec<(EdgeIndex, NodeIndex)> {
        let Some(target) = self[edge].target else { return Vec::new() };
        let peers = self.peers.get(&self[edge].name).into_iter().flatten().copied();
        let given = peers.filter(|&it| self.is_peer(it) && self.provides_for(edge.owner, it.owner));
        let given = given.map(|it| (it, target));
        let taken = self
            .peer_edges(target)
            .filter_map(|peer| Some((peer, self.provided(edge.owner, &self[peer].name)?)));
        given.chain(taken).filter(|(peer, host)| peer.owner != *host).collect()
    }

    /// Points each peer edge that the changes since `mark` affect at the host now provided for it.
    pub(super) fn bind_peers(
        &mut self,
        mark: Mark,
        strategy: Strategy,
    ) -> Result<(), ResolveError> {
        let mut seen = BTreeSet::new();
        let mut round = mark;
        loop {
            let changed = self.edges_since(round);
            if changed.is_empty() {
                self.remove_unreachable(mark);
                return Ok(());
            }
            round = self.mark();
            for edge in changed {
                for (peer, host) in self.peer_bindings(edge) {
                    if seen.insert((peer, host)) {
                        self.bind(peer, host, strategy);
                    }
                }
            }
            if self.edges_since(round).is_empty() {
                self.install_peers(mark, strategy)?;
            }
        }
    }

    fn bind(&mut self, peer: EdgeIndex, host: NodeIndex, strategy: Strategy) {
        let WorkingEdge { name, target, .. } = &self[peer];
        if self.edges_named(peer.owner, name).any(|edge| self[edge].target == Some(host)) {
            return;
        }
        let is_still_provided = |old: NodeIndex| {
            let mut dependents = self[peer.owner].dependents.iter();
            self[old].dependents.iter().any(|&edge| !self.is_peer(edge))
                && dependents.any(|edge| self.provided(edge.owner, name) == Some(old))
        };
        match *target {
            None if self.is_locked(peer.owner) => {}
            None => self.bind_first(peer, host, strategy),
            Some(old) if is_still_provided(old) => {
                self.add_edge(peer.owner, WorkingEdge { target: Some(host), ..self[peer].clone() });
            }
            Some(old) => {
                self.retarget(peer, host, None);
                self.record_successor(old, host, strategy);
            }
        }
    }

    /// Gives a new node's peer edge its first target, which succeeds the hosts of its predecessors.
    fn bind_first(&mut self, peer: EdgeIndex, host: NodeIndex, strategy: Strategy) {
        self.retarget(peer, host, None);
        let predecessors = self[peer.owner].predecessors.keys();
        let edges = predecessors.flat_map(|&it| self.edges_named(it, &self[peer].name));
        for old in edges.filter_map(|edge| self[edge].target).collect::<Vec<_>>() {
            self.record_successor(old, host, strategy);
        }
    }

    fn install_peers(&mut self, mark: Mark, strategy: Strategy) -> Result<(), ResolveError> {
        let peers = self.created_since(mark).flat_map(|node| self.peer_edges(node));
        let unmet =
            peers.filter(|&edge| self[edge].kind == EdgeKind::Peer && self[edge].target.is_none());
        for edge in unmet.collect::<Vec<_>>() {
            if let Some(host) = Resolver::new(self).install_peer(edge)? {
                self.bind_first(edge, host, strategy);
            }
        }
        Ok(())
    }

    /// A peer conflict that the changes since `mark` made, of a kind that the project did not have.
    pub(crate) fn new_conflict(&self, mark: Mark, untouched: &Self) -> Option<Conflict> {
        let mut conflicts = self.edges_since(mark).into_iter().flat_map(|it| self.conflicts_at(it));
        conflicts.find(|conflict| !untouched.has_similar_conflict(conflict))
    }

    /// Whether any copy of the same package has a conflict over the same peer.
    pub(crate) fn has_similar_conflict(&self, like: &Conflict) -> bool {
        self.live_copies(&like.required_by.name).any(|plugin| {
            let own = self.peer_edges(plugin).filter(|&edge| self[edge].name == like.peer);
            let given =
                self[plugin].dependents.iter().map(|it| self.provided(it.owner, &like.peer));
            let mut hosts = own.map(|edge| self[edge].target).chain(given).flatten();
            hosts.any(|host| self.conflict(plugin, &like.peer, host).is_some())
        })
    }

    /// The conflicts that involve `edge`: as the peer edge, the edge to the host, or the edge to
    /// the plugin.
    pub(crate) fn conflicts_at(&self, edge: EdgeIndex) -> Vec<Conflict> {
        let WorkingEdge { name, target: Some(target), .. } = &self[edge] else { return Vec::new() };
        let own = self.is_peer(edge).then_some((edge, *target));
        let recorded = own.into_iter().chain(self.peer_bindings(edge));
        let mut pairs: Vec<_> =
            recorded.map(|(peer, host)| (peer.owner, &self[peer].name, host)).collect();
        if !self.records_peers {
            let suspects = self.possible_plugins(edge).into_iter().filter(|it| it != target);
            pairs.extend(suspects.map(|sibling| (sibling, name, *target)));
            pairs.extend(
                self.unrecorded_peers(*target)
                    .filter_map(|peer| Some((*target, peer, self.provided(edge.owner, peer)?))),
            );
        }
        pairs
            .into_iter()
            .filter_map(|(plugin, peer, host)| self.conflict(plugin, peer, host))
            .collect()
    }

    /// The siblings whose packuments must be read, to see if they have the edge's package as a peer.
    ///
    /// A published package's dependencies are assumed to agree. So outside the workspaces, only an
    /// overridden edge or a plugin named after its host is checked.
    fn possible_plugins(&self, edge: EdgeIndex) -> Vec<NodeIndex> {
        let (owner, host) = (&self[edge.owner], &self[edge].name);
        if owner.is_workspace() {
            let names = self.lookup.plugins(&owner.id, host).into_iter();
            let copies = names.flat_map(|name| self.live_copies(name));
            return copies.filter(|&it| self.provides_for(edge.owner, it)).collect();
        }
        let is_named_after_host = |plugin: &PackageId| {
            plugin.name.as_str().contains(host.as_str())
                || host.scope().is_some() && host.scope() == plugin.name.scope()
        };
        let is_possible = |sibling: &NodeIndex| {
            self[edge].forced.is_some()
                || self.is_locked(edge.owner)
                    && self[*sibling].package().is_some_and(is_named_after_host)
        };
        owner.edges.iter().filter_map(|sibling| sibling.target).filter(is_possible).collect()
    }

    /// The peers of a release that is new to the project, where the lockfile does not list them.
    fn unrecorded_peers(&self, node: NodeIndex) -> impl Iterator<Item = &PackageName> {
        let is_new = !self.lookup.world.project.graph.nodes.contains_key(&self[node].id);
        let release =
            self[node].movable().filter(|_| is_new).and_then(|it| self.lookup.release(it));
        let requirements = release.into_iter().flat_map(|release| &release.requirements);
        requirements.filter(|it| it.kind.is_peer()).map(|it| &it.name)
    }

    fn conflict(&self, plugin: NodeIndex, peer: &PackageName, host: NodeIndex) -> Option<Conflict> {
        let (required_by, given) = self[plugin].package().zip(self[host].package())?;
        let spec = match self.peer_edges(plugin).find(|&edge| self[edge].name == *peer) {
            Some(edge) => self.declared(edge)?,
            None if self.records_peers => return None,
            None => {
                let release = self.lookup.release(required_by)?;
                let named = || release.requirements.iter().filter(|it| it.name == *peer);
                &named().next().filter(|_| named().all(|it| it.kind.is_peer()))?.spec
            }
        };
        let is_overridden = || {
            let mut rules = self.lookup.overrides_of(peer, spec);
            rules.any(|rule| self.spec_of(rule).admits(&given.version))
        };
        let range =
            spec.range().filter(|range| !range.admits(&given.version) && !is_overridden())?;
        let (required_by, peer) = (required_by.clone(), peer.clone());
        Some(Conflict { plugin, host, required_by, peer, range: range.clone() })
    }
}
