//! Which states follow which, and what each holds.

use std::collections::BTreeSet;

use ledger::StateKind::{
    AwaitingHumanReview as Review, Completed, FailedUnrecoverable as Failed, GateFailedRetryable,
    NeedsPlan, PatchApplied, PlanReady,
};
use ledger::{Change, State, StateKind, Tip};
use vocab::ReasonId;

use crate::{KEY, blob, run};

const EDGES: [(StateKind, &[StateKind]); 7] = [
    (NeedsPlan, &[PlanReady, Review, Failed]),
    (PlanReady, &[PatchApplied, NeedsPlan, Review, Failed]),
    (PatchApplied, &[Completed, GateFailedRetryable, Review, Failed]),
    (GateFailedRetryable, &[NeedsPlan, Review, Failed]),
    (Review, &[NeedsPlan, PlanReady, Failed]),
    (Completed, &[]),
    (Failed, &[]),
];

/// A change to `kind` that holds all that it can.
fn change_to(kind: StateKind) -> Change {
    let (reason, report, patch) = (ReasonId::literal("why"), blob("report"), blob("patch"));
    let next = match kind {
        NeedsPlan => State::NeedsPlan { ruled_out: Some(blob("ruled out")) },
        PlanReady => State::PlanReady { plan: blob("plan") },
        PatchApplied => State::PatchApplied { patch },
        GateFailedRetryable => State::GateFailedRetryable { failure: blob("failure") },
        Review => State::AwaitingHumanReview {
            reason: reason.clone(),
            handoff: blob("handoff"),
            plan: Some(blob("plan")),
            report: Some(report),
            patch: Some(patch),
        },
        Completed => State::Completed { report, patch },
        Failed => State::FailedUnrecoverable { reason: reason.clone(), report: Some(report) },
    };
    Change { next, outcome: reason, evidence: blob("evidence"), attachments: vec![blob("log")] }
}

#[test]
fn every_pair_of_states_follows_the_edge_table() {
    assert_eq!(EDGES.map(|(from, _)| from), StateKind::ALL);
    for (from, allowed) in EDGES {
        let mut tip = Tip::genesis(run(), blob("genesis"));
        tip.state = from;
        for to in StateKind::ALL {
            let sealed = tip.extend(&KEY, change_to(to));
            assert_eq!(sealed.is_ok(), allowed.contains(&to), "{from} to {to}");
        }
    }
}

#[test]
fn a_change_names_every_digest_that_its_row_stores() {
    for kind in StateKind::ALL {
        let change = change_to(kind);
        let payload = serde_json::to_string(&change.next).unwrap();
        assert!(payload.starts_with(&format!("{{\"{kind}\":")), "{payload}");

        let mut stored: BTreeSet<_> = payload.split('"').filter_map(|it| it.parse().ok()).collect();
        stored.extend([blob("evidence"), blob("log")]);
        assert_eq!(change.blobs().collect::<BTreeSet<_>>(), stored, "{kind}");
    }
}
