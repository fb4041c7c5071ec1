//! Proposes the steps that would take a flawed copy out of the lockfile. It is pure.
//!
//! It reads version requirements alone. Features and `links` are left to Cargo, which tries each
//! proposal.

use std::cell::Cell;
use std::collections::BTreeSet;

use model::{AdvisoryId, Obstacle, Strategy};
use semver::{Version, VersionReq};

use crate::fix::{Action, Step};
use crate::graph::Graph;
use crate::index::Release;
use crate::lockfile::Locked;
use crate::rules::Rules;

/// How many copies one search may try to replace.
const BUDGET: usize = 2000;

/// Which of the releases that would do is proposed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pick {
    Lowest,
    Second,
    /// The newest of the lowest one's line.
    NewestInLine,
    Newest,
}

impl Pick {
    /// In the order in which they are tried.
    pub(crate) const ALL: [Self; 4] =
        [Self::Lowest, Self::Second, Self::NewestInLine, Self::Newest];

    fn among<'r>(self, releases: &[&'r Release]) -> Option<&'r Release> {
        let first = releases.first()?;
        let line =
            releases.iter().take_while(|it| it.id.version.is_compatible_with(&first.id.version));
        match self {
            Self::Lowest => Some(first),
            Self::Second => line.take(2).last().copied(),
            Self::NewestInLine => line.last().copied(),
            Self::Newest => releases.last().copied(),
        }
    }
}

/// Why a search has no proposal.
pub(crate) enum Impasse {
    /// The releases of this package must be fetched afresh first.
    Stale(Box<Locked>),
    Blocked(Obstacle),
}

/// What a search is asked.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub(crate) package: &'a Locked,
    pub(crate) flaws: &'a BTreeSet<AdvisoryId>,
    /// The costliest kind of step that it may propose.
    pub(crate) limit: Strategy,
    pub(crate) pick: Pick,
    /// Whether to raise the own requirements that exclude what a proposed release needs.
    pub(crate) raises_pins: bool,
}

pub(crate) struct Search<'a> {
    graph: Graph<'a>,
    rules: &'a Rules<'a>,
    question: Question<'a>,
    /// Whether it takes releases that the rules forbid, to learn which rule is in the way.
    is_lenient: bool,
    budget: Cell<usize>,
}

impl<'a> Search<'a> {
    pub(crate) fn run(
        graph: Graph<'a>,
        rules: &'a Rules<'a>,
        question: Question<'a>,
    ) -> Result<Vec<Step>, Impasse> {
        let search =
            |is_lenient| Self { graph, rules, question, is_lenient, budget: BUDGET.into() };
        let strict = match search(false).steps() {
            Err(Impasse::Blocked(obstacle)) => obstacle,
            other => return other,
        };
        let objection = |step: &Step| {
            let (old, release) = graph.ends(step)?;
            rules.objection_for(&old.id, release)
        };
        Err(Impasse::Blocked(search(true).steps()?.iter().find_map(objection).unwrap_or(strict)))
    }

    fn steps(&self) -> Result<Vec<Step>, Impasse> {
        let Question { package, flaws, pick, .. } = self.question;
        let safe = self.newer(package, |it| !self.rules.has_flaw(&it.id, flaws))?;
        let mut steps = Vec::new();
        self.replace(package, &safe, Strategy::Relock, &mut steps)?;
        let moves_a_parent = steps.iter().any(|it| it.from != package.id);
        if self.question.raises_pins {
            for step in steps.clone() {
                self.raise_own_pins(&step, &mut steps)?;
            }
        }
        // A new parent may take it to another line, where Cargo would pick the newest release.
        if moves_a_parent {
            let lines = safe.chunk_by(|a, b| a.id.version.is_compatible_with(&b.id.version));
            for release in lines.filter_map(|line| pick.among(line)) {
                if !package.is_in_line_of(&release.id) {
                    add(&mut steps, step(package, release, Strategy::Bump, Action::Follow));
                }
            }
        }
        Ok(steps)
    }

    /// The later releases of the crate of `package` that are `wanted` and may be picked.
    fn newer(
        &self,
        package: &Locked,
        wanted: impl Fn(&Release) -> bool,
    ) -> Result<Vec<&'a Release>, Impasse> {
        if !self.graph.catalog.is_fresh(package) {
            return Err(Impasse::Stale(Box::new(package.clone())));
        }
        let newer =
            self.graph.catalog.releases(package).iter().filter(|it| it.semver > package.semver);
        let (allowed, forbidden): (Vec<_>, Vec<_>) = newer
            .filter(|it| wanted(it))
            .partition(|it| self.rules.objection_for(&package.id, it).is_none());
        let mut releases = allowed;
        if self.is_lenient {
            // A yanked release or a prerelease is the reason only where there is no other.
            let is_ordinary = |it: &&Release| !it.is_yanked && !it.id.version.is_prerelease();
            let has_ordinary = forbidden.iter().chain(&releases).any(is_ordinary);
            releases.extend(forbidden.into_iter().filter(|it| !has_ordinary || is_ordinary(it)));
            releases.sort_by_key(|it| &it.semver);
        }
        Ok(releases)
    }

    /// Adds the steps after which each dependent of `old` has one of `wanted` in its place, or none.
    fn replace(
        &self,
        old: &Locked,
        wanted: &[&Release],
        strategy: Strategy,
        steps: &mut Vec<Step>,
    ) -> Result<(), Impasse> {
        let (Question { limit, pick, .. }, graph) = (self.question, self.graph);
        let left =
            self.budget.get().checked_sub(1).ok_or(Impasse::Blocked(Obstacle::SearchLimit))?;
        self.budget.set(left);
        let in_line: Vec<_> =
            wanted.iter().copied().filter(|it| old.is_in_line_of(&it.id)).collect();
        // What the dependents that stay as they are have in common.
        let mut common: Option<Vec<&Release>> = None;
        for dependent in graph.lockfile.dependents(old) {
            let requirement = graph.requirement(dependent, old);
            let is_own = graph.workspace.folder_of(dependent).is_some();
            // Another line breaks the project's own code, even where its requirement is open.
            let usable = if is_own { &in_line[..] } else { wanted };
            let admitted: Vec<_> =
                usable.iter().copied().filter(|it| requirement.matches(&it.semver)).collect();
            let unmovable = || {
                Impasse::Blocked(if wanted.is_empty() {
                    Obstacle::NoFix
                } else {
                    graph.unmovable(dependent, old)
                })
            };
            if !admitted.is_empty() {
                let common = common.get_or_insert_with(|| admitted.clone());
                common.retain(|it| admitted.iter().any(|other| other.id == it.id));
                common.first().ok_or_else(unmovable)?;
            } else if is_own {
                let (usable, needs) = if in_line.is_empty() {
                    (wanted, Strategy::Major)
                } else {
                    (usable, Strategy::Bump)
                };
                let release =
                    pick.among(usable).filter(|_| needs <= limit).ok_or_else(unmovable)?;
                add(steps, step(old, release, needs, Action::Require));
            } else if dependent.registry().is_some() && limit >= Strategy::Bump {
                let parents = self.parents(dependent, old, wanted)?;
                match self.replace(dependent, &parents, Strategy::Bump, steps) {
                    Err(Impasse::Blocked(Obstacle::NoFix)) => return Err(unmovable()),
                    other => other?,
                }
            } else {
                return Err(unmovable());
            }
        }
        if graph.lockfile.dependents(old).next().is_none() {
            return Err(Impasse::Blocked(Obstacle::Extraneous));
        }
        if let Some(release) = pick.among(&common.unwrap_or(in_line)) {
            add(steps, step(old, release, strategy, Action::Lock));
        }
        Ok(())
    }

    /// Adds a step for each own requirement that excludes what the release of `cause` needs.
    fn raise_own_pins(&self, cause: &Step, steps: &mut Vec<Step>) -> Result<(), Impasse> {
        let graph = self.graph;
        let Some((old, release)) = graph.ends(cause) else { return Ok(()) };
        for shared in graph.lockfile.dependencies(old).filter(|it| it.registry().is_some()) {
            let needs = |version: &Version| {
                release.requirements_on(&shared.id.name).any(|it| it.matches(version))
            };
            let own = graph.lockfile.dependents(shared).filter(|it| it.source.is_none());
            for dependent in own.filter(|_| !needs(&shared.semver)) {
                // Any other line can be locked beside the project's own.
                let wanted = self.newer(shared, |it| {
                    needs(&it.semver) && (shared.is_in_line_of(&it.id) || it.has_links)
                })?;
                let Some(lowest) = wanted.first() else { continue };
                let is_in_line = shared.is_in_line_of(&lowest.id);
                let strategy = if is_in_line { Strategy::Bump } else { Strategy::Major };
                let requirement = graph.requirement(dependent, shared);
                let is_met = is_in_line && wanted.iter().any(|it| requirement.matches(&it.semver));
                if !is_met && strategy <= self.question.limit {
                    add(steps, step(shared, lowest, strategy, Action::Require));
                }
            }
        }
        Ok(())
    }

    /// The releases of `parent` that drop `old`, or take one of `wanted` in its place.
    fn parents(
        &self,
        parent: &Locked,
        old: &Locked,
        wanted: &[&Release],
    ) -> Result<Vec<&'a Release>, Impasse> {
        let releases = self.newer(parent, |it| !self.would_keep(it, old, wanted))?;
        let needs_it = |it: &Release| it.always_needs(&old.id.name);
        if releases.is_empty() && self.graph.catalog.release(parent).is_some_and(needs_it) {
            // Only a trial tells whether a dependency that became optional is still on.
            return self.newer(parent, |it| !needs_it(it));
        }
        Ok(releases)
    }

    /// Whether `parent` asks for `old` or a later release, and for none of those that are `wanted`.
    fn would_keep(&self, parent: &Release, old: &Locked, wanted: &[&Release]) -> bool {
        let later = || self.graph.catalog.releases(old).iter().filter(|it| it.semver >= old.semver);
        let ranges: Vec<_> = parent.requirements_on(&old.id.name).collect();
        let is_held = |range: &&VersionReq| !wanted.iter().any(|it| range.matches(&it.semver));
        // A parent may ask for two lines of a crate. Its range for an older line is not about `old`.
        ranges
            .iter()
            .filter(|range| is_held(range))
            .any(|range| ranges.len() == 1 || later().any(|it| range.matches(&it.semver)))
    }
}

fn step(old: &Locked, release: &Release, strategy: Strategy, action: Action) -> Step {
    Step { from: old.id.clone(), to: release.id.version.clone(), strategy, action }
}

fn add(steps: &mut Vec<Step>, step: Step) {
    if !steps.contains(&step) {
        steps.push(step);
    }
}
