//! Plans and drafts with only the releases that the registry really serves, and that are no risk.

use std::collections::{BTreeMap, BTreeSet};

use advisories::Ignores;
use jiff::{SignedDuration, Timestamp};
use model::{Finding, FindingKey, Move, Notice, Obstacle, Offer, PackageId};
use npm_graph::{NodeId, Project};
use npm_planner::{Draft, Fix, Limits, Missing, Plan, World};
use remediation::Phase;

use crate::arrivals::Arrivals;
use crate::toolbox::Toolbox;
use crate::vetting::vet;
use crate::{Error, Permission};

/// How long a release that bears the marks of a hijack waits.
const RISKY_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

/// Puts questions to the planner, within one session's limits.
pub(crate) struct Served<'a> {
    toolbox: Toolbox<'a>,
    limits: Limits,
    /// Releases that the registry lists, and refuses to serve.
    withheld: BTreeSet<PackageId>,
    /// Why each of the limits' risky releases is that.
    risks: Vec<Notice>,
}

/// A plan that avoids the withheld and the risky releases.
pub(crate) struct Planned {
    pub(crate) plan: Plan,
    /// What it amounts to.
    pub(crate) moves: Vec<Move>,
    /// The fixes that it leaves out, since they need a risky release.
    pub(crate) risky: Vec<Offer>,
}

impl<'a> Served<'a> {
    pub(crate) async fn new(toolbox: Toolbox<'a>) -> Result<Self, Error> {
        let limits = toolbox.limits().await?;
        Ok(Self { toolbox, limits, withheld: BTreeSet::new(), risks: Vec::new() })
    }

    /// The plan that `planner` makes.
    pub(crate) async fn plan(
        &mut self,
        planner: impl Fn(World<'_>, &Limits) -> Result<Plan, Missing> + Sync,
    ) -> Result<Planned, Error> {
        let (mut lacking, mut risky) = (BTreeMap::new(), Vec::new());
        loop {
            let mut plan = self.ask(&planner).await?;
            let whole = self.draft_as_known(&plan.fixes).await?;
            let more = self.withheld_in(&whole).await?;
            let earlier = self.limits.risky.clone();
            let is_risky = self.note_risks(&whole).await?;
            if more.is_empty() && !is_risky {
                // The planner was not shown withheld releases, and may name a major before a wait.
                for (finding, obstacle) in &mut plan.left {
                    *obstacle = lacking.remove(finding).unwrap_or_else(|| obstacle.clone());
                }
                let mut left: BTreeSet<_> = plan.left.iter().map(|(key, _)| key).collect();
                risky.retain_mut(|offer: &mut Offer| {
                    offer.clears.retain(|key| left.remove(key));
                    !offer.clears.is_empty()
                });
                return Ok(Planned { plan, moves: whole.moves, risky });
            }
            for fix in &plan.fixes {
                let alone = |world: World<'_>, limits: &Limits| {
                    let mut limits = limits.clone();
                    limits.risky.clone_from(&earlier);
                    npm_planner::draft_within(world, std::slice::from_ref(fix), &limits)
                };
                let own = self.ask(alone).await?;
                if let Some(release) =
                    new_releases(self.toolbox.project, &own).find(|it| more.contains(it))
                {
                    let obstacle = Obstacle::Unpublished { package: release.name.clone() };
                    lacking.extend(fix.clears().iter().map(|it| (it.clone(), obstacle.clone())));
                } else if let Some((obstacle, offer)) = self.risk_of(fix, own) {
                    for finding in fix.clears() {
                        lacking.entry(finding.clone()).or_insert_with(|| obstacle.clone());
                    }
                    risky.push(offer);
                }
            }
            self.withheld.extend(more);
        }
    }

    /// What the manager should write for `fixes`.
    pub(crate) async fn draft(mut self, fixes: &[Fix]) -> Result<Draft, Error> {
        loop {
            let draft = self.draft_as_known(fixes).await?;
            let more = self.withheld_in(&draft).await?;
            if !self.note_risks(&draft).await? && more.is_empty() {
                return Ok(draft);
            }
            self.withheld.extend(more);
        }
    }

    /// Puts a pure `question`, as if the releases that are known to be withheld were not listed.
    pub(crate) async fn ask<T>(
        &self,
        question: impl Fn(World<'_>, &Limits) -> Result<T, Missing>,
    ) -> Result<T, Error> {
        let without = |world: World<'_>| {
            let mut catalog = world.catalog.clone();
            for PackageId { name, version } in &self.withheld {
                if let Some(mut packument) = catalog.of(name).cloned() {
                    packument.releases.remove(version);
                    catalog.insert(name.clone(), packument);
                }
            }
            let mut limits = self.limits.clone();
            limits.ignored = ignored(world, self.toolbox.session.ignores());
            question(World { catalog: &catalog, ..world }, &limits)
        };
        self.toolbox.ask(without).await
    }

    async fn draft_as_known(&self, fixes: &[Fix]) -> Result<Draft, Error> {
        self.ask(|world, limits| npm_planner::draft_within(world, fixes, limits)).await
    }

    /// Rules out the young releases in `draft` that are a risk, and says whether there were any.
    async fn note_risks(&mut self, draft: &Draft) -> Result<bool, Error> {
        let Self { toolbox, limits, .. } = &*self;
        if toolbox.session.config().policy.allows(Permission::RiskyRelease) {
            return Ok(false);
        }
        let arrivals = Arrivals::between(&toolbox.project.graph, &draft.blueprint.graph).releases;
        let waits = toolbox.ask(|world| {
            let wait = |release: &&PackageId| {
                let published = world.catalog.release(release)?.published?;
                let until = published.checked_add(RISKY_FOR).unwrap_or(Timestamp::MAX);
                let is_due = until > world.policy.now && !limits.risky.contains_key(release);
                is_due.then(|| ((*release).clone(), until))
            };
            Ok(arrivals.keys().filter_map(wait).collect::<BTreeMap<_, _>>())
        });
        let mut waits = waits.await?;
        let young = arrivals.into_iter().filter(|(release, _)| waits.contains_key(release));
        let mut risks = vet(*toolbox, young.collect()).await?.notices;
        risks.retain(|it| it.signal.is_risk());
        waits.retain(|release, _| risks.iter().any(|it| it.release == *release));
        self.risks.extend(risks);
        self.limits.risky.extend(waits.clone());
        Ok(!waits.is_empty())
    }

    /// If `fix` needs a risky release: its wait, and the offer to take it now.
    fn risk_of(&self, fix: &Fix, own: Draft) -> Option<(Obstacle, Offer)> {
        let mut offer = Offer::default();
        let brought: BTreeSet<_> = new_releases(self.toolbox.project, &own).collect();
        offer.risks.extend(self.risks.iter().filter(|it| brought.contains(&it.release)).cloned());
        let waits =
            brought.iter().filter_map(|&it| Some((*self.limits.risky.get(it)?, it.clone())));
        let (until, release) = waits.max()?;
        let (before, after) =
            (self.toolbox.project.graph.packages(), own.blueprint.graph.packages());
        offer.versions_changed = before.symmetric_difference(&after).count();
        (offer.clears, offer.moves) = (fix.clears().clone(), own.moves);
        Some((Obstacle::TooNew { release, until }, offer))
    }

    /// The withheld releases that `draft` brings in, beyond those that are known.
    async fn withheld_in(&self, draft: &Draft) -> Result<BTreeSet<PackageId>, Error> {
        let Self { toolbox, withheld, .. } = self;
        let new = new_releases(toolbox.project, draft).filter(|it| !withheld.contains(it));
        let withheld = toolbox.registry().await?.withheld(new.cloned().collect::<Vec<_>>());
        Ok(toolbox.session.time(Phase::Fetching, withheld).await?)
    }
}

fn new_releases<'a>(project: &'a Project, draft: &'a Draft) -> impl Iterator<Item = &'a PackageId> {
    draft.blueprint.graph.nodes.keys().filter_map(|id| match id {
        NodeId::Registry(release) if !project.graph.nodes.contains_key(id) => Some(release),
        _ => None,
    })
}

/// The findings on the releases fetched so far that `ignores` admit.
fn ignored(world: World<'_>, ignores: &Ignores) -> BTreeSet<FindingKey> {
    let flawed = world.advisories.iter().filter(|(_, all)| !all.is_empty() && !ignores.is_empty());
    let releases = flawed.flat_map(|(name, _)| {
        let versions = world.catalog.of(name).into_iter().flat_map(|it| it.releases.keys());
        versions.map(|version| PackageId { name: name.clone(), version: version.clone() })
    });
    let findings = releases.filter_map(|it| world.advisories.findings(&it)).flatten();
    findings.filter(|it| ignores.admit(it)).map(|Finding { key, .. }| key).collect()
}
