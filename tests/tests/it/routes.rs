//! The chains that the scenarios expect. Together they take every edge that the plugin has.

use std::collections::BTreeSet;

use workflow::StateKind::{
    self, AwaitingHumanReview as Review, Completed, FailedUnrecoverable as Failed,
    GateFailedRetryable as GateFailed, NeedsPlan, PatchApplied, PlanReady,
};

/// A route that no scenario compares a chain with is dead code, which the lints refuse.
macro_rules! routes {
    ($($name:ident: $chain:expr;)+) => {
        $(pub(crate) const $name: &[StateKind] = &$chain;)+

        fn all() -> Vec<Vec<StateKind>> {
            vec![$($chain.to_vec()),+]
        }
    };
}

routes! {
    CLEAN: [PlanReady, PatchApplied, Completed];
    RETRIED: [PlanReady, PatchApplied, GateFailed, NeedsPlan, PlanReady, PatchApplied, Completed];
    EXHAUSTED: [
        PlanReady, PatchApplied, GateFailed, NeedsPlan, PlanReady, PatchApplied, GateFailed, Review,
    ];
    REFUSED_ONCE: [PlanReady, NeedsPlan, PlanReady, PatchApplied, Completed];
    REFUSED_THEN_PAUSED: [PlanReady, NeedsPlan, Review];
    PAUSED_WITH_A_PLAN: [PlanReady, Review];
    PAUSED_WITH_A_PATCH: [PlanReady, PatchApplied, Review];
    PLAN_APPROVED: [PlanReady, Review, PlanReady, PatchApplied, Completed];
    PERMISSION_GRANTED: [Review, NeedsPlan, PlanReady, PatchApplied, Completed];
    REJECTED: [PlanReady, Review, Failed];
    FAILED_AT_ONCE: [Failed];
    FAILED_WITH_A_PLAN: [PlanReady, Failed];
    FAILED_WITH_A_PATCH: [PlanReady, PatchApplied, Failed];
}

#[test]
fn the_scenarios_take_every_edge() {
    let mut taken = BTreeSet::new();
    for route in all() {
        taken.extend([NeedsPlan].into_iter().chain(route.clone()).zip(route));
    }
    let pairs = StateKind::ALL.into_iter().flat_map(|from| StateKind::ALL.map(|to| (from, to)));
    let untaken: Vec<_> =
        pairs.filter(|&(from, to)| from.leads_to(to) && !taken.contains(&(from, to))).collect();
    // The ledger allows this edge, but the node that follows a failed gate never fails a run.
    assert_eq!(untaken, [(GateFailed, Failed)]);
}
