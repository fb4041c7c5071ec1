//! Packages that must move together: peers, and families that are released in lockstep.

use model::{Obstacle, PackageId};
use npm_graph::Spec;

use super::{FixSearch, Level, SearchError, SearchResult, Wanted};
use crate::fix::Rewrite;
use crate::lookup::requirement;
use crate::ranges::pins;
use crate::working_graph::{Conflict, EdgeIndex, Mark, NodeIndex};

impl<'a> FixSearch<'_, 'a> {
    /// Moves what must follow `rewrite`, which was applied at `mark`.
    pub(super) fn move_companions(
        &mut self,
        mark: Mark,
        rewrite: &Rewrite,
        level: Level,
    ) -> SearchResult {
        if std::mem::replace(&mut self.is_moving_companions, true) {
            return Ok(());
        }
        // A companion's ancestors may include a copy that is being evicted, which is not a cycle.
        let evicting = std::mem::take(&mut self.evicting);
        let outcome =
            self.resolve_peer_conflicts(mark, level).and_then(|()| self.move_family(mark, rewrite));
        (self.evicting, self.is_moving_companions) = (evicting, false);
        outcome
    }

    fn resolve_peer_conflicts(&mut self, mark: Mark, level: Level) -> SearchResult {
        while let Some(conflict) = self.graph.new_conflict(mark, self.untouched) {
            let mut error = SearchError::from(Obstacle::from(conflict.clone()));
            if level == Level::Relock {
                return Err(error);
            }
            let Err(of_host) = self.move_host(&conflict, level) else { continue };
            error.keep_higher(of_host)?;
            let Err(of_plugin) = self.move_plugin(&conflict, level) else { continue };
            error.keep_higher(of_plugin)?;
            return Err(error);
        }
        Ok(())
    }

    /// Moves the host to a newer release that the plugin accepts.
    fn move_host(&mut self, conflict: &Conflict, level: Level) -> SearchResult {
        let graph = &*self.graph;
        let candidates = graph.lookup.candidates(&self.package(conflict.host)?.name)?;
        let accepted =
            candidates.iter().map(|it| it.version).filter(|it| conflict.range.admits(it));
        let wanted = Wanted { versions: accepted.collect(), is_flawed: false };
        let edge = self.edge_to(conflict.host, |edge| {
            let is_provider =
                graph.provides_for(edge.owner, conflict.plugin) || graph[edge.owner].is_workspace();
            (graph.is_peer(edge) || !is_provider, !is_provider, edge.owner != conflict.plugin)
        })?;
        self.move_companion(edge, &wanted, level)
    }

    /// Moves the plugin to a release that accepts the peer it is given.
    fn move_plugin(&mut self, conflict: &Conflict, level: Level) -> SearchResult {
        let graph = &*self.graph;
        let given = &self.package(conflict.host)?.version;
        let candidates = graph.lookup.candidates(&conflict.required_by.name)?;
        let accepting = candidates.iter().filter(|candidate| {
            requirement(candidate.release, &conflict.peer, npm_graph::EdgeKind::Peer)
                .is_none_or(|asked| !asked.kind.is_peer() || asked.spec.admits(given))
        });
        let wanted =
            Wanted { versions: accepting.map(|it| it.version).collect(), is_flawed: false };
        let edge = self.edge_to(conflict.plugin, |edge| {
            (graph.is_peer(edge), !graph.provides_for(edge.owner, conflict.host))
        })?;
        self.move_companion(edge, &wanted, level)
    }

    /// Frees `edge`. Fails without trying the ancestors if no newer release is wanted.
    fn move_companion(
        &mut self,
        edge: EdgeIndex,
        wanted: &Wanted<'a>,
        level: Level,
    ) -> SearchResult {
        let current = self.package(self.graph[edge].target.ok_or(Obstacle::NoFix)?)?;
        wanted.newer_than(&current.version).next().ok_or(Obstacle::NoFix)?;
        self.free(edge, wanted, level)
    }

    /// If the rewrite moved only part of a family, whose members pin each other at one shared
    /// version, moves the other members too. Two versions of a family seldom work together.
    fn move_family(&mut self, mark: Mark, rewrite: &Rewrite) -> SearchResult {
        let graph = &*self.graph;
        let is_pinned = |node: NodeIndex| {
            let Some(member) = graph[node].movable() else { return false };
            graph[node].dependents.iter().any(|&edge| {
                let range = graph.declared(edge).and_then(Spec::range);
                graph[edge.owner].package().is_some_and(|it| it.version == member.version)
                    && range.is_some_and(|range| pins(range, &member.version))
            })
        };
        let is_at = |node: NodeIndex, is_version: &dyn Fn(&PackageId) -> bool| {
            graph[node].alive && graph[node].movable().is_some_and(is_version)
        };
        let moved =
            graph.created_since(mark).filter(|&it| is_at(it, &|it| it.version == rewrite.to));
        let behind: Vec<NodeIndex> = moved
            .filter(|&member| is_pinned(member))
            .flat_map(|member| graph[member].predecessors.keys().copied())
            .filter(|&old| is_at(old, &|it| rewrite.from.contains(&it.version)))
            .collect();
        let level = if rewrite.is_breaking() { Level::BreakingBump } else { Level::Bump };
        for old in behind {
            let candidates = self.graph.lookup.candidates(&self.package(old)?.name)?;
            let same = candidates.iter().map(|it| it.version).filter(|it| **it == rewrite.to);
            let wanted = Wanted { versions: same.collect(), is_flawed: false };
            let outcome = self.atomically(|search| {
                let mark = search.graph.mark();
                search.evict(old, &wanted, level)?;
                search.resolve_peer_conflicts(mark, level)
            });
            // A family that stays split is not an error: the gates decide whether it works.
            if let Err(SearchError::MissingData) = outcome {
                return outcome;
            }
        }
        Ok(())
    }

    fn package(&self, node: NodeIndex) -> Result<&PackageId, Obstacle> {
        self.graph[node].package().ok_or(Obstacle::NoFix)
    }

    /// The edge to `node` that ranks lowest.
    fn edge_to<K: Ord>(
        &self,
        node: NodeIndex,
        rank: impl Fn(EdgeIndex) -> K,
    ) -> Result<EdgeIndex, Obstacle> {
        self.graph[node]
            .dependents
            .iter()
            .copied()
            .min_by_key(|&edge| rank(edge))
            .ok_or(Obstacle::NoFix)
    }
}
