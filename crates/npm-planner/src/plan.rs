//! Plans a fix for each targeted finding, one strategy at a time.

use std::collections::{BTreeMap, BTreeSet};

use model::{FindingKey, Obstacle, PackageId, PackageName};

use crate::fix::{Fix, Plan, RuledOut, Step};
use crate::library::Library;
use crate::search::{History, Reach, Search, Setback, Stance};
use crate::sketch::{Mark, Sketch};
use crate::{Missing, World};

/// Plans the smallest change that clears `targets` and adds no finding.
///
/// Every strategy is used up before the next is tried, and each fix builds on those before it. So a
/// breaking fix clears only what the others leave, and its failure costs none of theirs.
pub fn plan(
    world: World<'_>,
    targets: &BTreeSet<FindingKey>,
    ruled_out: &RuledOut,
) -> Result<Plan, Missing> {
    let library = Library::new(world);
    let mut planner = Planner::new(&library, targets, ruled_out);
    let is_first_attempt = ruled_out.refused.is_empty() && ruled_out.failed.is_empty();
    let stances = [Stance::Avoid, Stance::Vary, Stance::Repeat];
    let reaches = [Reach::Relock, Reach::Bump, Reach::Override, Reach::Downgrade];
    let breaking = world.policy.allow_major.then_some(Reach::BreakingOverride);
    for stance in stances.into_iter().take(if is_first_attempt { 1 } else { stances.len() }) {
        planner.history.stance = stance;
        for reach in reaches.into_iter().chain(breaking) {
            while planner.pass(reach) {}
        }
    }
    let left = targets.iter().filter(|target| !planner.is_cleared(target));
    let left = left.map(|target| (target.clone(), planner.obstacle(target))).collect();
    library.conclude(Plan { fixes: planner.history.fixes, left })
}

struct Planner<'a> {
    /// The project after the fixes planned so far.
    sketch: Sketch<'a>,
    /// The project as it is, and a copy on which each fix is tried alone.
    untouched: Sketch<'a>,
    scratch: Sketch<'a>,
    history: History<'a>,
    /// The targets on each package.
    targets: BTreeMap<&'a PackageName, Vec<&'a FindingKey>>,
    /// The releases to work on, nearest to the project first, since moving one may free the rest.
    agenda: Vec<&'a PackageId>,
    /// The fixes that took a dependent from each package.
    touched_by: BTreeMap<PackageName, BTreeSet<usize>>,
    obstacles: BTreeMap<FindingKey, Obstacle>,
}

impl<'a> Planner<'a> {
    fn new(
        library: &'a Library<'a>,
        keys: &'a BTreeSet<FindingKey>,
        ruled_out: &'a RuledOut,
    ) -> Self {
        let load = || Sketch::new(library, &library.world.project.graph);
        let sketch = load();
        let mut targets: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for key in keys {
            library.advisories(&key.package.name);
            targets.entry(&key.package.name).or_default().push(key);
        }
        let mut agenda: Vec<_> = keys.iter().map(|key| &key.package).collect();
        agenda.dedup();
        agenda.sort_by_cached_key(|package| {
            // What a failed fix cleared in passing goes before it, and so gets a fix of its own.
            let mut failed = ruled_out.failed.iter().flat_map(|fix| &fix.steps);
            let has_failed = failed.any(|step| step.package == package.name);
            let mut copies = sketch.copies(&package.name);
            (has_failed, copies.find(|&copy| sketch[copy].package() == Some(package)))
        });
        Self {
            sketch,
            untouched: load(),
            scratch: load(),
            history: History::new(ruled_out),
            targets,
            agenda,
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

    /// Tries each release once, and says whether any fix came of it.
    fn pass(&mut self, reach: Reach) -> bool {
        let planned = self.history.fixes.len();
        let mut agenda = std::mem::take(&mut self.agenda);
        if reach >= Reach::BreakingBump {
            // Ridding a project of a package takes many majors, which no other fix should hang on.
            agenda.sort_by_cached_key(|package| self.must_be_dropped(package));
        }
        for package in agenda {
            // A release that waits for data is dropped, as its later strategies may not be needed.
            if !matches!(self.work_on(package, reach), Err(Setback::Unknown)) {
                self.agenda.push(package);
            }
        }
        self.history.fixes.len() > planned
    }

    /// Whether an open target on the release is on every newer one too.
    fn must_be_dropped(&self, package: &PackageId) -> bool {
        let targets = self.targets.get(&package.name).into_iter().flatten();
        targets.filter(|key| key.package == *package && !self.is_cleared(key)).any(|key| {
            self.sketch.library.candidates(&package.name).is_ok_and(|candidates| {
                let mut newer = candidates.iter().filter(|it| *it.version > package.version);
                newer.all(|it| it.flaws.contains(&key.advisory))
            })
        })
    }

    /// Clears as many of the release's findings as it can, if a target is among them.
    fn work_on(&mut self, package: &PackageId, reach: Reach) -> Result<(), Setback> {
        let flaws = self.sketch.library.flaws(package).into_iter();
        let mut open: Vec<_> = flaws
            .map(|advisory| FindingKey { package: package.clone(), advisory: advisory.clone() })
            .filter(|key| !self.is_cleared(key) && self.sketch.carriers(key).next().is_some())
            .collect();
        open.sort_by_key(|key| !self.is_target(key));
        if !open.first().is_some_and(|key| self.is_target(key)) {
            return Ok(());
        }
        let (mark, all) = (self.sketch.mark(), Vec::from_iter(&open));
        let mut steps = self.search(&all, reach)?;
        if steps.is_none() && all.len() > 1 {
            let most = self.most_clearable(&all, reach)?;
            steps = if most.is_empty() { None } else { self.search(&most, reach)? };
        }
        if let Some(steps) = steps {
            self.commit(mark, steps);
        }
        Ok(())
    }

    /// Those of `findings` that can be cleared together, or none if no target can be.
    fn most_clearable<'k>(
        &mut self,
        findings: &[&'k FindingKey],
        reach: Reach,
    ) -> Result<Vec<&'k FindingKey>, Setback> {
        let mut goal = Vec::new();
        for &key in findings {
            if goal.is_empty() && !self.is_target(key) {
                break;
            }
            goal.push(key);
            let mark = self.sketch.mark();
            if self.search(&goal, reach)?.is_none() {
                goal.pop();
            }
            self.sketch.roll_back(mark);
        }
        Ok(goal)
    }

    /// Applies steps that clear `goal`, if there are any. What stops a lone finding is its obstacle.
    fn search(&mut self, goal: &[&FindingKey], reach: Reach) -> Result<Option<Vec<Step>>, Setback> {
        match Search::new(&mut self.sketch, &self.untouched, &self.history).clear(goal, reach) {
            Ok(steps) => Ok(Some(steps)),
            Err(Setback::Unknown) => Err(Setback::Unknown),
            Err(Setback::Blocked(_, obstacle)) => {
                if let [only] = goal {
                    self.obstacles.insert(FindingKey::clone(only), *obstacle);
                }
                Ok(None)
            }
        }
    }

    /// Makes a fix of the steps that were applied since `mark`.
    fn commit(&mut self, mark: Mark, steps: Vec<Step>) {
        let sketch = &self.sketch;
        let left = sketch.left_since(mark).into_iter();
        let touched: BTreeSet<_> =
            left.filter_map(|it| Some(sketch[it].package()?.name.clone())).collect();
        let concerned = touched.iter().filter_map(|name| self.targets.get(name)).flatten().copied();
        let is_new = |key: &&FindingKey| {
            !self.is_cleared(key)
                && self.untouched.carriers(key).next().is_some()
                && sketch.carriers(key).next().is_none()
        };
        let cleared: Vec<&'a FindingKey> = concerned.filter(is_new).collect();
        let moves = sketch.moves_since(mark, &steps.iter().collect::<Vec<_>>());
        let clears = cleared.iter().copied().cloned().collect();
        let mut fix = Fix { clears, moves, borrowed: Vec::new(), steps };
        self.make_standalone(&mut fix);
        for name in touched {
            self.touched_by.entry(name).or_default().insert(self.history.fixes.len());
        }
        for key in cleared {
            self.history.note_cleared(key);
        }
        self.history.fixes.push(fix);
    }

    /// Lends `fix` the fewest earlier fixes' steps with which it works on the untouched project.
    fn make_standalone(&mut self, fix: &mut Fix) {
        let names = fix.steps.iter().map(|step| &step.package);
        let names = names.chain(fix.clears.iter().map(|key| &key.package.name));
        let related = names.filter_map(|name| self.touched_by.get(name)).flatten();
        let related = Vec::from_iter(related.copied().collect::<BTreeSet<_>>());
        let everything = (0..self.history.fixes.len()).collect();
        let tries = [Vec::new(), related, everything];
        let Some(mut lenders) = tries.into_iter().find(|lenders| self.borrow(fix, lenders)) else {
            return;
        };
        // Few are needed, so whole runs of them are dropped first.
        let mut run = lenders.len().next_power_of_two() / 2;
        while run > 0 {
            let mut end = lenders.len();
            while end > 0 {
                let start = end.saturating_sub(run);
                let rest = [&lenders[..start], &lenders[end..]].concat();
                if self.borrow(fix, &rest) {
                    lenders = rest;
                }
                end = start;
            }
            run /= 2;
        }
    }

    /// If `fix` does its job after the steps of `lenders` alone, makes it borrow those.
    fn borrow(&mut self, fix: &mut Fix, lenders: &[usize]) -> bool {
        let lent = lenders.iter().flat_map(|&lender| &self.history.fixes[lender].steps);
        let steps: Vec<&Step> = lent.clone().chain(&fix.steps).collect();
        let mark = self.scratch.mark();
        let works = self.scratch.replay(&steps, &self.untouched)
            && fix.clears.iter().all(|key| self.scratch.carriers(key).next().is_none());
        if works {
            fix.moves = self.scratch.moves_since(mark, &steps);
            fix.borrowed = lent.cloned().collect();
        }
        self.scratch.roll_back(mark);
        works
    }

    /// What stopped the last search, told more exactly where that found no release to try.
    fn obstacle(&self, finding: &FindingKey) -> Obstacle {
        let found = self.obstacles.get(finding).filter(|it| **it != Obstacle::NoFix);
        found.cloned().or_else(|| self.near_miss(finding)).unwrap_or(Obstacle::NoFix)
    }

    fn near_miss(&self, finding: &FindingKey) -> Option<Obstacle> {
        let PackageId { name, version } =
            self.sketch[self.sketch.carriers(finding).next()?].package()?;
        let candidates = self.sketch.library.candidates(name).ok()?;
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
