//! Each finding that is left has its true reason.

use model::Obstacle;
use npm_planner::{RuledOut, plan};

use crate::scenario::Scenario;

cases! {
    no_fix:
        ". : a@^1; *a@1.0.0 : b@^1; a@2.0.0 : b@^1; *b@1.0.0 !X; b@1.1.0 !X"
        => "left X on b@1.0.0: NoFix"

    only_a_prerelease:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1-rc.1"
        => "left X on a@1.0.0: OnlyPrerelease { release: a@1.0.1-rc.1 }"

    only_a_downgrade_of_a_direct_dependency:
        ". : a@^1; a@1.0.0; a@1.1.0; *a@1.2.0 !X"
        => "left X on a@1.2.0: OnlyOlder { release: a@1.1.0 }"

    the_package_is_unpublished:
        ". : a@^1; *a@1.0.0 !X unpublished" => "left X on a@1.0.0: Unpublished { package: PackageName(a) }"

    a_dependency_of_the_fix_is_unpublished:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 : b@^1" => "left X on a@1.0.0: Unpublished { package: PackageName(b) }"

    a_major_of_the_package:
        ". : a@^0.1; *a@0.1.0 !X; a@0.2.0 !X; a@0.3.0; a@1.0.0"
        => "left X on a@0.1.0: NeedsMajor { package: a@0.1.0, to: 0.3.0 }"

    a_major_of_the_direct_dependency_above_it:
        ". : a@^1; *a@1.0.0 : b@^1; a@2.0.0 : b@^2; *b@1.0.0 : c@^1; b@2.0.0 : c@^2
         *c@1.0.0 !X; c@2.0.0"
        => "left X on c@1.0.0: NeedsMajor { package: a@1.0.0, to: 2.0.0 }"

    a_breaking_override:
        ". : a@^1; *a@1.0.0 : b@^1; *b@1.0.0 !X; b@2.0.0"
        => "left X on b@1.0.0: NeedsMajor { package: b@1.0.0, to: 2.0.0 }"

    no_major_is_promised_where_another_dependent_would_keep_the_copy:
        ". : a@^1 b@^1; *a@1.0.0 : c@^1; a@2.0.0; *b@1.0.0 : c@^1; *c@1.0.0 !X"
        => "left X on c@1.0.0: NoFix"

    a_major_that_drops_a_package_with_no_fix:
        ". : a@^1; *a@1.0.0 : c@^1; a@2.0.0; *c@1.0.0 !X"
        => "left X on c@1.0.0: NeedsMajor { package: a@1.0.0, to: 2.0.0 }"

    no_one_major_is_named_where_several_would_have_to_drop_it:
        ". : a@^1 b@^1; *a@1.0.0 : c@^1; a@2.0.0; *b@1.0.0 : c@^1; b@2.0.0; *c@1.0.0 !X"
        => "left X on c@1.0.0: NoFix"

    the_projects_override_and_not_the_dependents:
        "allow major; override b 1.0.0; . : a@^1; *a@1.0.0 : b@^1; a@1.1.0 : b@^1.0.1
         *b@1.0.0 !X; b@1.0.1"
        => "left X on b@1.0.0: BlockedByOverride { selector: b }"

    an_override_under_another_parent_is_not_to_blame:
        "override z>b 1.0.0; . : a@^1; *a@1.0.0 : b@^1; *b@1.0.0 !X; b@1.0.1"
        => "X: b 1.0.0>1.0.1 relock"

    a_peer:
        "allow major; . : host@^1 plugin@^1; *host@1.0.0 !X; host@1.1.0; *plugin@1.0.0 : peer:host@~1.0"
        => "left X on host@1.0.0: BlockedByPeer { required_by: plugin@1.0.0, peer: PackageName(host), range: ~1.0 }"

    a_major_of_a_plugin:
        ". : host@^1 plugin@^1; *host@1.0.0 !X; host@1.1.0
         *plugin@1.0.0 : peer:host@~1.0; plugin@2.0.0 : peer:host@^1"
        => "left X on host@1.0.0: NeedsMajor { package: plugin@1.0.0, to: 2.0.0 }"

    a_newer_node:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 node>=22; a@2.0.0 node>=24"
        => "left X on a@1.0.0: NeedsNewerNode { release: a@1.0.1, node: >=22 }"

    too_new_with_the_date_it_lifts:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 fresh; a@2.0.0"
        => "left X on a@1.0.0: TooNew { release: a@1.0.1, until: 2026-01-12T00:00:00Z }"

    a_dependency_of_the_fix_is_too_new:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 : b@^1; b@1.0.0 fresh"
        => "left X on a@1.0.0: TooNew { release: b@1.0.0, until: 2026-01-12T00:00:00Z }"

    bundled:
        "allow major; . : a@^1; *a@1.0.0 : bundled:b@^1; *b@1.0.0 !X hidden; b@1.0.1"
        => "left X on b@1.0.0: Bundled { inside: a@1.0.0 }"

    patched:
        ". : a@^1; *a@1.0.0 !X patched; a@1.0.1" => "left X on a@1.0.0: Patched"

    a_patched_parent_gets_an_override:
        ". : a@^1; *a@1.0.0 patched : b@1.0.0; a@1.0.1 : b@1.0.1; *b@1.0.0 !X; b@1.0.1"
        => "X: b 1.0.0>1.0.1 override; override a@1.0.0>b ^1.0.1"

    the_fix_would_drop_a_patched_release:
        ". : a@^1; *a@1.0.0 !X : b@^1; a@1.0.1; *b@1.0.0 patched"
        => "left X on a@1.0.0: BlockedByPatch { package: b@1.0.0 }"

    asked_for_by_a_tag:
        ". : a@latest=>1.0.0; *a@1.0.0 !X; a@1.0.1"
        => "left X on a@1.0.0: Unmovable { dependent: ., request: a@latest }"

    a_dependents_alias_cannot_be_overridden:
        ". : a@^1; *a@1.0.0 : x@npm:b@1.0.0; *b@1.0.0 !X; b@1.0.1"
        => "left X on b@1.0.0: Unmovable { dependent: a@1.0.0, request: x@npm:b@1.0.0 }"

    extraneous:
        ".; *a@1.0.0 !X; a@1.0.1" => "left X on a@1.0.0: Extraneous"

    the_fix_has_a_flaw_of_its_own:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 !Y" => "left X on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"
}

#[test]
fn a_chain_of_pins_too_long_to_climb() {
    let link = |n| format!("*p{n}@1.0.0 : p{}@1.0.0;", n + 1);
    let chain: String = (0..40).map(link).collect();
    let scenario = Scenario::new(&format!(". : p0@^1; p0@1.1.0; {chain} *p40@1.0.0 !X"));
    let plan = plan(scenario.world(), &scenario.targets(), &RuledOut::default()).unwrap();
    assert_eq!(plan.left[0].1, Obstacle::SearchLimit);
}
