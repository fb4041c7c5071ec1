//! Finds the rewrites that remove an affected copy from the graph.
//!
//! A copy is evicted by freeing every edge that leads to it. Each edge is freed by one of a few
//! [`actions`]: it moves within its range, its range is changed, or its owner is evicted for a
//! release with a better range. The last action recurses through the ancestors.

mod actions;
mod companions;
mod history;
mod tradeoff;

use std::collections::{BTreeMap, BTreeSet};

use model::{FindingKey, Obstacle, PackageId, Version};
use npm_graph::NodeId;

use crate::fix::{Accepted, Rewrite};
use crate::lookup::ResolveError;
use crate::working_graph::{EdgeIndex, Mark, NodeIndex, WorkingGraph};

pub(crate) use history::{History, RetryMode};

/// The most ancestors between a copy and the one that is moved to free it.
const MAX_DEPTH: usize = 32;

/// The most invasive action that a search may use. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Relock,
    Bump,
    Override,
    Downgrade,
    BreakingBump,
    BreakingOverride,
}

/// The versions that may replace the copy being evicted.
struct Wanted<'a> {
    versions: BTreeSet<&'a Version>,
    /// Whether that copy is the one with the findings, and not an ancestor or a companion.
    is_flawed: bool,
}

type SearchResult = Result<(), SearchError>;

/// One backtracking search for rewrites that clear some findings of one release.
pub(crate) struct FixSearch<'s, 'a> {
    graph: &'s mut WorkingGraph<'a>,
    untouched: &'s WorkingGraph<'a>,
    history: &'s History<'s>,
    start: Mark,
    rewrites: Vec<Rewrite>,
    /// The flaws that a tradeoff may bring in.
    accepted: Accepted,
    /// The copies being evicted, innermost last.
    evicting: Vec<NodeIndex>,
    /// Edges whose owner could not be evicted, cached so that a shared ancestor is searched once.
    failed_evictions: BTreeMap<(EdgeIndex, Level), SearchError>,
    /// Whether a caller is already moving companions, and will handle any new peer conflict.
    is_moving_companions: bool,
    tried: usize,
    nodes_created_before: usize,
}

impl<'s, 'a> FixSearch<'s, 'a> {
    pub(crate) fn new(
        graph: &'s mut WorkingGraph<'a>,
        untouched: &'s WorkingGraph<'a>,
        history: &'s History<'s>,
    ) -> Self {
        Self {
            start: graph.mark(),
            nodes_created_before: graph.nodes_created,
            graph,
            untouched,
            history,
            rewrites: Vec::new(),
            accepted: Accepted::new(),
            evicting: Vec::new(),
            failed_evictions: BTreeMap::new(),
            is_moving_companions: false,
            tried: 0,
        }
    }

    /// Clears `findings`, which are all on one release. On failure the graph is unchanged.
    pub(crate) fn clear(
        mut self,
        findings: &[&FindingKey],
        level: Level,
    ) -> Result<Vec<Rewrite>, SearchError> {
        let Some(first) = findings.first() else { return Ok(Vec::new()) };
        let candidates = self.graph.lookup.candidates(&first.package.name)?;
        let safe = candidates.iter().filter(|candidate| {
            findings.iter().all(|finding| !candidate.flaws.contains(&finding.advisory))
        });
        let wanted = Wanted { versions: safe.map(|it| it.version).collect(), is_flawed: true };
        self.evict_affected(findings, &wanted, level)?;
        Ok(self.rewrites)
    }

    /// Moves `release` to the one that the user has chosen. On failure the graph is unchanged.
    pub(crate) fn follow_pin(
        mut self,
        release: &PackageId,
        level: Level,
    ) -> Result<Vec<Rewrite>, SearchError> {
        let (lookup, id) = (self.graph.lookup, NodeId::Registry(release.clone()));
        let (pinned, candidates) = (lookup.pins.of(release), lookup.candidates(&release.name)?);
        let chosen = candidates.iter().filter(|it| Some(it.id(&release.name)) == pinned);
        let wanted = Wanted { versions: chosen.map(|it| it.version).collect(), is_flawed: true };
        let copy = self.graph.find(&id).filter(|_| !wanted.versions.is_empty());
        self.evict(copy.ok_or(Obstacle::NoFix)?, &wanted, level)?;
        Ok(self.rewrites)
    }

    fn evict_affected(
        &mut self,
        findings: &[&FindingKey],
        wanted: &Wanted<'a>,
        level: Level,
    ) -> SearchResult {
        self.atomically(|search| {
            while let Some(copy) =
                findings.iter().find_map(|it| search.graph.affected_copies(it).next())
            {
                search.evict(copy, wanted, level)?;
            }
            Ok(())
        })
    }

    /// Whether `release` may leave its line. To choose its next version is to allow that.
    fn may_break(&self, release: &PackageId) -> bool {
        let lookup = self.graph.lookup;
        self.history.allows_every_major
            || lookup.limits.steering.majors.contains(&release.name)
            || lookup.pins.of(release).is_some()
    }

    /// Removes `copy`, and any successor of it that is not a wanted version.
    fn evict(&mut self, copy: NodeIndex, wanted: &Wanted<'a>, level: Level) -> SearchResult {
        if self.graph[copy].anchored {
            return Err(Obstacle::Extraneous.into());
        }
        if self.evicting.contains(&copy) {
            return Err(Obstacle::NoFix.into());
        }
        if self.evicting.len() >= MAX_DEPTH {
            return Err(Obstacle::SearchLimit.into());
        }
        self.atomically(|search| {
            let mark = search.graph.mark();
            let mut next = Some(copy);
            while let Some(unwanted) = next {
                search.evicting.push(unwanted);
                let freed = search.free_all(unwanted, wanted, level);
                search.evicting.pop();
                freed?;
                let graph = &*search.graph;
                next = graph.created_since(mark).find(|&successor| {
                    graph[successor].predecessors.contains_key(&copy)
                        && graph[successor]
                            .package()
                            .is_some_and(|it| !wanted.versions.contains(&it.version))
                });
            }
            Ok(())
        })
    }

    fn free_all(&mut self, copy: NodeIndex, wanted: &Wanted<'a>, level: Level) -> SearchResult {
        // `NeedsMajor` is reported only if every other edge can be freed, so such errors are
        // deferred.
        let mut deferred: BTreeMap<EdgeIndex, SearchError> = BTreeMap::new();
        loop {
            let dependents = self.graph[copy].dependents.iter().copied();
            // A peer edge moves with its provider, so skip it while any edge is deferred.
            let would_follow = |edge| {
                let is_violated = |it| self.graph.is_violated_peer(edge, &it);
                self.graph.is_peer(edge)
                    && (self.admits_wanted(edge, wanted)
                        || self.graph.constraint(edge).is_ok_and(is_violated))
            };
            let untried = dependents
                .filter(|edge| !deferred.contains_key(edge))
                .filter(|&edge| deferred.is_empty() || !would_follow(edge));
            let Some(edge) = untried.min_by_key(|&edge| self.graph.is_peer(edge)) else { break };
            match self.free(edge, wanted, level) {
                Ok(()) => {}
                Err(error) if error.needs_major() && level >= Level::Downgrade => {
                    deferred.insert(edge, error);
                }
                Err(SearchError::MissingData) => {
                    self.request_dependents(copy, wanted);
                    return Err(SearchError::MissingData);
                }
                Err(error) => return Err(error),
            }
        }
        deferred.retain(|edge, _| self.graph[copy].dependents.contains(edge));
        // The majors are predicted, not resolved. If the package has no newer safe release and they
        // differ, they may not remove it, so report `NoFix`.
        let has_no_newer = |it: &PackageId| wanted.newer_than(&it.version).next().is_none();
        let mut majors = deferred.values().map(SearchError::obstacle);
        let first = majors.next();
        if self.graph[copy].package().is_some_and(has_no_newer)
            && majors.any(|it| Some(it) != first)
        {
            return Err(Obstacle::NoFix.into());
        }
        deferred.into_values().min_by_key(SearchError::rank).map_or(Ok(()), Err)
    }

    /// Requests the packuments of all dependents that block `copy`, so that one round fetches them.
    fn request_dependents(&self, copy: NodeIndex, wanted: &Wanted<'a>) {
        for &edge in
            self.graph[copy].dependents.iter().filter(|&&it| !self.admits_wanted(it, wanted))
        {
            if let Some(dependent) = self.graph[edge.owner].package() {
                self.graph.lookup.packument(&dependent.name);
            }
        }
    }

    /// Whether the edge's range admits a wanted release above the one that it leads to.
    fn admits_wanted(&self, edge: EdgeIndex, wanted: &Wanted<'a>) -> bool {
        let current = self.graph[edge].target.and_then(|copy| self.graph[copy].package());
        current.zip(self.graph.constraint(edge).ok()).is_some_and(|(current, constraint)| {
            wanted.newer_than(&current.version).any(|version| constraint.admits(version))
        })
    }

    /// Applies `rewrite`, and moves its companions.
    fn apply(&mut self, rewrite: &Rewrite, level: Level) -> SearchResult {
        self.tried += 1;
        if self.tried + self.graph.nodes_created - self.nodes_created_before > self.history.max_work
        {
            return Err(Obstacle::SearchLimit.into());
        }
        self.history.permit(rewrite, &self.rewrites)?;
        self.atomically(|search| {
            let mark = search.graph.mark();
            search.graph.apply(rewrite)?;
            search.rewrites.push(rewrite.clone());
            search.check_still_cleared(mark)?;
            search.move_companions(mark, rewrite, level)
        })
    }

    /// Refuses a change that puts a flaw back where an earlier fix removed it.
    fn check_still_cleared(&self, mark: Mark) -> Result<(), ResolveError> {
        let graph = &*self.graph;
        for successor in graph.successors_since(mark) {
            let Some(package) = graph[successor].package() else { continue };
            let is_back =
                |advisory| graph.origins(successor).any(|it| self.history.is_cleared(it, advisory));
            if graph.lookup.flaws(package).iter().copied().any(is_back) {
                return Err(Obstacle::WouldAddFinding { package: package.clone() }.into());
            }
        }
        Ok(())
    }

    /// Runs `attempt`, and undoes its rewrites if it fails.
    fn atomically(&mut self, attempt: impl FnOnce(&mut Self) -> SearchResult) -> SearchResult {
        let (mark, applied) = (self.graph.mark(), self.rewrites.len());
        attempt(self).inspect_err(|_| {
            self.graph.roll_back(mark);
            self.rewrites.truncate(applied);
        })
    }
}

impl<'a> Wanted<'a> {
    /// Lowest first, and no prereleases.
    fn newer_than(&self, current: &Version) -> impl Iterator<Item = &'a Version> {
        self.versions.iter().copied().filter(move |it| *it > current && !it.is_prerelease())
    }
}

/// Why an edge could not be freed.
#[derive(Debug, Clone)]
pub(crate) enum SearchError {
    /// Data is missing. The search stops until it is fetched.
    MissingData,
    Blocked(Rank, Box<Obstacle>),
}

/// Orders obstacles by how close they are to a remedy. If every action fails, the highest is
/// reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    NoFix,
    Incidental,
    Unsuitable,
    Unmovable,
    /// Breaking moves are in the reverse of the order in which they would be tried.
    OverrideAncestor,
    OverrideCopy,
    BumpDirect,
    HeldByProject,
    TooNew,
    Refused,
}

impl SearchError {
    fn rank(&self) -> Rank {
        if let Self::Blocked(rank, _) = self { *rank } else { Rank::NoFix }
    }

    fn obstacle(&self) -> Option<&Obstacle> {
        if let Self::Blocked(_, obstacle) = self { Some(obstacle) } else { None }
    }

    fn needs_major(&self) -> bool {
        matches!(self.obstacle(), Some(Obstacle::NeedsMajor { .. }))
    }

    /// Keeps the error with the higher rank. Fails if `other` is missing data.
    fn keep_higher(&mut self, other: Self) -> Result<(), Self> {
        match other {
            Self::MissingData => return Err(other),
            Self::Blocked(rank, _) if rank > self.rank() => *self = other,
            Self::Blocked(..) => {}
        }
        Ok(())
    }
}

impl From<Obstacle> for SearchError {
    fn from(obstacle: Obstacle) -> Self {
        let rank = match obstacle {
            _ if obstacle.held_at().is_some() => Rank::HeldByProject,
            Obstacle::NoFix | Obstacle::OnlyOlder { .. } | Obstacle::OnlyPrerelease { .. } => {
                Rank::NoFix
            }
            Obstacle::Unpublished { .. } | Obstacle::Extraneous | Obstacle::SearchLimit => {
                Rank::Incidental
            }
            Obstacle::WouldAddFinding { .. } | Obstacle::NeedsNewerNode { .. } => Rank::Unsuitable,
            Obstacle::BlockedByPeer { .. }
            | Obstacle::Bundled { .. }
            | Obstacle::Unmovable { .. } => Rank::Unmovable,
            Obstacle::NeedsMajor { .. } => Rank::BumpDirect,
            Obstacle::BlockedByOverride { .. }
            | Obstacle::Patched
            | Obstacle::BlockedByPatch { .. } => Rank::HeldByProject,
            Obstacle::TooNew { .. } => Rank::TooNew,
            Obstacle::Refused { .. } | Obstacle::BrokeCheck { .. } => Rank::Refused,
        };
        Self::Blocked(rank, Box::new(obstacle))
    }
}

impl From<ResolveError> for SearchError {
    fn from(error: ResolveError) -> Self {
        error.into_obstacle().map_or(Self::MissingData, Self::from)
    }
}
