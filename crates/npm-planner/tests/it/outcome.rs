//! A plan as text, and what must hold of every plan.
//!
//! An outcome has a line for each fix (`X Y: a 1.0.0>1.0.1 relock`, with the advisories that it
//! clears and any that it `gains`), each `range` and `override` written, each release that it `adds` besides those moved
//! to, and each finding `left`.

use std::collections::BTreeSet;

use model::{Finding, FindingKey, Move, PackageId};
use npm_graph::{Blueprint, Format, NodeId, Project};
use npm_planner::{
    Draft, Fix, Plan, RuledOut, World, advise, check_lockfile, draft_within, plan_within, rescan,
};

use crate::scenario::{Scenario, rule};

/// A lockfile that records everything, one without ranges and one without peers.
pub(crate) const FORMATS: [Format; 3] = [Format::Npm(3), Format::Pnpm(9, 0), Format::YarnClassic];

/// Plans `scenario` in every format, and expects one outcome.
#[track_caller]
pub(crate) fn check(scenario: &str, expected: &str) {
    for format in FORMATS {
        let scenario = Scenario::new(scenario).written_as(format);
        let plan = sound_plan(&scenario, &scenario.targets(), &RuledOut::default());
        assert_eq!(describe(&scenario, &plan), statements(expected), "in a {format}");
        let again = after(&scenario, &plan.fixes);
        let again = sound_plan(&again, &again.targets(), &RuledOut::default());
        assert_eq!(again.fixes, [], "a second run changed a {format}");
    }
}

pub(crate) fn statements(text: &str) -> Vec<&str> {
    text.split([';', '\n']).map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// A plan that does not depend on what was fetched, and whose fixes keep their promises, both
/// together and each alone.
#[track_caller]
pub(crate) fn sound_plan(
    scenario: &Scenario,
    targets: &BTreeSet<FindingKey>,
    ruled_out: &RuledOut,
) -> Plan {
    let plan = |world: World<'_>| plan_within(world, targets, ruled_out, &scenario.limits);
    let planned = plan(scenario.world()).unwrap();
    assert_eq!(scenario.on_demand(plan).0, planned);
    let cleared: BTreeSet<_> = planned.fixes.iter().flat_map(Fix::clears).cloned().collect();
    let promised = planned.fixes.iter().flat_map(Fix::clears);
    let mut told: Vec<_> = promised.chain(planned.left.iter().map(|(key, _)| key)).collect();
    told.sort();
    assert_eq!(told, Vec::from_iter(targets), "each target is accounted for once");
    assert!(gated(scenario, &planned.fixes).is_superset(&cleared), "{planned:#?}");
    for fix in &planned.fixes {
        let fixed = gated(scenario, std::slice::from_ref(fix));
        let is_asked_for = !fix.clears().is_empty() || !scenario.limits.steering.to.is_empty();
        assert!(is_asked_for && fixed.is_superset(fix.clears()), "alone: {fix:#?}");
    }
    planned
}

/// The findings that `fixes` clear, in a draft that must pass both lockfile gates.
#[track_caller]
pub(crate) fn gated(scenario: &Scenario, fixes: &[Fix]) -> BTreeSet<FindingKey> {
    let blueprint = draft(scenario, fixes).blueprint;
    let written = written(scenario, &blueprint);
    assert_eq!(check_lockfile(scenario.world(), &blueprint, &written).unwrap(), [], "{fixes:#?}");
    let rescan = rescan(&scenario.project.graph, &written.graph, &scenario.advisories).unwrap();
    for Finding { key, .. } in &rescan.gained {
        let is_planned = fixes.iter().any(|fix| fix.gains().contains(key));
        assert!(is_planned || scenario.limits.ignored.contains(key), "{key:?} in {fixes:#?}");
    }
    rescan.fixed.into_iter().map(|finding| finding.key).collect()
}

/// The project as an obedient manager would write it.
pub(crate) fn written(scenario: &Scenario, blueprint: &Blueprint) -> Project {
    let mut project = Project { graph: blueprint.graph.clone(), ..scenario.project.clone() };
    for new in &blueprint.overrides {
        project.overrides.push(rule(&format!("{}>{}", new.parent, new.name), new.range.as_str()));
    }
    project
}

/// The scenario that a second run would meet.
pub(crate) fn after(scenario: &Scenario, fixes: &[Fix]) -> Scenario {
    let mut next = scenario.clone();
    next.project = written(scenario, &draft(scenario, fixes).blueprint);
    next.written_as(scenario.project.format)
}

pub(crate) fn describe(scenario: &Scenario, plan: &Plan) -> Vec<String> {
    let Draft { blueprint, moves } = draft(scenario, &plan.fixes);
    let fixes = plan.fixes.iter().map(|fix| {
        let clears: Vec<_> = fix.clears().iter().map(|key| key.advisory.as_str()).collect();
        format!(
            "{}: {}{}",
            clears.join(" "),
            describe_moves(fix.moves()),
            describe_gains(fix.gains())
        )
    });
    let ranges = blueprint.ranges.iter().map(|it| {
        format!("range {} {}@{}", NodeId::Workspace(it.workspace.clone()), it.name, it.range)
    });
    let overrides = blueprint
        .overrides
        .iter()
        .map(|it| format!("override {}>{} {}", it.parent, it.name, it.range));
    let is_moved_to =
        |new: &PackageId| moves.iter().any(|it| it.package == new.name && it.to == new.version);
    let added = &blueprint.graph.packages() - &scenario.project.graph.packages();
    let added = added.into_iter().filter(|it| !is_moved_to(it)).map(|it| format!("adds {it}"));
    let left = plan.left.iter().map(|(key, obstacle)| {
        format!("left {} on {}: {obstacle:?}", key.advisory, key.package).replace('"', "")
    });
    fixes.chain(ranges).chain(overrides).chain(added).chain(left).collect()
}

pub(crate) fn describe_moves(moves: &[Move]) -> String {
    let each =
        moves.iter().map(|it| format!("{} {}>{} {:?}", it.package, it.from, it.to, it.strategy));
    each.collect::<Vec<_>>().join(", ").to_lowercase()
}

fn describe_gains<'a>(gains: impl IntoIterator<Item = &'a FindingKey>) -> String {
    let each = gains.into_iter().map(|it| format!(" gains {} on {}", it.advisory, it.package));
    each.collect::<Vec<_>>().concat()
}

/// Plans `scenario`, and expects these offers for what is left, written like fixes.
#[track_caller]
pub(crate) fn check_offers(scenario: &str, expected: &str) {
    let (scenario, nothing) = (Scenario::new(scenario), &RuledOut::default());
    let plan = sound_plan(&scenario, &scenario.targets(), nothing);
    let (advice, _) = scenario.on_demand(|world| advise(world, &plan, nothing, &scenario.limits));
    let described = advice.offers.iter().map(|offer| {
        let clears = offer.clears.iter().map(|it| format!("{} on {}", it.advisory, it.package));
        let (clears, moves) = (clears.collect::<Vec<_>>().join(" "), describe_moves(&offer.moves));
        let gains = describe_gains(offer.gains.iter().map(|it| &it.key));
        format!("{clears}: {moves}{gains} ({})", offer.versions_changed)
    });
    let blocked = advice
        .obstacles
        .iter()
        .map(|(key, it)| format!("left {}: {it:?}", key.advisory).replace('"', ""));
    assert_eq!(described.chain(blocked).collect::<Vec<_>>(), statements(expected));
}

fn draft(scenario: &Scenario, fixes: &[Fix]) -> Draft {
    draft_within(scenario.world(), fixes, &scenario.limits).unwrap()
}
