//! Plans and drafts with only the releases that the registry really serves.

use std::collections::{BTreeMap, BTreeSet};

use model::{FindingKey, Move, Obstacle, PackageId};
use npm_graph::{Catalog, NodeId};
use npm_planner::{Draft, Missing, Plan, RuledOut, World, draft};
use report::Phase;

use super::Workbench;
use crate::{Error, Planning};

type Withheld = BTreeSet<PackageId>;

impl Workbench {
    /// A plan for `targets`, and the moves that it amounts to.
    pub(crate) async fn plan(
        &self,
        targets: &BTreeSet<FindingKey>,
        ruled_out: &RuledOut,
    ) -> Result<(Plan, Vec<Move>), Error> {
        let (mut withheld, mut lacking) = (Withheld::new(), BTreeMap::new());
        loop {
            let mut plan = self
                .ask_without(&withheld, |world| {
                    self.parts.planner.plan(Planning { world, targets, ruled_out })
                })
                .await?;
            let whole = self.ask_without(&withheld, |world| draft(world, &plan.fixes)).await?;
            let more = self.withheld_in(&whole, &withheld).await?;
            if more.is_empty() {
                // The planner was not shown those releases, so it takes them for never published.
                for (finding, obstacle) in &mut plan.left {
                    *obstacle = lacking.remove(finding).unwrap_or_else(|| obstacle.clone());
                }
                return Ok((plan, whole.moves));
            }
            for fix in &plan.fixes {
                let fixes = std::slice::from_ref(fix);
                let own = self.ask_without(&withheld, |world| draft(world, fixes)).await?;
                if let Some(release) = self.arrivals(&own).find(|it| more.contains(it)) {
                    let obstacle = Obstacle::Unpublished { package: release.name.clone() };
                    lacking.extend(fix.clears().iter().map(|it| (it.clone(), obstacle.clone())));
                }
            }
            withheld.extend(more);
        }
    }

    /// The withheld releases that `draft` brings in, beyond the `known`.
    async fn withheld_in(&self, draft: &Draft, known: &Withheld) -> Result<Withheld, Error> {
        let arrivals: Vec<_> =
            self.arrivals(draft).filter(|it| !known.contains(it)).cloned().collect();
        let withheld = self.registry().await?.withheld(arrivals);
        Ok(self.stopwatch.time(Phase::Fetching, withheld).await?)
    }

    fn arrivals<'a>(&'a self, draft: &'a Draft) -> impl Iterator<Item = &'a PackageId> {
        draft.blueprint.graph.nodes.keys().filter_map(|id| match id {
            NodeId::Registry(release) if !self.project.graph.nodes.contains_key(id) => {
                Some(release)
            }
            _ => None,
        })
    }

    async fn ask_without<T>(
        &self,
        withheld: &Withheld,
        question: impl Fn(World<'_>) -> Result<T, Missing>,
    ) -> Result<T, Error> {
        self.ask(|world| question(World { catalog: &without(world.catalog, withheld), ..world }))
            .await
    }
}

fn without(catalog: &Catalog, releases: &Withheld) -> Catalog {
    let mut catalog = catalog.clone();
    for PackageId { name, version } in releases {
        if let Some(mut packument) = catalog.of(name).cloned() {
            packument.releases.remove(version);
            catalog.insert(name.clone(), packument);
        }
    }
    catalog
}
