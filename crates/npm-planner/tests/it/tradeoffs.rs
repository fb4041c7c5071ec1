//! Releases that have flaws of their own.

cases! {
    a_backport_needs_permission:
        ". : a@^1; *a@1.0.0 !CRIT !X; a@1.0.1 !LOW; a@2.0.0"
        => "left CRIT on a@1.0.0: NeedsMajor { package: a@1.0.0, to: 2.0.0 }
            left X on a@1.0.0: NeedsMajor { package: a@1.0.0, to: 2.0.0 }"

    a_backport_is_taken_with_it:
        "allow tradeoff; . : a@1.0.0; *a@1.0.0 !CRIT !X; a@1.0.1 !LOW; a@2.0.0"
        => "CRIT X: a 1.0.0>1.0.1 bump gains LOW on a@1.0.1; range . a@1.0.1"

    a_clean_release_comes_first:
        "allow tradeoff; . : a@^1; *a@1.0.0 !CRIT !X; a@1.0.1 !LOW; a@1.0.2"
        => "CRIT X: a 1.0.0>1.0.2 relock"

    the_best_net_gain_and_not_the_lowest:
        "allow tradeoff; only CRIT; . : a@^1; *a@1.0.0 !CRIT !X !Y; a@1.0.1 !Y !LOW; a@1.0.2 !LOW
         a@1.0.3 !LOW !LOW2"
        => "CRIT: a 1.0.0>1.0.2 relock gains LOW on a@1.0.2"

    not_for_a_flaw_as_severe:
        "allow tradeoff; only X; . : a@^1; *a@1.0.0 !X !Y; a@1.0.1 !Z"
        => "left X on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"

    not_for_one_that_nobody_has_rated:
        "allow tradeoff; only CRIT; . : a@^1; *a@1.0.0 !CRIT !Y; a@1.0.1 !UNRATED"
        => "left CRIT on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"

    not_unless_the_count_falls:
        "allow tradeoff; . : a@^1; *a@1.0.0 !CRIT; a@1.0.1 !LOW"
        => "left CRIT on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"

    never_malware:
        "allow tradeoff; only CRIT; . : a@^1; *a@1.0.0 !CRIT !X; a@1.0.1 : b@^1; b@1.0.0 !MAL"
        => "left CRIT on a@1.0.0: WouldAddFinding { package: b@1.0.0 }"

    the_flaws_of_what_it_brings_in_count:
        "allow tradeoff; . : a@^1; *a@1.0.0 !CRIT !X; a@1.0.1 : b@^1; b@1.0.0 !LOW"
        => "CRIT X: a 1.0.0>1.0.1 relock gains LOW on b@1.0.0; adds b@1.0.0"

    and_may_make_it_not_worth_it:
        "allow tradeoff; only CRIT; . : a@^1; *a@1.0.0 !CRIT !X; a@1.0.1 !LOW : b@^1; b@1.0.0 !LOW2"
        => "left CRIT on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"

    a_pinned_copy_is_traded_through_its_parent:
        "allow tradeoff; . : p@^1; *p@1.0.0 : a@1.0.0; p@1.0.1 : a@1.0.1; *a@1.0.0 !CRIT !X; a@1.0.1 !LOW"
        => "CRIT X: a 1.0.0>1.0.1 bump, p 1.0.0>1.0.1 bump gains LOW on a@1.0.1"

    an_override_below_it_is_carried_over:
        "allow tradeoff; . : a@^1; *a@1.0.0 !CRIT !X : b@1.0.0; a@1.0.1 !LOW : b@1.0.1
         *b@1.0.0 !Y; b@1.0.1 !Y; b@1.0.2"
        => "Y: b 1.0.0>1.0.2 override
            CRIT X: a 1.0.0>1.0.1 relock gains LOW on a@1.0.1; override a@1.0.1>b ^1.0.2"

    a_later_line_needs_both_permissions:
        "allow tradeoff; allow major; . : a@^1; *a@1.0.0 !CRIT !X; a@2.0.0 !LOW"
        => "CRIT X: a 1.0.0>2.0.0 major gains LOW on a@2.0.0; range . a@^2.0.0"

    an_ignored_flaw_blocks_no_release:
        "ignore Y; . : a@^1; *a@1.0.0 !X; a@1.0.1 !Y : b@^1; b@1.0.0 !Y"
        => "X: a 1.0.0>1.0.1 relock; adds b@1.0.0"

    but_a_release_without_it_is_better:
        "ignore Y; . : a@^1; *a@1.0.0 !X; a@1.0.1 !Y; a@1.0.2" => "X: a 1.0.0>1.0.2 relock"

    and_malware_is_never_ignored:
        "ignore MAL; . : a@^1; *a@1.0.0 !X; a@1.0.1 !MAL"
        => "left X on a@1.0.0: WouldAddFinding { package: a@1.0.1 }"

    a_peer_range_that_is_already_violated_is_no_obstacle:
        ". : m@^1; *m@1.0.0 : a@^2 p@^1; *p@1.0.0 : peer:a@^1=>2.0.0; *a@2.0.0 !X; a@2.0.1"
        => "X: a 2.0.0>2.0.1 relock"

    nor_is_it_the_reason_where_a_major_is:
        ". : a@^2 p@^1; *p@1.0.0 : peer:a@^1=>2.0.0; *a@2.0.0 !X; a@3.0.0"
        => "left X on a@2.0.0: NeedsMajor { package: a@2.0.0, to: 3.0.0 }"
}
