//! What more permissions would clear of the findings that a plan leaves.

use std::collections::{BTreeMap, BTreeSet};

use model::{Finding, FindingKey, Move, Obstacle, Offer, PackageId};

use crate::fix::{Plan, Rewrite, RuledOut};
use crate::lookup::Lookup;
use crate::plan::{Pass, Planner};
use crate::search::Level;
use crate::{Limits, Missing, World};

/// A backport comes before a major, which clears more but may not be possible today.
const STEPS: [Pass; 3] = [
    Pass::Trade(Level::Override),
    Pass::Clean(Level::BreakingOverride),
    Pass::Trade(Level::BreakingOverride),
];

/// For each locked release that `plan` leaves a finding on, the step that would do most for it.
///
/// Each is worked out alone, on top of the plan, as if every permission were given.
pub fn offers(
    world: World<'_>,
    plan: &Plan,
    ruled_out: &RuledOut,
    limits: &Limits,
) -> Result<Vec<Offer>, Missing> {
    let lookup = Lookup::new(world).within(limits);
    let is_open =
        |(_, obstacle): &&(FindingKey, Obstacle)| !matches!(obstacle, Obstacle::TooNew { .. });
    let left: BTreeSet<_> = plan.left.iter().filter(is_open).map(|(key, _)| key.clone()).collect();
    if left.is_empty() {
        return Ok(Vec::new());
    }
    let mut planner = Planner::new(&lookup, &left, ruled_out);
    planner.graph.replay_fixes(&plan.fixes, &planner.untouched);
    for key in plan.fixes.iter().flat_map(|fix| &fix.clears) {
        planner.history.note_cleared(key);
    }
    (planner.history.allows_every_major, planner.drops_at_any_cost) = (true, true);
    let (live, mut offers) = (planner.graph.releases(), Vec::new());
    for package in std::mem::take(&mut planner.worklist) {
        let mut open = planner.open_findings(package);
        open.retain(|key| left.contains(key));
        let mark = planner.graph.mark();
        let mut outcomes = STEPS.into_iter().map(|pass| planner.work_on(package, pass));
        let Some(Ok(rewrites)) = outcomes.find_map(Result::transpose) else { continue };
        let graph = &planner.graph;
        let mut offer = Offer::default();
        offer
            .clears
            .extend(open.into_iter().filter(|it| graph.affected_copies(it).next().is_none()));
        offer.gains =
            graph.gains_since(mark).into_iter().filter_map(|it| finding(&lookup, it)).collect();
        offer.moves = moves(&rewrites, &live);
        offer.versions_changed = graph.churn_since(mark);
        planner.graph.roll_back(mark);
        // A step that needs no permission is no choice.
        if !offer.gains.is_empty() || !offer.majors().is_empty() {
            offers.push(offer);
        }
    }
    lookup.finish(offers)
}

fn finding(lookup: &Lookup<'_>, FindingKey { package, advisory }: FindingKey) -> Option<Finding> {
    let advisory = lookup.advisories(&package.name)?.iter().find(|it| it.id == advisory)?;
    Some(Finding::new(advisory, package))
}

/// Where `rewrites` take each of the `live` releases that they name. A breaking one that moves only
/// what an earlier one brought in is kept too, since it needs a permission.
fn moves(rewrites: &[Rewrite], live: &BTreeSet<PackageId>) -> Vec<Move> {
    let mut moves: BTreeMap<PackageId, Move> = BTreeMap::new();
    for Rewrite { package, from, to, strategy, .. } in rewrites {
        let release =
            |version: &_| PackageId { name: package.clone(), version: Clone::clone(version) };
        let mut named: Vec<_> = from.iter().map(release).filter(|it| live.contains(it)).collect();
        if named.is_empty() && *strategy >= model::Strategy::Major {
            named.extend(from.last().map(release));
        }
        for old in named {
            let strategy = moves.get(&old).map_or(*strategy, |it| it.strategy.max(*strategy));
            let from = old.version.clone();
            moves.insert(old, Move { package: package.clone(), from, to: to.clone(), strategy });
        }
    }
    moves.into_values().collect()
}
