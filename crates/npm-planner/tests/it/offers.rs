//! The steps that are offered for what a plan leaves.

use crate::outcome::{check, check_offers};

#[test]
fn a_backport_is_offered_before_a_major() {
    check_offers(
        ". : a@^1; *a@1.0.0 !CRIT !X !Y; a@1.0.1 !Y !LOW; a@2.0.0",
        "CRIT on a@1.0.0 X on a@1.0.0: a 1.0.0>1.0.1 relock gains LOW on a@1.0.1 (2)",
    );
}

#[test]
fn one_step_clears_all_of_a_copy_and_starts_from_the_version_that_the_plan_leaves() {
    check_offers(
        ". : a@^1; *a@1.0.0 !X !Y !Z; a@1.0.1 !Y !Z; a@2.0.0 !Z; a@3.0.0",
        "Y on a@1.0.0 Z on a@1.0.0: a 1.0.1>3.0.0 major (2)",
    );
}

#[test]
fn it_has_every_major_and_gain_that_it_needs() {
    check_offers(
        ". : a@^1 host@^1; *a@1.0.0 !CRIT !X : peer:host@^1; a@2.0.0 !LOW : peer:host@^2
         *host@1.0.0; host@2.0.0",
        "CRIT on a@1.0.0 X on a@1.0.0: a 1.0.0>2.0.0 major, host 1.0.0>2.0.0 major gains LOW on a@2.0.0 (4)",
    );
}

#[test]
fn nothing_is_offered_against_a_hold_or_without_a_fix() {
    check_offers("hold a; . : a@^1 b@^1; *a@1.0.0 !X; a@2.0.0; *b@1.0.0 !Y", "");
}

#[test]
fn a_major_that_a_hold_would_block_is_not_advised() {
    check_offers(
        "hold b; . : a@^1; *a@1.0.0 !X : b@^1; a@2.0.0 : b@^2; *b@1.0.0; b@2.0.0",
        "left X: Unmovable { dependent: (steering), request: b@1.0.0 }",
    );
}

/// `a` drops `b`, which has no fix, in a major that also drops `others` more packages.
fn drop_with(others: usize) -> String {
    let each = |form: fn(usize) -> String| (0..others).map(form).collect::<Vec<_>>().concat();
    let (asked, locked) = (each(|n| format!(" p{n}@^1")), each(|n| format!("; *p{n}@1.0.0")));
    format!("allow major; . : a@^1; *a@1.0.0 : b@^1{asked}; a@2.0.0; *b@1.0.0 !X{locked}")
}

#[test]
fn majors_that_only_drop_a_package_at_a_high_cost_are_a_choice() {
    let taken = "X: a 1.0.0>2.0.0 major; range . a@^2.0.0";
    check(&drop_with(97), taken);
    check(&drop_with(98), "left X on b@1.0.0: NoFix");
    check_offers(&drop_with(98), "X on b@1.0.0: a 1.0.0>2.0.0 major (101)");
    check(&format!("allow major=a; {}", drop_with(98)), taken);
}
