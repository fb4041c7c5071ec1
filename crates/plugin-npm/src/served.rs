//! Plans and drafts with only the releases that the registry really serves.

use std::collections::{BTreeMap, BTreeSet};

use model::{Move, Obstacle, PackageId};
use npm_graph::{NodeId, Project};
use npm_planner::{Draft, Fix, Missing, Plan, World};
use remediation::Phase;

use crate::Error;
use crate::toolbox::Toolbox;

/// Releases that the registry lists, and refuses to serve.
type Withheld = BTreeSet<PackageId>;

/// The plan that `planner` makes, and the moves that it amounts to.
pub(crate) async fn plan(
    toolbox: Toolbox<'_>,
    planner: impl Fn(World<'_>) -> Result<Plan, Missing> + Sync,
) -> Result<(Plan, Vec<Move>), Error> {
    let (mut withheld, mut lacking) = (Withheld::new(), BTreeMap::new());
    loop {
        let mut plan = ask_without(toolbox, &withheld, &planner).await?;
        let (whole, more) = draft_without(toolbox, &withheld, &plan.fixes).await?;
        if more.is_empty() {
            // The planner was not shown those releases, so it takes them for never published.
            for (finding, obstacle) in &mut plan.left {
                *obstacle = lacking.remove(finding).unwrap_or_else(|| obstacle.clone());
            }
            return Ok((plan, whole.moves));
        }
        for fix in &plan.fixes {
            let fixes = std::slice::from_ref(fix);
            let own =
                ask_without(toolbox, &withheld, |world| npm_planner::draft(world, fixes)).await?;
            if let Some(release) = arrivals(toolbox.project, &own).find(|it| more.contains(it)) {
                let obstacle = Obstacle::Unpublished { package: release.name.clone() };
                lacking.extend(fix.clears().iter().map(|it| (it.clone(), obstacle.clone())));
            }
        }
        withheld.extend(more);
    }
}

/// What the manager should write for `fixes`.
pub(crate) async fn draft(toolbox: Toolbox<'_>, fixes: &[Fix]) -> Result<Draft, Error> {
    let mut withheld = Withheld::new();
    loop {
        let (draft, more) = draft_without(toolbox, &withheld, fixes).await?;
        if more.is_empty() {
            return Ok(draft);
        }
        withheld.extend(more);
    }
}

/// A draft, and the withheld releases that it brings in beyond the `known`.
async fn draft_without(
    toolbox: Toolbox<'_>,
    known: &Withheld,
    fixes: &[Fix],
) -> Result<(Draft, Withheld), Error> {
    let draft = ask_without(toolbox, known, |world| npm_planner::draft(world, fixes)).await?;
    let new: Vec<_> =
        arrivals(toolbox.project, &draft).filter(|it| !known.contains(it)).cloned().collect();
    let withheld = toolbox.registry().await?.withheld(new);
    Ok((draft, toolbox.session.time(Phase::Fetching, withheld).await?))
}

fn arrivals<'a>(project: &'a Project, draft: &'a Draft) -> impl Iterator<Item = &'a PackageId> {
    draft.blueprint.graph.nodes.keys().filter_map(|id| match id {
        NodeId::Registry(release) if !project.graph.nodes.contains_key(id) => Some(release),
        _ => None,
    })
}

async fn ask_without<T>(
    toolbox: Toolbox<'_>,
    withheld: &Withheld,
    question: impl Fn(World<'_>) -> Result<T, Missing>,
) -> Result<T, Error> {
    let without = |world: World<'_>| {
        let mut catalog = world.catalog.clone();
        for PackageId { name, version } in withheld {
            if let Some(mut packument) = catalog.of(name).cloned() {
                packument.releases.remove(version);
                catalog.insert(name.clone(), packument);
            }
        }
        question(World { catalog: &catalog, ..world })
    };
    toolbox.ask(without).await
}
