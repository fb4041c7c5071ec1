//! The cheapest strategy that works is the one taken.

use npm_planner::RuledOut;

use crate::outcome::{describe_moves, sound_plan};
use crate::scenario::Scenario;

cases! {
    a_clean_project_needs_nothing:
        ". : a@^1; *a@1.0.0; a@1.0.1" => ""

    a_transitive_copy_is_relocked_to_the_lowest_safe_release:
        ". : a@^1; *a@1.0.0 : b@^1; a@1.1.0 : b@^1.2
         *b@1.0.0 !X; b@1.0.1 !X; b@1.0.2; b@1.2.0"
        => "X: b 1.0.0>1.0.2 relock"

    a_direct_dependency_in_range_keeps_its_manifest:
        ". : a@^1.0.0; *a@1.0.0 !X; a@1.0.1" => "X: a 1.0.0>1.0.1 relock"

    a_range_that_spans_lines_is_relocked_across_them:
        ". : a@^1; *a@1.0.0 : b@>=1; *b@1.0.0 !X; b@2.0.0" => "X: b 1.0.0>2.0.0 relock"

    several_advisories_make_one_move:
        ". : a@^1; *a@1.0.0 : b@1.0.0
         *b@1.0.0 !X !Y !Z; b@1.0.1 !Y !Z; b@1.1.0 !Z; b@1.2.0; b@1.3.0"
        => "X Y Z: b 1.0.0>1.2.0 override; override a@1.0.0>b ^1.2.0"

    a_move_clears_what_it_can_of_a_copy:
        ". : a@^1; *a@1.0.0 !X !Y; a@1.0.1 !Y"
        => "X: a 1.0.0>1.0.1 relock; left Y on a@1.0.0: NoFix"

    a_move_for_one_target_clears_the_copys_other_findings:
        "only X; . : a@^1 b@^1; *a@1.0.0 !X !Y; a@1.0.1 !Y; a@1.0.2; *b@1.0.0 !Z; b@1.0.1"
        => "X: a 1.0.0>1.0.2 relock"

    each_copy_stays_in_its_own_line:
        ". : a@^1 b@^1; *a@1.0.0 : c@^2; *b@1.0.0 : c@^4
         *c@2.0.0 !X; c@2.0.1; *c@4.0.0 !X; c@4.0.1"
        => "X: c 2.0.0>2.0.1 relock; X: c 4.0.0>4.0.1 relock"

    a_safe_copy_beside_a_flawed_one_is_left_alone:
        ". : a@^1 c@^2; *a@1.0.0 : c@~1.0.0; *c@1.0.0 !X; c@1.1.0; *c@2.0.0; c@2.0.1"
        => "X: c 1.0.0>1.1.0 override; override a@1.0.0>c ^1.1.0"

    a_copy_is_split_between_dependents_that_disagree:
        ". : a@^1 b@^1; *a@1.0.0 : c@~1.0.0; *b@1.0.0 : c@1.0.0||1.1.0
         *c@1.0.0 !X; c@1.0.1; c@1.1.0"
        => "X: c 1.0.0>1.0.1 relock, c 1.0.0>1.1.0 relock"

    a_pinned_direct_dependency_is_raised_in_each_workspace:
        ". : a@1.0.0; ./w : dev:a@~1.0.0; *a@1.0.0 !X; a@1.1.0"
        => "X: a 1.0.0>1.1.0 bump; range . a@1.1.0; range w a@~1.1.0"

    a_raised_range_keeps_its_style:
        "allow major; ./a : p@1; ./b : p@1.x; ./c : p@1.0; ./d : p@1.0.x; ./e : p@^1.0.0
         ./f : p@=1.0.0; ./g : p@<2; *p@1.0.0 !X; p@2.1.3"
        => "X: p 1.0.0>2.1.3 major; range a p@2; range b p@2.x; range c p@2.1; range d p@2.1.x
            range e p@^2.1.3; range f p@=2.1.3; range g p@^2.1.3"

    an_alias_is_matched_by_its_real_name:
        ". : x@npm:y@1.0.0 z@npm:w@^1; *y@1.0.0 !X; y@1.0.1; *w@1.0.0; w@1.0.1; x@1.0.0 !Y"
        => "X: y 1.0.0>1.0.1 bump; range . x@1.0.1"

    a_parent_that_frees_the_copy_beats_an_override:
        ". : a@^1; *a@1.0.0 : b@1.0.0; a@1.0.1 : b@1.0.0; a@1.0.2 : b@1.0.1; a@1.1.0 : b@1.0.1
         *b@1.0.0 !X; b@1.0.1"
        => "X: a 1.0.0>1.0.2 bump, b 1.0.0>1.0.1 bump"

    // This and the next are the worked example in docs/planning.md.
    one_fix_relocks_one_edge_and_bumps_the_owner_of_another:
        ". : cli@^1 server@^1; *cli@1.0.0 : parser@^1.0.0
         *server@1.0.0 : parser@1.0.0; server@1.1.0 : parser@1.0.1
         *parser@1.0.0 !X; parser@1.0.1"
        => "X: parser 1.0.0>1.0.1 bump, server 1.0.0>1.1.0 bump"

    one_fix_relocks_one_edge_and_overrides_another:
        ". : cli@^1 server@^1; *cli@1.0.0 : parser@^1.0.0; *server@1.0.0 : parser@1.0.0
         *parser@1.0.0 !X; parser@1.0.1"
        => "X: parser 1.0.0>1.0.1 override; override server@1.0.0>parser ^1.0.1"

    a_parent_may_drop_a_copy_that_has_no_fix:
        ". : a@^1; *a@1.0.0 : b@^1; a@1.1.0; *b@1.0.0 !X" => "X: a 1.0.0>1.1.0 bump"

    a_parent_may_go_back_to_a_release_from_before_the_flaw:
        ". : a@^1; *a@1.0.0 : b@^2; a@1.1.0 : b@^1; b@1.0.0; *b@2.0.0 !X"
        => "X: a 1.0.0>1.1.0 bump, b 2.0.0>1.0.0 bump"

    the_nearest_ancestor_that_can_move_does:
        ". : a@^1; *a@1.0.0 : b@^1; a@1.1.0 : b@^1.1
         *b@1.0.0 : c@1.0.0; b@1.1.0 : c@1.1.0; *c@1.0.0 : d@1.0.0; c@1.1.0 : d@2.0.0
         *d@1.0.0 !X; d@2.0.0"
        => "X: b 1.0.0>1.1.0 bump, d 1.0.0>2.0.0 bump; adds c@1.1.0"

    a_chain_of_pins_is_climbed_to_the_manifest:
        ". : a@1.0.0; *a@1.0.0 : b@1.0.0; a@1.0.1 : b@1.0.1; a@1.0.2 : b@1.0.2
         *b@1.0.0 : c@1.0.0; b@1.0.1 : c@1.0.0; b@1.0.2 : c@1.0.1; *c@1.0.0 !X; c@1.0.1"
        => "X: a 1.0.0>1.0.2 bump, c 1.0.0>1.0.1 bump; range . a@1.0.2; adds b@1.0.2"

    a_cycle_is_climbed_once:
        ". : a@^1; *a@1.0.0 : b@1.0.0; *b@1.0.0 : a@^1 c@1.0.0; *c@1.0.0 !X; c@1.0.1"
        => "X: c 1.0.0>1.0.1 override; override b@1.0.0>c ^1.0.1"

    one_ancestor_move_serves_two_copies:
        ". : a@^1; *a@1.0.0 : b@1.0.0 c@1.0.0; a@1.1.0 : b@1.0.1 c@1.0.1
         *b@1.0.0 !X; b@1.0.1; *c@1.0.0 !Y; c@1.0.1"
        => "X Y: a 1.0.0>1.1.0 bump, b 1.0.0>1.0.1 bump, c 1.0.0>1.0.1 bump"

    an_override_is_bounded_and_names_only_the_parent_that_pins:
        ". : a@^1 b@^1; *a@1.0.0 : c@0.2.0; *b@1.0.0 : c@^0.2.0; *c@0.2.0 !X; c@0.2.5; c@1.0.0"
        => "X: c 0.2.0>0.2.5 override; override a@1.0.0>c ^0.2.5"

    a_parent_may_take_a_line_that_a_relock_may_not:
        ". : a@^1; *a@1.0.0 : b@>=1; a@1.1.0 : b@^2; *b@1.0.0 : c@^1; b@2.0.0; *c@1.0.0 !X"
        => "X: a 1.0.0>1.1.0 bump; adds b@2.0.0"

    an_ancestor_is_overridden_where_the_copy_has_no_fix_in_line:
        ". : a@^1; *a@1.0.0 : b@1.0.0; *b@1.0.0 : c@^1; b@1.1.0 : c@^2; *c@1.0.0 !X; c@2.0.0"
        => "X: b 1.0.0>1.1.0 override, c 1.0.0>2.0.0 relock; override a@1.0.0>b ^1.1.0"

    a_bundled_copy_goes_with_the_package_that_bundles_it:
        ". : a@^1; *a@1.0.0 : bundled:b@^1.0.0; a@1.0.1 : bundled:b@^1.0.0; a@1.0.2 : bundled:b@^1.0.1
         *b@1.0.0 !X hidden; b@1.0.1"
        => "X: a 1.0.0>1.0.2 bump, b 1.0.0>1.0.1 bump"

    a_transitive_copy_goes_back_when_nothing_newer_is_safe:
        ". : a@^1; *a@1.0.0 : b@^1; b@1.0.0; b@1.1.0; *b@1.2.0 !X"
        => "X: b 1.2.0>1.1.0 relock"

    a_breaking_bump_beats_a_breaking_override:
        "allow major; . : a@^1.0.0; *a@1.0.0 : b@^1; a@2.0.0 : b@^2; a@3.0.0; *b@1.0.0 !X; b@2.0.0"
        => "X: a 1.0.0>2.0.0 major, b 1.0.0>2.0.0 major; range . a@^2.0.0"

    a_breaking_override_is_the_last_resort:
        "allow major; . : a@^1; *a@1.0.0 : b@^1; *b@1.0.0 !X; b@2.0.0; b@3.0.0"
        => "X: b 1.0.0>2.0.0 major; override a@1.0.0>b ^2.0.0"

    a_major_is_not_taken_where_a_smaller_move_does:
        "allow major; . : a@^1; *a@1.0.0 : b@1.0.0; a@2.0.0; *b@1.0.0 !X; b@1.0.1"
        => "X: b 1.0.0>1.0.1 override; override a@1.0.0>b ^1.0.1"

    dropping_a_package_comes_after_the_majors_that_have_a_fix:
        "allow major; . : a@^1 b@^1; *a@1.0.0 : c@^1 d@^1; a@2.0.0; *b@1.0.0 : c@^1; b@2.0.0
         *c@1.0.0 !X; *d@1.0.0 !Y; d@2.0.0"
        => "Y: a 1.0.0>2.0.0 major; X: a 1.0.0>2.0.0 major, b 1.0.0>2.0.0 major
            range . a@^2.0.0; range . b@^2.0.0"

    a_major_is_a_fix_of_its_own:
        "allow major; . : a@^1.0.0; *a@1.0.0 !X !Y; a@1.0.1 !Y; a@2.0.0"
        => "X: a 1.0.0>1.0.1 relock; Y: a 1.0.0>2.0.0 major; range . a@^2.0.0"
}

#[test]
fn an_override_goes_ahead_of_a_bump_that_changes_too_much() {
    let with_new_packages = |count, safe| {
        let asked: Vec<_> = (0..count).map(|n| format!("p{n}@1.0.0")).collect();
        let (asked, published) = (asked.join(" "), asked.join("; "));
        let scenario = Scenario::new(&format!(
            ". : a@^1; *a@1.0.0 : b@1.0.0; a@1.1.0 : {asked}; *b@1.0.0 !X; {safe}; {published}"
        ));
        let plan = sound_plan(&scenario, &scenario.targets(), &RuledOut::default());
        describe_moves(plan.fixes[0].moves())
    };
    assert_eq!(with_new_packages(19, "b@1.0.1"), "a 1.0.0>1.1.0 bump");
    assert_eq!(with_new_packages(20, "b@1.0.1"), "b 1.0.0>1.0.1 override");
    assert_eq!(with_new_packages(20, "b@2.0.0"), "a 1.0.0>1.1.0 bump");
}

#[test]
fn a_parents_bump_is_not_charged_for_what_an_override_would_bring_in_too() {
    let each = |form: fn(usize) -> String| (10..40).map(form).collect::<Vec<_>>().concat();
    let (asked, published) = (each(|n| format!(" p{n}@^1")), each(|n| format!("; p{n}@1.0.0")));
    crate::outcome::check(
        &format!(
            ". : a@^1; *a@1.0.0 : b@1.0.0; a@1.1.0 : b@1.1.0; *b@1.0.0 !X; b@1.1.0 :{asked}{published}"
        ),
        &format!(
            "X: a 1.0.0>1.1.0 bump, b 1.0.0>1.1.0 bump{}",
            each(|n| format!("; adds p{n}@1.0.0"))
        ),
    );
}
