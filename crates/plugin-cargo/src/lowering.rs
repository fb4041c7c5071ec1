//! Picks lower releases for what Cargo moved or added, since it always takes the newest. It is pure.

use model::PackageId;

use crate::fix::Step;
use crate::graph::Graph;
use crate::index::Release;
use crate::lockfile::{Locked, Lockfile};
use crate::rules::Rules;

/// How many lower releases of one line Cargo may refuse before its own choice stands.
const MOST_REFUSALS: usize = 3;

pub(crate) struct Lowering<'a, 'b> {
    /// The lockfile after the steps.
    pub(crate) graph: Graph<'a>,
    pub(crate) rules: &'b Rules<'b>,
    pub(crate) before: &'b Lockfile,
    pub(crate) steps: &'b [Step],
    /// The releases that Cargo would not lower to.
    pub(crate) refused: &'b [PackageId],
}

impl<'a> Lowering<'a, '_> {
    /// A new package and the better release for it. Those nearest to the project come first, since
    /// lowering one loosens what it asks of the next.
    pub(crate) fn next(&self) -> Option<(&'a Locked, &'a Release)> {
        let lockfile = self.graph.lockfile;
        let paths = lockfile.paths(|it| it.source.is_none(), |_, _| true);
        let mut arrivals: Vec<_> = lockfile.packages.iter().zip(paths).collect();
        arrivals.retain(|(it, _)| !self.before.packages.contains(it));
        arrivals.sort_by_key(|(_, path)| path.len());

        // A package with no release that will do can only be avoided, by lowering a dependent.
        let mut avoided = Vec::new();
        while let Some((dead_end, _)) = arrivals
            .iter()
            .rev()
            .find(|(it, _)| !avoided.contains(it) && self.best(it, &avoided).is_none())
        {
            avoided.push(*dead_end);
        }
        arrivals.into_iter().find_map(|(new, _)| {
            let refusals = self.refused.iter().filter(|it| new.is_in_line_of(it)).count();
            let best = self.best(new, &avoided).or_else(|| self.best(new, &[]))?;
            (best.id != new.id && refusals < MOST_REFUSALS).then_some((new, best))
        })
    }

    /// The release that `new` should be, among those up to its own that need none of `avoided`.
    fn best(&self, new: &Locked, avoided: &[&Locked]) -> Option<&'a Release> {
        let Self { graph, rules, before, steps, refused } = *self;
        let avoided: Vec<_> =
            graph.lockfile.dependencies(new).filter(|it| avoided.contains(it)).collect();
        let is_possible = |release: &Release| {
            let needs = |it: &&Locked| {
                release.requirements_on(&it.id.name).any(|range| range.matches(&it.semver))
            };
            !refused.contains(&release.id)
                && !avoided.iter().any(needs)
                && graph.admits(new, release)
        };
        let releases = graph.catalog.releases(new).iter();
        let mut lower = releases.filter(|it| new.is_in_line_of(&it.id) && it.semver <= new.semver);
        let old = || before.releases().map(|it| &it.id).filter(|it| it.name == new.id.name);
        let floors = old().cloned().chain(steps.iter().map(Step::goal));
        if let Some(floor) = floors.filter(|it| new.is_in_line_of(it)).max() {
            let is_allowed =
                |it: &Release| it.id == floor || rules.objection_for(&floor, it).is_none();
            return lower
                .find(|it| it.id.version >= floor.version && is_allowed(it) && is_possible(it));
        }
        // In a line that is new to the project, the oldest release is the least likely to work.
        let known = old().flat_map(|it| rules.flaws(it)).collect();
        lower.rfind(|it| {
            rules.objection(it).is_none()
                && rules.flaws(&it.id).is_subset(&known)
                && is_possible(it)
        })
    }
}
