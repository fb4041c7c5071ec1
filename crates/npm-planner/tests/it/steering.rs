//! Named majors, holds and chosen releases.

cases! {
    only_the_named_package_leaves_its_line:
        "allow major=a; . : a@^1 b@^1; *a@1.0.0 !X; a@2.0.0; *b@1.0.0 !Y; b@2.0.0"
        => "X: a 1.0.0>2.0.0 major; range . a@^2.0.0
            left Y on b@1.0.0: NeedsMajor { package: b@1.0.0, to: 2.0.0 }"

    a_named_parent_frees_its_child:
        "allow major=a; . : a@^1; *a@1.0.0 : b@^1; a@2.0.0 : b@^2; *b@1.0.0 !X; b@2.0.0"
        => "X: a 1.0.0>2.0.0 major, b 1.0.0>2.0.0 major; range . a@^2.0.0"

    a_wide_range_lets_no_other_parent_break:
        "allow major=c; . : a@* c@^1; *a@1.0.0 : b@^1; a@2.0.0; *b@1.0.0 !X; *c@1.0.0"
        => "left X on b@1.0.0: NeedsMajor { package: a@1.0.0, to: 2.0.0 }"

    a_held_package_stays:
        "allow major; hold a; . : a@^1 b@^1; *a@1.0.0 !X; a@1.0.1; a@2.0.0; *b@1.0.0 !Y; b@1.0.1"
        => "Y: b 1.0.0>1.0.1 relock
            left X on a@1.0.0: Unmovable { dependent: (steering), request: a@1.0.0 }"

    a_held_parent_is_overridden_and_not_bumped:
        "hold a; . : a@^1; *a@1.0.0 : b@1.0.0; a@1.0.1 : b@1.0.1; *b@1.0.0 !X; b@1.0.1"
        => "X: b 1.0.0>1.0.1 override; override a@1.0.0>b ^1.0.1"

    no_other_fix_takes_a_held_package_along:
        "hold b; . : a@^1; *a@1.0.0 !X : b@^1; a@1.0.1 : b@^1.1; a@1.0.2 : b@^1; *b@1.0.0; b@1.1.0"
        => "X: a 1.0.0>1.0.2 relock"

    a_chosen_release_is_taken_in_place_of_the_lowest:
        "to a@1.0.3; . : a@^1; *a@1.0.0 !X; a@1.0.1; a@1.0.3; a@1.0.4" => "X: a 1.0.0>1.0.3 relock"

    it_may_be_a_major:
        "to a@2.0.0; . : a@^1; *a@1.0.0 !X; a@1.0.1; a@2.0.0"
        => "X: a 1.0.0>2.0.0 major; range . a@^2.0.0"

    or_older:
        "to a@1.0.0; . : a@^1.1.0; a@1.0.0; *a@1.1.0 !X" => "X: a 1.1.0>1.0.0 bump; range . a@^1.0.0"

    or_a_prerelease:
        "to a@1.0.1-rc.1; . : a@1.0.0; *a@1.0.0 !X; a@1.0.1-rc.1"
        => "X: a 1.0.0>1.0.1-rc.1 bump; range . a@1.0.1-rc.1"

    one_that_is_still_flawed_fixes_nothing:
        "to a@1.0.1; . : a@^1; *a@1.0.0 !X; a@1.0.1 !X; a@1.0.2"
        => ": a 1.0.0>1.0.1 relock
            left X on a@1.0.0: Unmovable { dependent: (steering), request: a@1.0.1 }"

    one_that_gains_a_flaw_is_refused:
        "to a@1.0.1; . : a@^1; *a@1.0.0 !X; a@1.0.1 !Y; a@1.0.2"
        => "left X on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"

    one_that_was_never_published_is_named:
        "to a@1.0.9; . : a@^1; *a@1.0.0 !X; a@1.0.1" => "left X on a@1.0.0: Unpublished { package: PackageName(a) }"

    it_allows_no_major_of_another_copy:
        "to a@2.0.1; . : a@^2 b@^1; *b@1.0.0 : a@^1; *a@1.0.0 !X; *a@2.0.0 !Y; a@2.0.1"
        => "Y: a 2.0.0>2.0.1 relock; left X on a@1.0.0: NeedsMajor { package: a@1.0.0, to: 2.0.1 }"

    it_leaves_the_copies_of_other_lines_alone:
        "to a@2.0.2; . : a@^2 b@^1; *b@1.0.0 : a@^1; *a@1.0.0 !X; a@1.0.1; *a@2.0.0 !Y; a@2.0.1; a@2.0.2"
        => "Y: a 2.0.0>2.0.2 relock; X: a 1.0.0>1.0.1 relock"
}
