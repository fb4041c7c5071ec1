//! Finds the steps that rid the graph of one copy.
//!
//! A copy goes when every link to it has gone, and a link goes in one of a few [`ways`]: it moves
//! within its range, its range is changed, or its owner is itself evicted in favour of a release
//! that asks for something better. That last way is the recursion through the ancestors.

mod companions;
mod history;
mod setback;
mod ways;

use std::collections::{BTreeMap, BTreeSet};

use model::{FindingKey, Obstacle, PackageId, Version};

use crate::fix::Step;
use crate::library::Stop;
use crate::sketch::{LinkId, Mark, Sketch, SlotId};

pub(crate) use history::{History, Stance};
pub(crate) use setback::Setback;

/// The most steps and new nodes that one search may try.
const MAX_WORK: usize = 50_000;
/// The most ancestors between a copy and the one that is moved to free it.
const MAX_DEPTH: usize = 32;

/// How much a search may do. Each level includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Relock,
    Bump,
    Override,
    Downgrade,
    BreakingBump,
    BreakingOverride,
}

/// The releases of one package that would do in the place of the copy being evicted.
struct Wanted<'a> {
    versions: BTreeSet<&'a Version>,
    /// Whether that copy is the one with the findings, and not an ancestor or a companion.
    is_flawed: bool,
}

/// A moment in a search.
#[derive(Clone, Copy)]
struct Savepoint {
    sketch: Mark,
    steps: usize,
}

type Outcome = Result<(), Setback>;

/// One try at clearing some findings of one release.
pub(crate) struct Search<'s, 'a> {
    sketch: &'s mut Sketch<'a>,
    untouched: &'s Sketch<'a>,
    history: &'s History<'s>,
    start: Mark,
    steps: Vec<Step>,
    /// The copies being evicted, innermost last.
    evicting: Vec<SlotId>,
    /// Links whose owner could not be evicted, so that shared ancestors are climbed once.
    stuck: BTreeMap<(LinkId, Reach), Setback>,
    /// Whether a caller is already resolving peer conflicts, and will see any that arise.
    is_settling: bool,
    tried: usize,
    births_before: usize,
}

impl<'s, 'a> Search<'s, 'a> {
    pub(crate) fn new(
        sketch: &'s mut Sketch<'a>,
        untouched: &'s Sketch<'a>,
        history: &'s History<'s>,
    ) -> Self {
        Self {
            start: sketch.mark(),
            births_before: sketch.births,
            sketch,
            untouched,
            history,
            steps: Vec::new(),
            evicting: Vec::new(),
            stuck: BTreeMap::new(),
            is_settling: false,
            tried: 0,
        }
    }

    /// Clears `findings`, which are all on one release. On failure the sketch is as it was.
    pub(crate) fn clear(
        mut self,
        findings: &[&FindingKey],
        reach: Reach,
    ) -> Result<Vec<Step>, Setback> {
        let Some(first) = findings.first() else { return Ok(Vec::new()) };
        let candidates = self.sketch.library.candidates(&first.package.name)?;
        let safe = candidates.iter().filter(|candidate| {
            findings.iter().all(|finding| !candidate.flaws.contains(&finding.advisory))
        });
        let wanted = Wanted { versions: safe.map(|it| it.version).collect(), is_flawed: true };
        self.atomically(|search| {
            while let Some(copy) = findings.iter().find_map(|it| search.sketch.carriers(it).next())
            {
                search.evict(copy, &wanted, reach)?;
            }
            Ok(())
        })?;
        Ok(self.steps)
    }

    /// Removes `copy`, and any unwanted release that comes in its place meanwhile.
    fn evict(&mut self, copy: SlotId, wanted: &Wanted<'a>, reach: Reach) -> Outcome {
        if self.sketch[copy].anchored {
            return Err(Obstacle::Extraneous.into());
        }
        if self.evicting.contains(&copy) {
            return Err(Obstacle::NoFix.into());
        }
        if self.evicting.len() >= MAX_DEPTH {
            return Err(Obstacle::SearchLimit.into());
        }
        self.atomically(|search| {
            let mark = search.sketch.mark();
            let mut next = Some(copy);
            while let Some(unwanted) = next {
                search.evicting.push(unwanted);
                let freed = search.free_all(unwanted, wanted, reach);
                search.evicting.pop();
                freed?;
                let sketch = &*search.sketch;
                next = sketch.born_since(mark).find(|&heir| {
                    sketch[heir].forebears.contains_key(&copy)
                        && sketch[heir]
                            .package()
                            .is_some_and(|it| !wanted.versions.contains(&it.version))
                });
            }
            Ok(())
        })
    }

    fn free_all(&mut self, copy: SlotId, wanted: &Wanted<'a>, reach: Reach) -> Outcome {
        // To say that a major would fix it, every other link must be known to give way too.
        let mut waiting: BTreeMap<LinkId, Setback> = BTreeMap::new();
        loop {
            let dependents = self.sketch[copy].dependents.iter().copied();
            // A peer that would follow its provider cannot move while that waits.
            let would_follow = |link| self.sketch.is_peer(link) && self.gives_way(link, wanted);
            let untried = dependents
                .filter(|link| !waiting.contains_key(link))
                .filter(|&link| waiting.is_empty() || !would_follow(link));
            let Some(link) = untried.min_by_key(|&link| self.sketch.is_peer(link)) else { break };
            match self.free(link, wanted, reach) {
                Ok(()) => {}
                Err(setback) if setback.needs_major() && reach >= Reach::Downgrade => {
                    waiting.insert(link, setback);
                }
                Err(Setback::Unknown) => {
                    self.ask_for_dependents(copy, wanted);
                    return Err(Setback::Unknown);
                }
                Err(setback) => return Err(setback),
            }
        }
        waiting.retain(|link, _| self.sketch[copy].dependents.contains(link));
        // Each major is only foreseen. That several of them drop a package for good is too much to promise.
        let is_stuck = |it: &PackageId| wanted.newer_than(&it.version).next().is_none();
        let mut majors = waiting.values().map(Setback::obstacle);
        let first = majors.next();
        if self.sketch[copy].package().is_some_and(is_stuck) && majors.any(|it| Some(it) != first) {
            return Err(Obstacle::NoFix.into());
        }
        waiting.into_values().min_by_key(Setback::rank).map_or(Ok(()), Err)
    }

    /// Notes the packuments of all dependents that hold `copy` back, so one round fetches them.
    fn ask_for_dependents(&self, copy: SlotId, wanted: &Wanted<'a>) {
        for &link in self.sketch[copy].dependents.iter().filter(|&&it| !self.gives_way(it, wanted))
        {
            if let Some(dependent) = self.sketch[link.owner].package() {
                self.sketch.library.packument(&dependent.name);
            }
        }
    }

    /// Whether the link's range admits a wanted release above the one that it leads to.
    fn gives_way(&self, link: LinkId, wanted: &Wanted<'a>) -> bool {
        let current = self.sketch[link].target.and_then(|copy| self.sketch[copy].package());
        current.zip(self.sketch.bounds(link).ok()).is_some_and(|(current, bounds)| {
            wanted.newer_than(&current.version).any(|version| bounds.admit(version))
        })
    }

    /// Applies `step`, with whatever must move along with it.
    fn take(&mut self, step: &Step, reach: Reach) -> Outcome {
        self.tried += 1;
        if self.tried + self.sketch.births - self.births_before > MAX_WORK {
            return Err(Obstacle::SearchLimit.into());
        }
        self.history.permit(step, &self.steps)?;
        self.atomically(|search| {
            let mark = search.sketch.mark();
            search.sketch.apply(step)?;
            search.steps.push(step.clone());
            search.keep_cleared(mark)?;
            search.bring_companions(mark, step, reach)
        })
    }

    /// Refuses a change that puts a flaw back where an earlier fix removed it.
    fn keep_cleared(&self, mark: Mark) -> Result<(), Stop> {
        let sketch = &*self.sketch;
        for heir in sketch.heirs_since(mark) {
            let Some(package) = sketch[heir].package() else { continue };
            let is_back =
                |advisory| sketch.origins(heir).any(|it| self.history.is_cleared(it, advisory));
            if sketch.library.flaws(package).into_iter().any(is_back) {
                return Err(Obstacle::WouldAddFinding { package: package.clone() }.into());
            }
        }
        Ok(())
    }

    /// Runs `attempt`, and undoes its steps if it fails.
    fn atomically(&mut self, attempt: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let savepoint = Savepoint { sketch: self.sketch.mark(), steps: self.steps.len() };
        attempt(self).inspect_err(|_| {
            self.sketch.roll_back(savepoint.sketch);
            self.steps.truncate(savepoint.steps);
        })
    }
}

impl<'a> Wanted<'a> {
    /// Lowest first, and no prereleases.
    fn newer_than(&self, current: &Version) -> impl Iterator<Item = &'a Version> {
        self.versions.iter().copied().filter(move |it| *it > current && !it.is_prerelease())
    }
}
