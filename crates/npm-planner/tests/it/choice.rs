//! Which release is chosen, for a copy and for all that it brings in.

cases! {
    only_a_published_release:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 unpublished; a@1.4.0" => "X: a 1.0.0>1.4.0 relock"

    never_a_prerelease:
        ". : a@>=1.0.0||1.0.1-rc.1; *a@1.0.0 !X; a@1.0.1-rc.1; a@1.0.1" => "X: a 1.0.0>1.0.1 relock"

    never_malware:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 !MAL; a@1.0.2" => "X: a 1.0.0>1.0.2 relock"

    never_malware_even_in_the_place_of_malware:
        ". : a@^1; *a@1.0.0 !MAL !X; a@1.0.1 !MAL"
        => "left MAL on a@1.0.0: NoFix; left X on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"

    never_a_release_with_another_flaw:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 !Y; a@1.0.2" => "X: a 1.0.0>1.0.2 relock"

    never_a_release_that_brings_in_a_flaw:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 : b@^1; a@1.0.2; b@1.0.0 : c@^1; c@1.0.0 !Y"
        => "X: a 1.0.0>1.0.2 relock"

    never_an_older_major:
        "allow major; . : a@*; a@1.0.0; *a@2.0.0 !X; a@2.1.0 !X" => "left X on a@2.0.0: NoFix"

    never_back_and_forth_between_two_flawed_children:
        "allow major; . : a@^1; *a@1.0.0 : b@^1; a@2.0.0 : c@^1; *b@1.0.0 !X; c@1.0.0 !Y"
        => "left X on b@1.0.0: WouldAddFinding { package: c@1.0.0 }"

    not_deprecated_if_another_will_do:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 deprecated; a@1.0.2" => "X: a 1.0.0>1.0.2 relock"

    deprecated_rather_than_flawed_or_breaking:
        "allow major; . : a@*; *a@1.0.0 !X; a@1.0.1 deprecated; a@2.0.0" => "X: a 1.0.0>1.0.1 relock"

    not_one_that_the_running_node_cannot_run:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 node>=22; a@1.0.2 node>=18" => "X: a 1.0.0>1.0.2 relock"

    engines_that_were_already_unmet_are_no_bar:
        ". : a@^1; *a@1.0.0 !X node<10; a@1.0.1 node<10" => "X: a 1.0.0>1.0.1 relock"

    the_projects_oldest_node_counts_for_what_it_ships:
        ". node>=14 : a@^1 dev:b@^1
         *a@1.0.0 !X; a@1.0.1 node>=18; a@1.0.2 node>=14
         *b@1.0.0 !Y; b@1.0.1 node>=18; b@1.0.2 node>=14"
        => "X: a 1.0.0>1.0.2 relock; Y: b 1.0.0>1.0.1 relock"

    not_one_that_is_too_new:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 fresh; a@1.1.0" => "X: a 1.0.0>1.1.0 relock"

    the_managers_cooldown_counts_where_it_is_longer:
        "cooldown 9; . : a@^1 exempt@^1; *a@1.0.0 !X; a@1.1.0 days=8; *exempt@1.0.0 !Y; exempt@1.1.0 days=2
         exempt@1.2.0 days=8"
        => "Y: exempt 1.0.0>1.2.0 relock
            left X on a@1.0.0: TooNew { release: a@1.1.0, until: 2026-01-11T00:00:00Z }"

    not_one_that_was_soon_replaced:
        ". : a@^1; *a@1.0.0 !X; a@1.1.0 days=50; a@1.1.1 days=49; a@1.1.2 days=20"
        => "X: a 1.0.0>1.1.1 relock"

    not_even_if_it_is_locked_anyway:
        ". : a@^1 c@1.1.0; *a@1.0.0 : c@^1=>1.0.0; *c@1.0.0 !X; *c@1.1.0 days=50; c@1.1.1 days=49"
        => "X: c 1.0.0>1.1.1 relock"

    nor_for_a_major:
        "allow major; . : a@^1; *a@1.0.0 !X; a@2.0.0 days=50; a@2.0.1 days=49"
        => "X: a 1.0.0>2.0.1 major; range . a@^2.0.1"

    nor_for_a_dependency_new_or_replaced:
        ". : a@^1; *a@1.0.0 !X : b@^0.1; a@1.0.1 : b@^0.3 c@^1; *b@0.1.0; b@0.3.0 days=50; b@0.3.1 days=49
         c@1.0.0 days=50; c@1.0.1 days=49 : d@^1; d@1.0.0"
        => "X: a 1.0.0>1.0.1 relock; adds b@0.3.1; adds c@1.0.1; adds d@1.0.0"

    one_whose_replacement_is_too_new_waits_for_it:
        ". : a@^1; *a@1.0.0 !X; a@1.1.0 days=4; a@1.1.1 days=2"
        => "left X on a@1.0.0: TooNew { release: a@1.1.1, until: 2026-01-11T00:00:00Z }"

    a_new_dependency_may_be_newer_than_its_dependent:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 days=60 : b@^1; b@1.0.0 days=70; b@1.1.0 days=20"
        => "X: a 1.0.0>1.0.1 relock; adds b@1.1.0"

    one_that_serves_every_dependent:
        ". : a@^1 b@^1; *a@1.0.0 : c@^1; *b@1.0.0 : c@1.0.0||^1.2; *c@1.0.0 !X; c@1.1.0; c@1.2.0"
        => "X: c 1.0.0>1.2.0 relock"

    one_that_is_locked_anyway:
        ". : a@^1 c@1.2.0; *a@1.0.0 : c@^1=>1.0.0; *c@1.0.0 !X; c@1.1.0; *c@1.2.0"
        => "X: c 1.0.0>1.2.0 relock"

    a_new_release_keeps_the_dependencies_that_still_fit:
        ". : a@^1; *a@1.0.0 !X : b@^1 c@^1; a@1.0.1 : b@^1 c@^1.1
         *b@1.0.0; b@1.1.0; *c@1.0.0; c@1.1.0; c@1.2.0"
        => "X: a 1.0.0>1.0.1 relock; adds c@1.1.0"

    a_new_dependency_gets_the_newest_release_that_is_fit:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 : b@^1
         b@1.0.0; b@1.1.0; b@1.2.0 deprecated; b@1.3.0 !Y; b@1.4.0 fresh latest; b@1.5.0"
        => "X: a 1.0.0>1.0.1 relock; adds b@1.1.0"

    a_new_dependency_gets_a_release_that_adds_least:
        ". : a@^1; *a@1.0.0 !X; a@1.0.1 : b@^1; b@1.0.0; b@1.1.0 : c@^1; c@1.0.0"
        => "X: a 1.0.0>1.0.1 relock; adds b@1.0.0"

    a_new_release_brings_every_platforms_package:
        ". : a@^1; *a@1.0.0 !X : opt:linux@1.0.0 opt:mac@1.0.0
         a@1.0.1 : opt:linux@1.0.1 opt:mac@1.0.1 opt:never@1.0.1
         *linux@1.0.0; linux@1.0.1; *mac@1.0.0; mac@1.0.1"
        => "X: a 1.0.0>1.0.1 relock; adds linux@1.0.1; adds mac@1.0.1"

    a_new_release_obeys_the_projects_overrides:
        "override b 2.0.0; . : a@^1; *a@1.0.0 !X; a@1.0.1 : b@^1; b@1.0.0; b@2.0.0"
        => "X: a 1.0.0>1.0.1 relock; adds b@2.0.0"

    a_copy_moves_within_the_projects_override:
        "override b ^2; . : a@^1; *a@1.0.0 : b@^1=>2.0.0; b@1.9.0; *b@2.0.0 !X; b@2.0.1"
        => "X: b 2.0.0>2.0.1 relock"
}
