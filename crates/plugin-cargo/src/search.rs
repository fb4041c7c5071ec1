//! Proposes the steps that would take a flawed copy out of the lockfile. It is pure.
//!
//! It reads version requirements alone. Features and `links` are left to Cargo, which tries each
//! proposal.

use std::cell::Cell;
use std::collections::BTreeSet;

use model::{AdvisoryId, Obstacle, Strategy};
use semver::{Comparator, Op, VersionReq};

use crate::fix::Step;
use crate::index::{Catalog, Release};
use crate::lockfile::{Locked, Lockfile};
use crate::rules::Rules;
use crate::workspace::Workspace;

/// How many copies one search may try to replace.
const BUDGET: usize = 2000;

/// A lockfile, with what each of its packages asks of its dependencies.
#[derive(Clone, Copy)]
pub(crate) struct Graph<'a> {
    pub(crate) lockfile: &'a Lockfile,
    pub(crate) workspace: &'a Workspace,
    pub(crate) catalog: &'a Catalog,
}

impl Graph<'_> {
    /// What `dependent` asks of `package`. Where that cannot be read, it is Cargo's default.
    pub(crate) fn requirement(self, dependent: &Locked, package: &Locked) -> VersionReq {
        let published = self.catalog.release(dependent).into_iter();
        let published = published.flat_map(|it| it.requirements_on(&package.id.name));
        let declared = self.workspace.declared(dependent, package);
        let declared = declared.filter_map(|it| Some(&it.dependency.requirement.as_ref()?.range));
        let mut stated: Vec<_> =
            published.chain(declared).filter(|it| it.matches(&package.semver)).collect();
        stated.dedup();
        if stated.is_empty() {
            let semver::Version { major, minor, patch, pre, .. } = package.semver.clone();
            let caret =
                Comparator { op: Op::Caret, major, minor: Some(minor), patch: Some(patch), pre };
            return VersionReq::from_iter([caret]);
        }
        stated.into_iter().flat_map(|it| it.comparators.clone()).collect()
    }

    /// Whether every dependent of `package` would take `release` in its place.
    pub(crate) fn admits(self, package: &Locked, release: &Release) -> bool {
        let mut dependents = self.lockfile.dependents(package);
        dependents.all(|it| self.requirement(it, package).matches(&release.semver))
    }
}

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
}

pub(crate) struct Search<'a> {
    graph: Graph<'a>,
    rules: &'a Rules<'a>,
    /// The packages whose releases are up to date.
    fresh: &'a [Locked],
    question: Question<'a>,
    /// Whether it takes releases that the rules forbid, to learn which rule is in the way.
    is_lenient: bool,
    budget: Cell<usize>,
}

impl<'a> Search<'a> {
    pub(crate) fn run(
        graph: Graph<'a>,
        rules: &'a Rules<'a>,
        fresh: &'a [Locked],
        question: Question<'a>,
    ) -> Result<Vec<Step>, Impasse> {
        let search =
            |is_lenient| Self { graph, rules, fresh, question, is_lenient, budget: BUDGET.into() };
        let strict = match search(false).steps() {
            Err(Impasse::Blocked(obstacle)) => obstacle,
            other => return other,
        };
        let objection = |step: &Step| {
            let old = graph.lockfile.releases().find(|it| it.id == step.from)?;
            let release = graph.catalog.releases(old).iter().find(|it| it.id.version == step.to)?;
            rules.objection_for(&old.id, release)
        };
        Err(Impasse::Blocked(search(true).steps()?.iter().find_map(objection).unwrap_or(strict)))
    }

    fn steps(&self) -> Result<Vec<Step>, Impasse> {
        let Question { package, flaws, pick, .. } = self.question;
        let safe = self.newer(package, |it| !self.rules.has_flaw(&it.id, flaws))?;
        let mut steps = Vec::new();
        self.replace(package, &safe, Strategy::Relock, &mut steps)?;
        // A new parent may take it to another line, where Cargo would pick the newest release.
        if steps.iter().any(|it| it.from != package.id) {
            let lines = safe.chunk_by(|a, b| a.id.version.is_compatible_with(&b.id.version));
            for release in lines.filter_map(|line| pick.among(line)) {
                if !package.is_in_line_of(&release.id) {
                    add(&mut steps, step(package, release, Strategy::Bump, false));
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
        if !self.fresh.contains(package) {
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
                let (dependent, request) =
                    (dependent.id.to_string(), format!("{} {requirement}", old.id.name));
                Impasse::Blocked(if wanted.is_empty() {
                    Obstacle::NoFix
                } else {
                    Obstacle::Unmovable { dependent, request }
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
                add(steps, step(old, release, needs, true));
            } else if dependent.registry().is_some() && limit >= Strategy::Bump {
                let parents = self.newer(dependent, |it| !self.would_keep(it, old, wanted))?;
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
            add(steps, step(old, release, strategy, false));
        }
        Ok(())
    }

    /// Whether `parent` asks for `old` or a later release, and for none of those that are `wanted`.
    fn would_keep(&self, parent: &Release, old: &Locked, wanted: &[&Release]) -> bool {
        let later = || self.graph.catalog.releases(old).iter().filter(|it| it.semver >= old.semver);
        let ranges: Vec<_> = parent.requirements_on(&old.id.name).collect();
        let is_held = |range: &&VersionReq| !wanted.iter().any(|it| range.matches(&it.semver));
        // A range below `old` is for a second copy, unless it is the only one.
        ranges
            .iter()
            .filter(|range| is_held(range))
            .any(|range| ranges.len() == 1 || later().any(|it| range.matches(&it.semver)))
    }
}

fn step(old: &Locked, release: &Release, strategy: Strategy, edits_manifests: bool) -> Step {
    Step { from: old.id.clone(), to: release.id.version.clone(), strategy, edits_manifests }
}

fn add(steps: &mut Vec<Step>, step: Step) {
    if !steps.contains(&step) {
        steps.push(step);
    }
}
