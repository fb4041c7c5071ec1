//! Plans a fix for each targeted finding, one strategy at a time.

use std::collections::{BTreeMap, BTreeSet};

use model::{FindingKey, Obstacle, PackageId, PackageName};

use crate::fix::{Fix, Plan, Rewrite, RuledOut};
use crate::lookup::Lookup;
use crate::search::{FixSearch, History, Level, RetryMode, SearchError};
use crate::working_graph::{Mark, WorkingGraph};
use crate::{Limits, Missing, World};

/// Plans the smallest change that clears `targets` and adds no finding.
///
/// Each strategy is tried on every target before the next one, and each fix builds on those before
/// it. So a breaking fix clears only what the others leave, and dropping it loses none of theirs.
pub fn plan(
    world: World<'_>,
    targets: &BTreeSet<FindingKey>,
    ruled_out: &RuledOut,
) -> Result<Plan, Missing> {
    plan_within(world, targets, ruled_out, &Limits::default())
}

/// Like [`plan`], and within `limits`.
pub fn plan_within(
    world: World<'_>,
    targets: &BTreeSet<FindingKey>,
    ruled_out: &RuledOut,
    limits: &Limits,
) -> Result<Plan, Missing> {
    let lookup = Lookup::new(world).within(limits);
    let mut planner = Planner::new(&lookup, targets, ruled_out);
    let is_first_attempt = ruled_out.refused.is_empty() && ruled_out.failed.is_empty();
    let retry_modes = [RetryMode::Avoid, RetryMode::Vary, RetryMode::Repeat];
    let levels = [Level::Relock, Level::Bump, Level::Override, Level::Downgrade];
    let breaking = world.policy.allow_major.then_some(Level::BreakingOverride);
    for retry_mode in
        retry_modes.into_iter().take(if is_first_attempt { 1 } else { retry_modes.len() })
    {
        planner.history.retry_mode = retry_mode;
        for level in levels.into_iter().chain(breaking) {
            while planner.pass(level) {}
        }
    }
    let left = targets.iter().filter(|target| !planner.is_cleared(target));
    let left = left.map(|target| (target.clone(), planner.obstacle(target))).collect();
    lookup.finish(Plan { fixes: planner.history.fixes, left })
}

struct Planner<'a> {
    /// The project after the fixes planned so far.
    graph: WorkingGraph<'a>,
    /// The project before any fix.
    untouched: WorkingGraph<'a>,
    /// A copy of `untouched` on which each fix is tried alone.
    scratch: WorkingGraph<'a>,
    history: History<'a>,
    /// The targets on each package.
    targets: BTreeMap<&'a PackageName, Vec<&'a FindingKey>>,
    /// The releases to work on, nearest to the project first, since moving one may free the rest.
    worklist: Vec<&'a PackageId>,
    /// For each package, the fixes that removed an edge to one of its copies.
    touched_by: BTreeMap<PackageName, BTreeSet<usize>>,
    obstacles: BTreeMap<FindingKey, Obstacle>,
}

impl<'a> Planner<'a> {
    fn new(
        lookup: &'a Lookup<'a>,
        keys: &'a BTreeSet<FindingKey>,
        ruled_out: &'a RuledOut,
    ) -> Self {
        let load = || WorkingGraph::new(lookup, &lookup.world.project.graph);
        let graph = load();
        let mut targets: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for key in keys {
            lookup.advisories(&key.package.name);
            targets.entry(&key.package.name).or_default().push(key);
        }
        let mut worklist: Vec<_> = keys.iter().map(|key| &key.package).collect();
        worklist.dedup();
        worklist.sort_by_cached_key(|package| {
            // Packages that a failed fix moved go last, so that the findings it cleared as a side
            // effect get fixes of their own.
            let mut failed = ruled_out.failed.iter().flat_map(|fix| &fix.rewrites);
            let has_failed = failed.any(|rewrite| rewrite.package == package.name);
            let mut copies = graph.copies(&package.name);
            (has_failed, copies.find(|&copy| graph[copy].package() == Some(package)))
        });
        Self {
            graph,
            untouched: load(),
            scratch: load(),
            history: History::new(ruled_out),
            targets,
            worklist,
            touched_by: BTreeMap::new(),
            obstacles: BTreeMap::new(),
        }
    }

    fn is_cleared(&self, finding: &FindingKey) -> bool {
        self.history.is_cleared(&finding.package, &finding.advisory)
    }

    fn is_target(&self, finding: &FindingKey) -> bool {
        self.targets.get(&finding.package.name).is_some_and(|targets| targets.contains(&finding))
    }

    /// Tries each release once, and returns whether that added a fix.
    fn pass(&mut self, level: Level) -> bool {
        let planned = self.history.fixes.len();
        let mut worklist = std::mem::take(&mut self.worklist);
        if level >= Level::BreakingBump {
            // Removing a package can take many majors. Plan those last, so that no other fix
            // depends on them.
            worklist.sort_by_cached_key(|package| self.must_be_dropped(package));
        }
        for package in worklist {
            // Skip the later levels for a release with missing data: they may fetch more than it
            // needs.
            if !matches!(self.work_on(package, level), Err(SearchError::MissingData)) {
                self.worklist.push(package);
            }
        }
        self.history.fixes.len() > planned
    }

    /// Whether an uncleared target on the release also affects every newer release.
    fn must_be_dropped(&self, package: &PackageId) -> bool {
        let targets = self.targets.get(&package.name).into_iter().flatten();
        targets.filter(|key| key.package == *package && !self.is_cleared(key)).any(|key| {
            self.graph.lookup.candidates(&package.name).is_ok_and(|candidates| {
                let mut newer = candidates.iter().filter(|it| *it.version > package.version);
                newer.all(|it| it.flaws.contains(&key.advisory))
            })
        })
    }

    /// Clears as many of the release's findings as it can, if a target is among them.
    fn work_on(&mut self, package: &PackageId, level: Level) -> Result<(), SearchError> {
        let flaws = self.graph.lookup.flaws(package).into_iter();
        let mut open: Vec<_> = flaws
            .map(|advisory| FindingKey { package: package.clone(), advisory: advisory.clone() })
            .filter(|key| !self.is_cleared(key) && self.graph.affected_copies(key).next().is_some())
            .collect();
        open.sort_by_key(|key| !self.is_target(key));
        if !open.first().is_some_and(|key| self.is_target(key)) {
            return Ok(());
        }
        let (mark, all) = (self.graph.mark(), Vec::from_iter(&open));
        let mut rewrites = self.search(&all, level)?;
        if rewrites.is_none() && all.len() > 1 {
            let most = self.most_clearable(&all, level)?;
            rewrites = if most.is_empty() { None } else { self.search(&most, level)? };
        }
        if let Some(rewrites) = rewrites {
            self.commit(mark, rewrites);
        }
        Ok(())
    }

    /// Those of `findings` that can be cleared together, or none if no target can be.
    fn most_clearable<'k>(
        &mut self,
        findings: &[&'k FindingKey],
        level: Level,
    ) -> Result<Vec<&'k FindingKey>, SearchError> {
        let mut goal = Vec::new();
        for &key in findings {
            if goal.is_empty() && !self.is_target(key) {
                break;
            }
            goal.push(key);
            let mark = self.graph.mark();
            if self.search(&goal, level)?.is_none() {
                goal.pop();
            }
            self.graph.roll_back(mark);
        }
        Ok(goal)
    }

    /// Applies rewrites that clear `goal`, if there are any. If a goal of one finding fails,
    /// records the obstacle.
    fn search(
        &mut self,
        goal: &[&FindingKey],
        level: Level,
    ) -> Result<Option<Vec<Rewrite>>, SearchError> {
        match FixSearch::new(&mut self.graph, &self.untouched, &self.history).clear(goal, level) {
            Ok(rewrites) => Ok(Some(rewrites)),
            Err(SearchError::MissingData) => Err(SearchError::MissingData),
            Err(SearchError::Blocked(_, obstacle)) => {
                if let [only] = goal {
                    self.obstacles.insert(FindingKey::clone(only), *obstacle);
                }
                Ok(None)
            }
        }
    }

    /// Makes a fix of the rewrites that were applied since `mark`.
    fn commit(&mut self, mark: Mark, rewrites: Vec<Rewrite>) {
        let graph = &self.graph;
        let detached = graph.detached_since(mark).into_iter();
        let touched: BTreeSet<_> =
            detached.filter_map(|it| Some(graph[it].package()?.name.clone())).collect();
        let concerned = touched.iter().filter_map(|name| self.targets.get(name)).flatten().copied();
        let is_new = |key: &&FindingKey| {
            !self.is_cleared(key)
                && self.untouched.affected_copies(key).next().is_some()
                && graph.affected_copies(key).next().is_none()
        };
        let cleared: Vec<&'a FindingKey> = concerned.filter(is_new).collect();
        let moves = graph.moves_since(mark, &rewrites.iter().collect::<Vec<_>>());
        let clears = cleared.iter().copied().cloned().collect();
        let mut fix = Fix { clears, moves, prerequisites: Vec::new(), rewrites };
        self.make_standalone(&mut fix);
        for name in touched {
            self.touched_by.entry(name).or_default().insert(self.history.fixes.len());
        }
        for key in cleared {
            self.history.note_cleared(key);
        }
        self.history.fixes.push(fix);
    }

    /// Finds the fewest earlier fixes that `fix` needs on the untouched project, and stores their
    /// rewrites as its prerequisites.
    fn make_standalone(&mut self, fix: &mut Fix) {
        let names = fix.rewrites.iter().map(|rewrite| &rewrite.package);
        let names = names.chain(fix.clears.iter().map(|key| &key.package.name));
        let related = names.filter_map(|name| self.touched_by.get(name)).flatten();
        let related = Vec::from_iter(related.copied().collect::<BTreeSet<_>>());
        let everything = (0..self.history.fixes.len()).collect();
        let tries = [Vec::new(), related, everything];
        let Some(mut earlier) =
            tries.into_iter().find(|earlier| self.try_prerequisites(fix, earlier))
        else {
            return;
        };
        // Few are needed, so try dropping large chunks first.
        let mut chunk = earlier.len().next_power_of_two() / 2;
        while chunk > 0 {
            let mut end = earlier.len();
            while end > 0 {
                let start = end.saturating_sub(chunk);
                let rest = [&earlier[..start], &earlier[end..]].concat();
                if self.try_prerequisites(fix, &rest) {
                    earlier = rest;
                }
                end = start;
            }
            chunk /= 2;
        }
    }

    /// If `fix` clears its targets after only the fixes in `earlier`, makes those its
    /// prerequisites.
    fn try_prerequisites(&mut self, fix: &mut Fix, earlier: &[usize]) -> bool {
        let needed = earlier.iter().flat_map(|&index| &self.history.fixes[index].rewrites);
        let rewrites: Vec<&Rewrite> = needed.clone().chain(&fix.rewrites).collect();
        let mark = self.scratch.mark();
        let works = self.scratch.replay(&rewrites, &self.untouched)
            && fix.clears.iter().all(|key| self.scratch.affected_copies(key).next().is_none());
        if works {
            fix.moves = self.scratch.moves_since(mark, &rewrites);
            fix.prerequisites = needed.cloned().collect();
        }
        self.scratch.roll_back(mark);
        works
    }

    /// The obstacle of the finding's last search. `NoFix` is replaced by a more exact one if
    /// possible.
    fn obstacle(&self, finding: &FindingKey) -> Obstacle {
        let found = self.obstacles.get(finding).filter(|it| **it != Obstacle::NoFix);
        found.cloned().or_else(|| self.refine_no_fix(finding)).unwrap_or(Obstacle::NoFix)
    }

    fn refine_no_fix(&self, finding: &FindingKey) -> Option<Obstacle> {
        let PackageId { name, version } =
            self.graph[self.graph.affected_copies(finding).next()?].package()?;
        let candidates = self.graph.lookup.candidates(name).ok()?;
        if candidates.is_empty() {
            return Some(Obstacle::Unpublished { package: name.clone() });
        }
        let safe = || candidates.iter().filter(|it| !it.flaws.contains(&finding.advisory));
        let prerelease = safe().find(|it| it.version > version && it.version.is_prerelease());
        let older = safe().rfind(|it| {
            it.version < version && it.version.is_compatible_with(version) && it.flaws.is_empty()
        });
        let prerelease = prerelease.map(|it| Obstacle::OnlyPrerelease { release: it.id(name) });
        prerelease.or(older.map(|it| Obstacle::OnlyOlder { release: it.id(name) }))
    }
}
