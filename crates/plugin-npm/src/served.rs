//! Plans and drafts with only the releases that the registry really serves.

use std::collections::{BTreeMap, BTreeSet};

use advisories::Ignores;
use model::{Finding, FindingKey, Move, Obstacle, PackageId};
use npm_graph::{NodeId, Project};
use npm_planner::{Draft, Fix, Limits, Missing, Plan, World};
use remediation::Phase;

use crate::Error;
use crate::toolbox::Toolbox;

/// Puts questions to the planner, within one session's limits.
pub(crate) struct Served<'a> {
    toolbox: Toolbox<'a>,
    limits: Limits,
    /// Releases that the registry lists, and refuses to serve.
    withheld: BTreeSet<PackageId>,
}

impl<'a> Served<'a> {
    pub(crate) async fn new(toolbox: Toolbox<'a>) -> Result<Self, Error> {
        Ok(Self { toolbox, limits: toolbox.limits().await?, withheld: BTreeSet::new() })
    }

    /// The plan that `planner` makes, and the moves that it amounts to.
    pub(crate) async fn plan(
        &mut self,
        planner: impl Fn(World<'_>, &Limits) -> Result<Plan, Missing> + Sync,
    ) -> Result<(Plan, Vec<Move>), Error> {
        let mut lacking = BTreeMap::new();
        loop {
            let mut plan = self.ask(&planner).await?;
            let whole = self.draft_as_known(&plan.fixes).await?;
            let more = self.withheld_in(&whole).await?;
            if more.is_empty() {
                // The planner was not shown those releases, so it takes them for never published.
                for (finding, obstacle) in &mut plan.left {
                    *obstacle = lacking.remove(finding).unwrap_or_else(|| obstacle.clone());
                }
                return Ok((plan, whole.moves));
            }
            for fix in &plan.fixes {
                let own = self.draft_as_known(std::slice::from_ref(fix)).await?;
                if let Some(release) =
                    arrivals(self.toolbox.project, &own).find(|it| more.contains(it))
                {
                    let obstacle = Obstacle::Unpublished { package: release.name.clone() };
                    lacking.extend(fix.clears().iter().map(|it| (it.clone(), obstacle.clone())));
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
            if more.is_empty() {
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

    /// The withheld releases that `draft` brings in, beyond those that are known.
    async fn withheld_in(&self, draft: &Draft) -> Result<BTreeSet<PackageId>, Error> {
        let Self { toolbox, withheld, .. } = self;
        let new = arrivals(toolbox.project, draft).filter(|it| !withheld.contains(it));
        let withheld = toolbox.registry().await?.withheld(new.cloned().collect::<Vec<_>>());
        Ok(toolbox.session.time(Phase::Fetching, withheld).await?)
    }
}

fn arrivals<'a>(project: &'a Project, draft: &'a Draft) -> impl Iterator<Item = &'a PackageId> {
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
