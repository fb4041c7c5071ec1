//! `NeedsPlan`: chooses moves, and says which requests stand in their way.

use std::collections::BTreeSet;

use model::{Finding, FindingKey, PackageId, Version};
use npm_planner::{Advice, Limits, Missing, World};
use remediation::{Plan, RuledOut};

use crate::project::path_to;
use crate::served::{Planned, Served};
use crate::subgraph::{Fix, inner_fixes};
use crate::toolbox::Toolbox;
use crate::{Error, Planner, Planning};

pub(in crate::subgraph) async fn run(
    toolbox: Toolbox<'_>,
    planner: Option<&dyn Planner>,
    targets: &BTreeSet<FindingKey>,
    RuledOut { refused, failed, .. }: &RuledOut<Fix>,
) -> Result<Plan<Fix>, Error> {
    let ruled_out =
        &npm_planner::RuledOut { refused: inner_fixes(refused), failed: inner_fixes(failed) };
    let mut served = Served::new(toolbox).await?;
    let choose = |world: World<'_>, limits: &Limits| {
        let job = Planning { world, targets, ruled_out, limits };
        planner.map_or_else(|| job.carry_out(), |planner| planner.plan(job))
    };
    let Planned { plan: chosen, moves, risky } = served.plan(choose).await?;
    // Where the data for advice cannot be had, each finding still has its obstacle.
    let advice = served.ask(|world, limits| npm_planner::advise(world, &chosen, ruled_out, limits));
    let Advice { offers, mut obstacles, .. } = advice.await.unwrap_or_default();
    let left = chosen.left.into_iter().map(|left| obstacles.remove_entry(&left.0).unwrap_or(left));
    let mut plan = Plan::new(chosen.fixes.into_iter().map(Fix).collect(), left.collect());
    (plan.moves, plan.offers) = (moves, [risky, offers].concat());
    Ok(plan)
}

/// Who asks for `package`, and whether that excludes every release without its `findings`.
pub(in crate::subgraph) fn requests(
    world: World<'_>,
    package: &PackageId,
    findings: &[Finding],
) -> Result<Vec<report::Request>, Missing> {
    let (paths, fixed) = (world.project.graph.paths(), fixed_releases(world, package, findings));
    let requests = npm_planner::requests(world, package)?.into_iter().map(|(dependent, spec)| {
        let blocks = !fixed.is_empty() && !fixed.iter().any(|it| spec.admits(it));
        report::Request {
            path: path_to(world.project, &paths, &dependent),
            spec: spec.to_string(),
            blocks,
        }
    });
    Ok(requests.collect())
}

/// The newer releases of `package` that are free of as many of `findings` as any release is.
fn fixed_releases<'a>(
    world: World<'a>,
    package: &PackageId,
    findings: &[Finding],
) -> Vec<&'a Version> {
    let mut flaws = world.advisories.of(&package.name).unwrap_or_default().to_vec();
    flaws.retain(|flaw| findings.iter().any(|finding| finding.key.advisory == flaw.id));
    let flaws_in = |version| flaws.iter().filter(|flaw| flaw.affected.contains(version)).count();
    let published = world.catalog.of(&package.name).into_iter().flat_map(|it| it.releases.keys());
    let mut newer: Vec<_> =
        published.filter(|it| **it > package.version && !it.is_prerelease()).collect();
    let fewest = newer.iter().map(|version| flaws_in(version)).min();
    newer.retain(|version| Some(flaws_in(version)) == fewest && fewest < Some(findings.len()));
    newer
}
