//! The actions that take one edge off a copy, least invasive first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use model::{Obstacle, PackageId, Strategy, Version};
use npm_graph::{NodeId, Release, Spec};

use super::{FixSearch, Level, Rank, SearchError, SearchResult, Wanted};
use crate::fix::{Force, Rewrite};
use crate::lookup::{Candidate, real_name, requirement};
use crate::ranges::line;
use crate::working_graph::{Constraint, EdgeIndex, NodeIndex};

/// An override is preferred to an ancestor's bump that adds and removes this many more releases
/// than the override does.
const MAX_BUMP_CHURN: usize = 20;
/// The most for a breaking bump in all. It is higher because a breaking override is riskier.
const MAX_BREAKING_BUMP_CHURN: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Action {
    /// A newer release that the edge's range admits.
    Relock,
    /// An older one, in the same line.
    Downgrade,
    /// A newer release in the same line, by changing the range.
    ForceInLine,
    /// A release of a later line, by changing the range.
    ForceMajor,
    /// Another release of the edge's owner.
    EvictOwner,
}

const DIRECT: &[(Action, Level)] = &[
    (Action::Relock, Level::Relock),
    (Action::ForceInLine, Level::Bump),
    (Action::ForceMajor, Level::BreakingBump),
];

const TRANSITIVE: &[(Action, Level)] = &[
    (Action::Relock, Level::Relock),
    (Action::EvictOwner, Level::Bump),
    (Action::ForceInLine, Level::Override),
    (Action::EvictOwner, Level::Override),
    (Action::Downgrade, Level::Downgrade),
    (Action::EvictOwner, Level::BreakingBump),
    (Action::ForceMajor, Level::BreakingOverride),
    (Action::EvictOwner, Level::BreakingOverride),
];

/// An edge that keeps an unwanted copy in the graph.
struct BlockingEdge<'t, 'a> {
    edge: EdgeIndex,
    constraint: Constraint<'a>,
    copy: NodeIndex,
    current: PackageId,
    wanted: &'t Wanted<'a>,
}

impl<'a> FixSearch<'_, 'a> {
    /// Makes `edge` lead to a wanted release, or removes its owner.
    pub(super) fn free(
        &mut self,
        edge: EdgeIndex,
        wanted: &Wanted<'a>,
        level: Level,
    ) -> SearchResult {
        let graph = &*self.graph;
        let Some((copy, current)) =
            graph[edge].target.and_then(|copy| Some((copy, graph[copy].package()?.clone())))
        else {
            return Err(Obstacle::NoFix.into());
        };
        let blocker =
            BlockingEdge { edge, constraint: graph.constraint(edge)?, copy, current, wanted };
        let actions = if graph[edge.owner].is_workspace() { DIRECT } else { TRANSITIVE };
        let mut error = SearchError::from(Obstacle::NoFix);
        for &(action, needs) in actions {
            let outcome = match action {
                Action::ForceMajor if !self.may_break(&blocker.current) => {
                    self.predict_major(&blocker)
                }
                _ if needs > level => continue,
                Action::EvictOwner => self.evict_owner(&blocker, needs),
                _ => self.move_copy(&blocker, action, level),
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(other) => error.keep_higher(other)?,
            }
        }
        Err(error)
    }

    fn move_copy(
        &mut self,
        blocker: &BlockingEdge<'_, 'a>,
        action: Action,
        level: Level,
    ) -> SearchResult {
        let mut error = SearchError::from(Obstacle::NoFix);
        for rewrite in self.rewrites_for(blocker, action, level)? {
            let taken = self.atomically(|search| {
                search.apply(&rewrite, level)?;
                // A peer edge may not have moved: it follows its provider, whatever its range
                // admits.
                let is_unmoved = search.graph[blocker.copy].dependents.contains(&blocker.edge);
                if is_unmoved { Err(Obstacle::NoFix.into()) } else { Ok(()) }
            });
            match taken {
                Ok(()) => return Ok(()),
                Err(other) => error.keep_higher(other)?,
            }
        }
        Err(error)
    }

    /// Reports the breaking move that would be tried first, without fetching its dependencies.
    fn predict_major(&self, blocker: &BlockingEdge<'_, 'a>) -> SearchResult {
        let lookup = self.graph.lookup;
        let candidates = lookup.candidates(&blocker.current.name)?;
        let mut error = SearchError::from(Obstacle::NoFix);
        for rewrite in self.rewrites_for(blocker, Action::ForceMajor, Level::BreakingOverride)? {
            let Some(candidate) = find(&candidates, &rewrite.to) else { continue };
            let (name, replaced) = (&blocker.current.name, Some(&blocker.current));
            let checked = lookup.check_flaws(name, candidate, replaced, &self.accepted);
            if let Err(obstacle) =
                checked.and_then(|()| lookup.check_engines(name, candidate, replaced))
            {
                error.keep_higher(obstacle.into())?;
                continue;
            }
            let rank = match rewrite.force {
                Force::Manifests => Rank::BumpDirect,
                _ if blocker.wanted.is_flawed => Rank::OverrideCopy,
                _ => Rank::OverrideAncestor,
            };
            let obstacle =
                Obstacle::NeedsMajor { package: blocker.current.clone(), to: rewrite.to };
            return Err(SearchError::Blocked(rank, Box::new(obstacle)));
        }
        Err(error)
    }

    /// The rewrites that carry out `action` on the edge, best first.
    fn rewrites_for(
        &self,
        blocker: &BlockingEdge<'_, 'a>,
        action: Action,
        level: Level,
    ) -> Result<Vec<Rewrite>, SearchError> {
        let graph = &*self.graph;
        let mut versions = self.versions_for(blocker, action, level);
        if let Some(pinned) =
            graph.lookup.pins.of(&blocker.current).filter(|_| !versions.is_empty())
        {
            if !blocker.wanted.versions.contains(&pinned.version) {
                return Err(self.obstacle_of_pin(&pinned).into());
            }
            versions.retain(|it| **it == pinned.version);
        }
        if versions.is_empty() {
            return Ok(Vec::new());
        }
        let force = self.force_for(blocker, action)?;
        let from = graph.versions_so_far(blocker.copy);
        let rewrite = |to: &Version| {
            let strategy = match (action, &force) {
                (Action::ForceMajor, _) => Strategy::Major,
                (_, Force::Parent(_)) => Strategy::Override,
                (_, Force::None) if blocker.wanted.is_flawed => Strategy::Relock,
                _ if to.is_compatible_with(&blocker.current.version) => Strategy::Bump,
                _ => Strategy::Major,
            };
            let (package, from, force) =
                (blocker.current.name.clone(), from.clone(), force.clone());
            Rewrite {
                package,
                from,
                to: to.clone(),
                force,
                strategy,
                accepts: self.accepted.clone(),
            }
        };
        let mut rewrites: Vec<Rewrite> = versions.into_iter().map(rewrite).collect();
        self.sort_best_first(&mut rewrites, blocker, action)?;
        Ok(rewrites)
    }

    /// Why a copy that may only become `pinned` cannot become a wanted release.
    fn obstacle_of_pin(&self, pinned: &PackageId) -> Obstacle {
        let is_held = self.graph.lookup.limits.steering.holds.contains(&pinned.name);
        if is_held || self.graph.lookup.release(pinned).is_some() {
            Obstacle::held(pinned)
        } else {
            Obstacle::Unpublished { package: pinned.name.clone() }
        }
    }

    /// Sorts `rewrites`, which come lowest first.
    fn sort_best_first(
        &self,
        rewrites: &mut [Rewrite],
        blocker: &BlockingEdge<'_, 'a>,
        action: Action,
    ) -> SearchResult {
        let graph = &*self.graph;
        let candidates = graph.lookup.candidates(&blocker.current.name)?;
        let mut requests: BTreeMap<String, (Spec, usize)> = BTreeMap::new();
        for spec in graph
            .constraints_on(blocker.copy)?
            .into_iter()
            .filter_map(|(_, constraint)| constraint.spec)
        {
            requests.entry(spec.to_string()).or_insert((spec, 0)).1 += 1;
        }
        let is_direct = graph[blocker.edge.owner].is_workspace();
        let limits = &graph.lookup.limits;
        let (current, in_production) = (&blocker.current, graph[blocker.copy].in_production);
        rewrites.sort_by_cached_key(|rewrite| {
            let Rewrite { package, to, .. } = rewrite;
            let served =
                requests.values().filter(|(spec, _)| spec.admits(to)).map(|(_, edges)| edges);
            let has_failed = self.history.prefers_newest(rewrite);
            let id = NodeId::Registry(PackageId { name: package.clone(), version: to.clone() });
            let drawbacks = find(&candidates, to).map(|candidate| {
                let mut drawbacks = graph.lookup.drawbacks(candidate, Some(current), in_production);
                drawbacks
                    .short_lived
                    .take_if(|_| limits.keeps_lowest_major && rewrite.is_breaking());
                drawbacks
            });
            let has_stood = drawbacks.as_ref().is_some_and(|it| it.short_lived.is_none());
            let is_shared = !is_direct && !has_failed && has_stood && graph.find(&id).is_some();
            let newest = (has_failed || action == Action::Downgrade).then(|| Reverse(to.clone()));
            (line(to), Reverse(served.sum::<usize>()), !is_shared, drawbacks, newest)
        });
        Ok(())
    }

    /// The wanted versions that `action` can move the edge to, lowest first.
    fn versions_for(
        &self,
        blocker: &BlockingEdge<'_, 'a>,
        action: Action,
        level: Level,
    ) -> Vec<&'a Version> {
        let BlockingEdge { constraint, current, wanted, .. } = blocker;
        let is_in_line = |version: &Version| version.is_compatible_with(&current.version);
        // The user's choice may be older, or a prerelease.
        let pinned = self.graph.lookup.pins.of(current).filter(|it| it != current);
        let chosen = pinned.and_then(|it| wanted.versions.get(&it.version).copied());
        let others = wanted.newer_than(&current.version).filter(|_| chosen.is_none());
        let newer = chosen.into_iter().chain(others);
        // A bundled copy cannot be relocked, whatever the range admits.
        let admits = |version: &Version| {
            self.graph[blocker.copy].movable().is_some() && constraint.admits(version)
        };
        match action {
            Action::Relock => {
                let may_leave_line =
                    wanted.is_flawed || level >= Level::BreakingBump && self.may_break(current);
                newer.filter(|it| admits(it) && (may_leave_line || is_in_line(it))).collect()
            }
            Action::ForceInLine => newer.filter(|it| !admits(it) && is_in_line(it)).collect(),
            Action::ForceMajor => {
                let is_relock = |it: &Version| admits(it) && wanted.is_flawed;
                newer.filter(|it| !is_in_line(it) && !is_relock(it)).collect()
            }
            Action::Downgrade if wanted.is_flawed && !self.is_direct(blocker.copy) => {
                let older = wanted.versions.iter().copied().filter(|it| **it < current.version);
                older.filter(|it| admits(it) && is_in_line(it) && !it.is_prerelease()).collect()
            }
            Action::Downgrade | Action::EvictOwner => Vec::new(),
        }
    }

    fn is_direct(&self, copy: NodeIndex) -> bool {
        self.graph[copy].dependents.iter().any(|edge| self.graph[edge.owner].is_workspace())
    }

    /// How `action` changes the edge's range, or the obstacle that prevents it.
    fn force_for(&self, blocker: &BlockingEdge<'_, 'a>, action: Action) -> Result<Force, Obstacle> {
        let (copy, owner) = (&self.graph[blocker.copy], &self.graph[blocker.edge.owner]);
        let edge = &self.graph[blocker.edge];
        let range = blocker.constraint.spec.as_ref().and_then(Spec::range).cloned();
        if let NodeId::Bundled { inside, .. } = &copy.id {
            return Err(Obstacle::Bundled { inside: PackageId::clone(inside) });
        }
        match (copy.patched, blocker.wanted.is_flawed) {
            (true, true) => return Err(Obstacle::Patched),
            (true, false) => {
                return Err(Obstacle::BlockedByPatch { package: blocker.current.clone() });
            }
            (false, _) if matches!(action, Action::Relock | Action::Downgrade) => {
                return Ok(Force::None);
            }
            (false, _) => {}
        }
        if let Some(rule) = blocker.constraint.overridden_by {
            return Err(Obstacle::BlockedByOverride { selector: rule.selector.clone() });
        }
        match (&owner.id, range, edge.kind.is_peer()) {
            (NodeId::Workspace(_), Some(_), false) => Ok(Force::Manifests),
            // An override of an alias would name another package.
            (NodeId::Registry(parent), _, false) if edge.name == blocker.current.name => {
                if self.graph.lookup.limits.forbids_overrides {
                    let detail = "it takes an override, which needs npm 8.3, and the project names \
                                  an older npm or Node";
                    return Err(Obstacle::Refused { detail: detail.to_owned() });
                }
                Ok(Force::Parent(parent.name.clone()))
            }
            (NodeId::Registry(plugin), Some(range), true) => Err(Obstacle::BlockedByPeer {
                required_by: plugin.clone(),
                peer: edge.name.clone(),
                range,
            }),
            (dependent, ..) => Err(Obstacle::Unmovable {
                dependent: dependent.to_string(),
                request: match &blocker.constraint.spec {
                    Some(spec) => format!("{}@{spec}", edge.name),
                    None => edge.name.to_string(),
                },
            }),
        }
    }

    /// Replaces the edge's owner with a release that no longer needs the copy.
    fn evict_owner(&mut self, blocker: &BlockingEdge<'_, 'a>, level: Level) -> SearchResult {
        if let Some(error) = self.failed_evictions.get(&(blocker.edge, level)) {
            return Err(error.clone());
        }
        let wanted = Wanted { versions: self.owners_that_free(blocker)?, is_flawed: false };
        // The next level tries the same ancestor again, with no limit.
        let limit = match level {
            _ if !blocker.wanted.is_flawed || wanted.versions.is_empty() => usize::MAX,
            Level::Bump => MAX_BUMP_CHURN + self.churn_of_override(blocker)?,
            Level::BreakingBump => MAX_BREAKING_BUMP_CHURN,
            _ => usize::MAX,
        };
        let outcome = self.atomically(|search| {
            let mark = search.graph.mark();
            search.evict(blocker.edge.owner, &wanted, level)?;
            if search.graph.churn_since(mark) > limit {
                Err(Obstacle::NoFix.into())
            } else {
                Ok(())
            }
        });
        // Do not cache a node that this search created: a rollback can reuse its index.
        if let (Err(error), false) = (&outcome, self.start.precedes(blocker.edge.owner)) {
            self.failed_evictions.insert((blocker.edge, level), error.clone());
        }
        outcome
    }

    /// How many releases an override of the edge would add and remove, if one is possible.
    fn churn_of_override(&mut self, blocker: &BlockingEdge<'_, 'a>) -> Result<usize, SearchError> {
        let (mark, taken) = (self.graph.mark(), self.rewrites.len());
        if let Err(SearchError::MissingData) =
            self.move_copy(blocker, Action::ForceInLine, Level::Override)
        {
            return Err(SearchError::MissingData);
        }
        let churn = self.graph.churn_since(mark);
        self.graph.roll_back(mark);
        self.rewrites.truncate(taken);
        Ok(churn)
    }

    /// The releases of the edge's owner that drop the dependency, or whose range admits a wanted
    /// version and either excludes the current one or admits one that the edge's range does not.
    fn owners_that_free(
        &self,
        blocker: &BlockingEdge<'_, 'a>,
    ) -> Result<BTreeSet<&'a Version>, SearchError> {
        let graph = &*self.graph;
        let (edge, owner) = (&graph[blocker.edge], &graph[blocker.edge.owner]);
        let Some(package) = owner.package() else { return Ok(BTreeSet::new()) };
        let candidates = graph.lookup.candidates(&package.name)?;
        // A dependency that the manager added will be added to every release.
        let locked = find(&candidates, &package.version);
        if locked.is_some_and(|it| requirement(it.release, &edge.name, edge.kind).is_none()) {
            return Ok(BTreeSet::new());
        }
        let published = graph.lookup.candidates(&blocker.current.name)?;
        let is_bundled = graph[blocker.copy].movable().is_none();
        let current = &blocker.current.version;
        let wanted = || blocker.wanted.versions.iter().copied().filter(|it| !it.is_prerelease());
        let is_eligible = |it: &&Version| *it > current || it.is_compatible_with(current);
        let untried =
            wanted().filter(is_eligible).filter(|it| is_bundled || !blocker.constraint.admits(it));
        let untried: Vec<_> = untried.collect();
        let mut verdicts: BTreeMap<(&str, bool), bool> = BTreeMap::new();
        let mut frees = |candidate: &Candidate<'a>| {
            let release: &'a Release = candidate.release;
            let Some(asked) = requirement(release, &edge.name, edge.kind) else { return true };
            let overridden_by = graph.override_for(
                &candidate.id(&package.name),
                &edge.name,
                &asked.spec,
                Some(blocker.edge),
            );
            let spec = overridden_by.map_or(&asked.spec, |rule| graph.locked_spec(rule));
            let Some(range) = spec.range() else { return false };
            let is_in_tarball = asked.bundled || owner.movable().is_none();
            *real_name(&edge.name, spec) != blocker.current.name
                || *verdicts.entry((range.as_str(), is_in_tarball)).or_insert_with(|| {
                    if is_in_tarball {
                        // A tarball may bundle any release in range, so the lowest must be a wanted
                        // one.
                        let lowest = published.iter().find(|it| range.admits(it.version));
                        lowest.is_some_and(|lowest| wanted().any(|it| it == lowest.version))
                    } else if range.admits(current) {
                        untried.iter().any(|version| range.admits(version))
                    } else {
                        wanted().any(|version| range.admits(version))
                    }
                })
        };

        Ok(candidates.iter().filter(|it| frees(it)).map(|it| it.version).collect())
    }
}

fn find<'c, 'a>(candidates: &'c [Candidate<'a>], version: &Version) -> Option<&'c Candidate<'a>> {
    candidates.get(candidates.binary_search_by_key(&version, |it| it.version).ok()?)
}
