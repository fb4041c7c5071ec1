//! Plans a fix for each targeted finding, one strategy at a time.

use std::collections::{BTreeMap, BTreeSet};

use model::{FindingKey, Obstacle, PackageId, PackageName, Steering};

use crate::fix::{Fix, Plan, Rewrite, RuledOut};
use crate::lookup::Lookup;
use crate::search::{FixSearch, History, Level, RetryMode, SearchError};
use crate::working_graph::{Mark, WorkingGraph};
use crate::{Limits, Missing, World};

/// Majors that only drop a package with no fix are left to a person if they add and remove more
/// releases than this.
const MAX_DROP_CHURN: usize = 100;

/// The passes of a plan, least invasive first.
pub(crate) const PASSES: [Pass; 7] = [
    Pass::Clean(Level::Relock),
    Pass::Clean(Level::Bump),
    Pass::Clean(Level::Override),
    Pass::Clean(Level::Downgrade),
    Pass::Trade(Level::Override),
    Pass::Clean(Level::BreakingOverride),
    Pass::Trade(Level::BreakingOverride),
];

/// One strategy, to be tried on every target.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Pass {
    /// Fixes that gain no finding.
    Clean(Level),
    /// Fixes that gain lesser findings.
    Trade(Level),
}

impl Pass {
    fn level(self) -> Level {
        let (Self::Clean(level) | Self::Trade(level)) = self;
        level
    }
}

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
    planner.follow_pins();
    let is_first_attempt = ruled_out.refused.is_empty() && ruled_out.failed.is_empty();
    let retry_modes = [RetryMode::Avoid, RetryMode::Vary, RetryMode::Repeat];
    let Steering { majors, to, .. } = &limits.steering;
    let may_break = world.policy.allow_major || !majors.is_empty() || !to.is_empty();
    let is_allowed = |pass: &Pass| {
        (may_break || pass.level() < Level::BreakingBump)
            && (limits.allows_tradeoffs || matches!(pass, Pass::Clean(_)))
    };
    for retry_mode in
        retry_modes.into_iter().take(if is_first_attempt { 1 } else { retry_modes.len() })
    {
        planner.history.retry_mode = retry_mode;
        for pass in PASSES.into_iter().filter(is_allowed) {
            while planner.pass(pass) {}
        }
    }
    let left = targets.iter().filter(|target| !planner.is_cleared(target));
    let left = left.map(|target| (target.clone(), planner.obstacle(target))).collect();
    lookup.finish(Plan { fixes: planner.history.fixes, left })
}

pub(crate) struct Planner<'a> {
    /// The project after the fixes planned so far.
    pub(crate) graph: WorkingGraph<'a>,
    /// The project before any fix.
    pub(crate) untouched: WorkingGraph<'a>,
    /// A copy of `untouched` on which each fix is tried alone.
    scratch: WorkingGraph<'a>,
    pub(crate) history: History<'a>,
    /// Whether majors may drop a package at any cost.
    pub(crate) drops_at_any_cost: bool,
    /// The targets on each package.
    targets: BTreeMap<&'a PackageName, BTreeSet<&'a FindingKey>>,
    /// The releases to work on, nearest to the project first, since moving one may free the rest.
    pub(crate) worklist: Vec<&'a PackageId>,
    /// For each package, the fixes that removed an edge to one of its copies.
    touched_by: BTreeMap<PackageName, BTreeSet<usize>>,
    /// What stopped the last search for each finding.
    pub(crate) obstacles: BTreeMap<FindingKey, Obstacle>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        lookup: &'a Lookup<'a>,
        keys: &'a BTreeSet<FindingKey>,
        ruled_out: &'a RuledOut,
    ) -> Self {
        let load = || WorkingGraph::new(lookup, &lookup.world.project.graph);
        let graph = load();
        let mut targets: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for key in keys {
            lookup.advisories(&key.package.name);
            targets.entry(&key.package.name).or_default().insert(key);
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
            history: History::new(ruled_out, lookup.world.policy.allow_major),
            drops_at_any_cost: false,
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
        self.targets.get(&finding.package.name).is_some_and(|targets| targets.contains(finding))
    }

    /// Moves each package that the user has chosen a release for, whatever that clears.
    fn follow_pins(&mut self) {
        let lookup = self.graph.lookup;
        for release in lookup.pins.moving() {
            let mark = self.graph.mark();
            let mut levels = PASSES.into_iter().map(Pass::level);
            let rewrites =
                levels.find_map(|level| match self.new_search().follow_pin(release, level) {
                    Err(SearchError::Blocked(..)) => None,
                    other => Some(other),
                });
            if let Some(Ok(rewrites)) = rewrites {
                self.commit(mark, rewrites);
            }
        }
    }

    fn new_search(&mut self) -> FixSearch<'_, 'a> {
        FixSearch::new(&mut self.graph, &self.untouched, &self.history)
    }

    /// Tries each release once, and returns whether that added a fix.
    fn pass(&mut self, pass: Pass) -> bool {
        let planned = self.history.fixes.len();
        let mut worklist = std::mem::take(&mut self.worklist);
        if pass.level() >= Level::BreakingBump {
            // Removing a package can take many majors. Plan those last, so that no other fix
            // depends on them.
            worklist.sort_by_cached_key(|package| {
                self.open_findings(package)
                    .iter()
                    .any(|it| self.is_target(it) && self.has_no_fix(it))
            });
        }
        for package in worklist {
            let mark = self.graph.mark();
            match self.work_on(package, pass) {
                // Skip the later passes for this release: they may fetch more than it needs.
                Err(_) => continue,
                Ok(Some(rewrites)) => self.commit(mark, rewrites),
                Ok(None) => {}
            }
            self.worklist.push(package);
        }
        self.history.fixes.len() > planned
    }

    /// Whether the flaw also affects every newer release.
    fn has_no_fix(&self, FindingKey { package, advisory }: &FindingKey) -> bool {
        self.graph.lookup.candidates(&package.name).is_ok_and(|candidates| {
            let mut newer = candidates.iter().rev().take_while(|it| *it.version > package.version);
            newer.all(|it| it.flaws.contains(advisory))
        })
    }

    /// The findings of a locked release that no fix has cleared yet, targets first.
    pub(crate) fn open_findings(&self, package: &PackageId) -> Vec<FindingKey> {
        let flaws = self.graph.lookup.flaws(package);
        let mut open: Vec<_> = (flaws.iter())
            .map(|&advisory| FindingKey { package: package.clone(), advisory: advisory.clone() })
            .filter(|key| !self.is_cleared(key) && self.graph.affected_copies(key).next().is_some())
            .collect();
        open.sort_by_cached_key(|key| !self.is_target(key));
        open
    }

    /// Applies rewrites that clear as many of the release's findings as they can, if a target is
    /// among them. It fails only for missing data.
    pub(crate) fn work_on(
        &mut self,
        package: &PackageId,
        pass: Pass,
    ) -> Result<Option<Vec<Rewrite>>, SearchError> {
        let open = self.open_findings(package);
        let targets: Vec<_> = open.iter().take_while(|key| self.is_target(key)).collect();
        match pass {
            _ if targets.is_empty() => Ok(None),
            Pass::Trade(level) => match self.new_search().trade(&targets, level) {
                Err(SearchError::Blocked(..)) => Ok(None),
                other => other.map(Some),
            },
            Pass::Clean(level) => {
                let all = Vec::from_iter(&open);
                let rewrites = self.search(&all, level)?;
                if rewrites.is_some() || all.len() == 1 {
                    return Ok(rewrites);
                }
                let most = self.most_clearable(&all, level)?;
                if most.is_empty() { Ok(None) } else { self.search(&most, level) }
            }
        }
    }

    /// Those of `findings` that can be cleared together, or none if no target can be.
    fn most_clearable<'k>(
        &mut self,
        findings: &[&'k FindingKey],
        level: Level,
    ) -> Result<Vec<&'k FindingKey>, SearchError> {
        let (mut goal, mut rest) = (Vec::new(), findings);
        // Most often one release clears nearly all, so the stride doubles until a search fails.
        let mut stride = 1;
        while rest.first().is_some_and(|key| !goal.is_empty() || self.is_target(key)) {
            let (next, later) = rest.split_at(stride.min(rest.len()));
            let (mark, wider) = (self.graph.mark(), [&goal, next].concat());
            match self.search(&wider, level)? {
                Some(_) => (goal, rest, stride) = (wider, later, stride * 2),
                None if next.len() == 1 => rest = later,
                None => stride = 1,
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
        let mark = self.graph.mark();
        let found = self.new_search().clear(goal, level).and_then(|rewrites| {
            if self.is_costly_drop(mark, goal, &rewrites) {
                self.graph.roll_back(mark);
                return Err(Obstacle::NoFix.into());
            }
            Ok(rewrites)
        });
        match found {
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

    /// Whether `rewrites` take majors that nobody named, at a high cost, for a flaw with no fix.
    fn is_costly_drop(&self, mark: Mark, goal: &[&FindingKey], rewrites: &[Rewrite]) -> bool {
        let steering = &self.graph.lookup.limits.steering;
        !self.drops_at_any_cost
            && rewrites
                .iter()
                .any(|it| it.is_breaking() && steering.names().all(|name| *name != it.package))
            && self.graph.churn_since(mark) > MAX_DROP_CHURN
            && goal.iter().any(|key| self.has_no_fix(key))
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
        let added = graph.created_since(mark).filter_map(|it| Some(&graph[it].package()?.name));
        let brings =
            added.filter(|&name| moves.iter().all(|it| it.package != *name)).cloned().collect();
        let gains = graph.gains_since(mark);
        let mut fix = Fix { clears, moves, prerequisites: Vec::new(), rewrites, gains, brings };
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
        let planned = self.history.fixes.len();
        let everything = std::iter::once_with(|| (0..planned).collect());
        let mut tries = [Vec::new(), related].into_iter().chain(everything);
        let Some(mut earlier) = tries.find(|earlier| self.try_prerequisites(fix, earlier)) else {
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
            fix.gains = self.scratch.gains_since(mark);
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
