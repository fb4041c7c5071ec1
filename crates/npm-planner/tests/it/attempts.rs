//! Subsets of a plan, and plans that follow a failure.

use npm_planner::{Fix, RuledOut, draft, plan};

use crate::outcome::{describe, describe_moves, gated, sound_plan, statements};
use crate::scenario::Scenario;

/// Rules out the last fix of each plan by `verdict`, and expects `outcomes` in turn.
#[track_caller]
fn check(scenario: &str, verdict: fn(&mut RuledOut, Fix), outcomes: &[&str]) {
    let (scenario, mut ruled_out) = (Scenario::new(scenario), RuledOut::default());
    for expected in outcomes {
        let mut plan = sound_plan(&scenario, &scenario.targets(), &ruled_out);
        assert_eq!(describe(&scenario, &plan), statements(expected));
        if let Some(fix) = plan.fixes.pop() {
            verdict(&mut ruled_out, fix);
        }
    }
}

fn fails(ruled_out: &mut RuledOut, fix: Fix) {
    ruled_out.failed.push(fix);
}

fn is_refused(ruled_out: &mut RuledOut, fix: Fix) {
    ruled_out.refused.push(fix);
}

#[test]
fn a_failed_fix_is_repeated_only_when_there_is_no_other() {
    let (first, second) = ("X: a 1.0.0>1.0.1 relock", "X: a 1.0.0>1.0.2 relock");
    check(". : a@^1; *a@1.0.0 !X; a@1.0.1; a@1.0.2", fails, &[first, second, first]);
}

#[test]
fn after_a_failure_comes_the_newest_release_of_the_line() {
    check(
        ". : a@^1; *a@1.0.0 !X; a@1.0.1; a@1.0.2; a@1.4.0; a@2.0.0",
        fails,
        &["X: a 1.0.0>1.0.1 relock", "X: a 1.0.0>1.4.0 relock"],
    );
}

#[test]
fn a_refused_fix_gives_way_to_the_next_strategy_and_never_returns() {
    check(
        ". : a@^1; *a@1.0.0 : b@^1; a@1.1.0; *b@1.0.0 !X; b@1.0.1",
        is_refused,
        &[
            "X: b 1.0.0>1.0.1 relock",
            "X: a 1.0.0>1.1.0 bump",
            "left X on b@1.0.0: Refused { detail: b@1.0.1 could not be locked }",
        ],
    );
}

#[test]
fn a_move_that_is_refused_three_times_is_given_up() {
    check(
        ". : a@^1; *a@1.0.0 !X; a@1.0.1; a@1.0.2; a@1.0.3; a@1.0.4",
        is_refused,
        &[
            "X: a 1.0.0>1.0.1 relock",
            "X: a 1.0.0>1.0.2 relock",
            "X: a 1.0.0>1.0.3 relock",
            "left X on a@1.0.0: Refused { detail: a@1.0.1 could not be locked }",
        ],
    );
}

#[test]
fn a_failed_major_costs_no_smaller_fix() {
    check(
        "allow major; . : a@^1.0.0; *a@1.0.0 !X : b@^1; a@1.0.1 : b@^1; a@2.0.0; a@2.0.1
         *b@1.0.0 !Y; b@2.0.0",
        fails,
        &[
            "X: a 1.0.0>1.0.1 relock; Y: a 1.0.0>2.0.0 major; range . a@^2.0.0",
            "X: a 1.0.0>1.0.1 relock; Y: b 1.0.0>2.0.0 major; override a@1.0.1>b ^2.0.0",
            "X: a 1.0.0>1.0.1 relock; Y: a 1.0.0>2.0.1 major; range . a@^2.0.1",
        ],
    );
}

#[test]
fn any_subset_of_a_plan_can_be_drafted() {
    let scenario = Scenario::new(
        "allow major; . : a@^1 c@^1; *a@1.0.0 !X : b@1.0.0; a@1.0.1 : b@1.0.0
         *b@1.0.0 !Y; b@1.0.1; *c@1.0.0 !Z !W; c@1.0.1 !W; c@2.0.0",
    );
    let fixes = sound_plan(&scenario, &scenario.targets(), &RuledOut::default()).fixes;
    assert_eq!(fixes.iter().map(Fix::is_breaking).collect::<Vec<_>>(), [false, false, false, true]);
    for chosen in 0..16 {
        let subset = fixes.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1);
        let subset: Vec<Fix> = subset.map(|(_, fix)| fix.clone()).collect();
        let cleared = gated(&scenario, &subset);
        assert!(subset.iter().all(|fix| cleared.is_superset(fix.clears())), "{subset:#?}");
    }
    assert_eq!(draft(scenario.world(), &[]).unwrap().blueprint.graph, scenario.project.graph);
}

#[test]
fn moves_that_overlap_are_drafted_as_one() {
    let scenario =
        Scenario::new(". : a@^1; *a@1.0.0 !X : b@1.0.0; a@1.0.1 : b@1.0.0; a@1.0.2; *b@1.0.0 !Y");
    let fixes = sound_plan(&scenario, &scenario.targets(), &RuledOut::default()).fixes;
    assert_eq!(fixes.len(), 2);
    let moves = draft(scenario.world(), &fixes).unwrap().moves;
    assert_eq!(describe_moves(&moves), "a 1.0.0>1.0.2 bump");
}

#[test]
fn a_relock_fetches_only_the_package_that_it_moves() {
    let scenario = Scenario::new(
        ". : a@^1 c@^1; *a@1.0.0 : b@^1 d@^1; *b@1.0.0 !X; b@1.0.1; *c@1.0.0; *d@1.0.0",
    );
    let (_, fetched) =
        scenario.on_demand(|world| plan(world, &scenario.targets(), &RuledOut::default()));
    assert_eq!(fetched, ["b".parse().unwrap()].into());
}
