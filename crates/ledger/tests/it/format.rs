//! Pins format 1. The literals come from the specification, through another BLAKE3 binding.
//!
//! If one of them changes, stored runs no longer verify: add a format instead.

use ledger::{Anchor, Change, Header, Memo, State, Tip};
use serde_json::value::RawValue;
use vocab::ReasonId;

use crate::{KEY, blob, run};

const GENESIS: &str = "blake3:b2513d93c128eb5d86bf289314114559bd72b423261616251157573471657f97";
const HEAD: &str = "blake3:1c52c7983eab8a2e449399d3ff703ddb836e425064369d549bf584aca109716c";
const ANCHOR: &str = "blake3:4b06ac671b865c76e2f33e44751edcb122a8515209d894ac0e44144ce7649adf";
const MEMO: &str = "blake3:56fcf9e79ad118f89083a698b53bc3962999b04928c5f712c51d49cea98c5b74";
const TOKEN: &str = "c5c7edb642ffcd78de6925729bb06e2e";

#[test]
fn the_chain_head_and_every_other_seal_are_pinned() {
    let header = Header {
        task: ReasonId::literal("demo"),
        project: "/srv/app".into(),
        case: None,
        blobs: vec![blob("snapshot")],
        options: RawValue::from_string(r#"{"depth":1}"#.into()).unwrap(),
    };
    assert_eq!(header.seal(&KEY, run()).genesis, GENESIS);
    let genesis = GENESIS.parse().unwrap();

    let states = [
        State::PlanReady { plan: blob("plan") },
        State::PatchApplied { patch: blob("patch") },
        State::Completed { report: blob("report"), patch: blob("patch") },
    ];
    let tip = states.into_iter().fold(Tip::genesis(run(), genesis), |tip, next| {
        let outcome = ReasonId::literal("ok");
        let change =
            Change { next, outcome, evidence: blob("evidence"), attachments: vec![blob("log")] };
        tip.extend(&KEY, change).unwrap().tip()
    });
    assert_eq!(tip.head.to_string(), HEAD);

    let anchor = format!("1 00000000000000000003 {HEAD} {ANCHOR}");
    assert_eq!(Anchor::at(&KEY, &tip).to_string(), anchor);
    assert_eq!(anchor.parse(), Ok(Anchor::at(&KEY, &tip)));
    assert_eq!(Memo::new(&KEY, genesis, "task/probe".into(), b"passed".into()).seal, MEMO);
    assert_eq!(KEY.review_token(run(), tip.head, blob("handoff")), TOKEN);
}

#[test]
fn bytes_cannot_move_between_sealed_fields() {
    let memo = |name: &str, value: &str| Memo::new(&KEY, blob(""), name.into(), value.into()).seal;
    assert_ne!(memo("ab", "c"), memo("a", "bc"));
}
