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

/// What a search may try for an offer of majors that nobody has asked for. A plain run must not
/// wait for long for advice.
const MAX_UNASKED_WORK: usize = 400;

/// What is known of a plan's findings left once every permission is assumed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Advice {
    /// For each locked release that has one, the step that would do most for it.
    pub offers: Vec<Offer>,
    /// What would still be in the way of findings that seemed to need only a major.
    pub obstacles: BTreeMap<FindingKey, Obstacle>,
}

/// Continues `plan` for each locked release that it leaves a finding on, as if every permission
/// were given. Each release is worked on alone.
pub fn advise(
    world: World<'_>,
    plan: &Plan,
    ruled_out: &RuledOut,
    limits: &Limits,
) -> Result<Advice, Missing> {
    let (lookup, allows_major) = (Lookup::new(world).within(limits), world.policy.allow_major);
    let is_open = |(_, obstacle): &&(FindingKey, Obstacle)| match obstacle {
        // Only many majors drop such a package, and they take long to find.
        Obstacle::NoFix => allows_major,
        Obstacle::TooNew { .. } => false,
        _ => true,
    };
    let left: BTreeSet<_> = plan.left.iter().filter(is_open).map(|(key, _)| key.clone()).collect();
    if left.is_empty() {
        return Ok(Advice::default());
    }
    let mut planner = Planner::new(&lookup, &left, ruled_out);
    planner.graph.replay_fixes(&plan.fixes, &planner.untouched);
    for key in plan.fixes.iter().flat_map(|fix| &fix.clears) {
        planner.history.note_cleared(key);
    }
    (planner.history.allows_every_major, planner.drops_at_any_cost) = (true, allows_major);
    if !allows_major {
        planner.history.max_work = MAX_UNASKED_WORK;
    }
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
    let needing_major =
        plan.left.iter().filter(|(_, it)| matches!(it, Obstacle::NeedsMajor { .. }));
    let obstacles = needing_major.filter_map(|(key, _)| planner.obstacles.remove_entry(key));
    // The others may name releases that only the search had brought in.
    let is_for_the_user = |it: &Obstacle| {
        matches!(it, Obstacle::TooNew { .. } | Obstacle::NeedsNewerNode { .. })
            || it.held_at().is_some()
    };
    let is_offered = |key: &FindingKey| offers.iter().any(|it: &Offer| it.clears.contains(key));
    let obstacles = obstacles.filter(|(key, it)| is_for_the_user(it) && !is_offered(key)).collect();
    lookup.finish(Advice { offers, obstacles })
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
