//! Cases and results are valid by construction, and round-trip byte for byte.

use std::num::NonZeroU32;

use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult};
use vocab::{CostSummary, GateSummary};

const CASE_ID: &str = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
const DIGEST: &str = "blake3:[0-9a-f]{64}";
const FAILURE: &str = "[a-z][a-z0-9_]{0,8}\\.[a-z][a-z0-9_]{0,8}";
const ULID: &str = "[0-7][0-9A-HJKMNP-TV-Z]{25}";

fn case() -> VulnRemediationCase {
    VulnRemediationCase::new(CASE_ID, "shop", "CVE-2021-3749", "none", "apply")
        .expect("a valid case")
}

fn completed() -> Value {
    json!({
        "case_id": CASE_ID,
        "cost_summary": { "cassette_replays": 3, "tokens_in": 1, "tokens_out": 2 },
        "evidence_references": [{ "ref": "patch.diff" }, { "ref": "report.md" }],
        "failure_modes": [],
        "gate_summary": { "attempts": 1, "last_outcome": "pass" },
        "patch_digest": SutDigest::of(b"patch"),
        "sut_digest": SutDigest::of(b"sut"),
        "terminal_state": "completed",
    })
}

fn sorted_json(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

/// Asserts that the object at `pointer` may neither lose a key nor gain one.
#[track_caller]
fn check_closed<T: DeserializeOwned>(valid: &Value, pointer: &str) {
    assert!(T::deserialize(valid).is_ok());
    let object = valid.pointer(pointer).and_then(Value::as_object).expect("an object");
    for key in object.keys().map(String::as_str).chain(["unknown"]) {
        let mut toggled = object.clone();
        if toggled.remove(key).is_none() {
            toggled.insert(key.to_owned(), json!(1));
        }
        let mut edited = valid.clone();
        *edited.pointer_mut(pointer).expect("an object") = toggled.into();
        let error = T::deserialize(&edited).err().map(|error| error.to_string());
        assert!(error.is_some_and(|error| error.contains(key)), "{edited}");
    }
}

#[test]
fn every_field_is_required_and_no_other_is_allowed() {
    check_closed::<VulnRemediationCase>(&json!(case()), "");
    let mut failed = completed();
    failed["terminal_state"] = json!("failed_unrecoverable");
    failed["failure_modes"] = json!(["phase6.failed_rejected"]);
    failed["patch_digest"] = Value::Null;
    for pointer in ["", "/cost_summary", "/gate_summary", "/evidence_references/0"] {
        check_closed::<VulnRemediationResult>(&failed, pointer);
    }
}

#[test]
fn only_a_completed_result_has_a_patch_and_no_failure() {
    for state in ["completed", "awaiting_human_review", "failed_unrecoverable"] {
        for (has_patch, has_failure) in [(false, false), (false, true), (true, false), (true, true)]
        {
            let mut result = completed();
            result["terminal_state"] = json!(state);
            result["patch_digest"] = json!(has_patch.then(|| SutDigest::of(b"patch")));
            result["failure_modes"] = json!(Vec::from_iter(has_failure.then_some("a.b")));
            let is_valid = has_patch == (state == "completed") && has_failure != has_patch;
            assert_eq!(
                VulnRemediationResult::from_json(&result.to_string()).is_ok(),
                is_valid,
                "{result}"
            );
        }
    }
}

#[test]
fn the_gates_have_not_run_exactly_when_there_was_no_attempt() {
    for outcome in ["pass", "fail_retryable", "fail_terminal", "not_run"] {
        for attempts in [0, 2] {
            let mut result = completed();
            result["gate_summary"] = json!({ "attempts": attempts, "last_outcome": outcome });
            let read = VulnRemediationResult::from_json(&result.to_string()).ok();
            let gates =
                read.map(|it| (it.gate_summary().attempt_count(), it.gate_summary().all_passed()));
            let is_valid = (attempts == 0) == (outcome == "not_run");
            assert_eq!(gates, is_valid.then_some((attempts, outcome == "pass")));
        }
    }
}

#[test]
fn a_built_result_has_the_documented_json() {
    let patch = vocab::Digest::of(b"patch").into();
    let result =
        VulnRemediationResult::completed(case().case_id().clone(), SutDigest::of(b"sut"), patch)
            .with_gates(GateSummary::passed(NonZeroU32::MIN))
            .with_cost(CostSummary::new(1, 2, 3))
            .with_evidence(
                ["report.md", "patch.diff", "report.md"].map(|name| name.parse().unwrap()),
            );
    assert_eq!(result.to_json(), sorted_json(completed()));
}

#[test]
fn a_cases_digest_is_stable() {
    let json = r#"{"case_id":"01ARZ3NDEKTSV4RRFFQ69G5FAV","cassette_id":"none","cve":"CVE-2021-3749","execution_mode":"apply","repo_fixture":"shop"}"#;
    assert_eq!(case().digest(), vocab::Digest::of(json.as_bytes()));
}

fn case_fields() -> impl Strategy<Value = [String; 5]> {
    [
        ULID,
        "[a-z][a-z0-9_-]{0,127}",
        "CVE-[0-9]{4}-[0-9]{4,7}",
        "[A-Za-z0-9_-]{1,128}",
        "dry_run|apply|replay",
    ]
}

fn case_of([id, fixture, cve, cassette, mode]: &[String; 5]) -> VulnRemediationCase {
    VulnRemediationCase::new(id, fixture, cve, cassette, mode).expect("valid fields")
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_case_round_trips(fields in case_fields()) {
        let case = case_of(&fields);
        let json = case.to_json();
        prop_assert_eq!(&json, &sorted_json(json!(case)));
        prop_assert_eq!(VulnRemediationCase::from_json(&json)?, case);
    }

    #[test]
    fn every_field_changes_a_cases_digest(fields in case_fields(), others in case_fields()) {
        for at in 0..fields.len() {
            let mut changed = fields.clone();
            changed[at].clone_from(&others[at]);
            prop_assert_eq!(case_of(&changed).digest() == case_of(&fields).digest(), changed == fields);
        }
    }

    #[test]
    fn every_result_that_can_be_built_round_trips(
        (id, sut, patch, reason, other) in (ULID, DIGEST, DIGEST, FAILURE, FAILURE),
        (tokens_in, tokens_out, replays) in any::<(u64, u64, u64)>(),
        attempts: u32,
        evidence in prop::collection::vec("[a-d\u{e9}\"]{1,8}\\.md", 0..3),
    ) {
        let gates = NonZeroU32::new(attempts % 4).map_or(GateSummary::NOT_RUN, GateSummary::failed_terminal);
        for bare in [
            VulnRemediationResult::completed(id.parse()?, sut.parse()?, patch.parse()?),
            VulnRemediationResult::awaiting_human_review(id.parse()?, sut.parse()?, reason.parse()?, [other.parse()?]),
            VulnRemediationResult::failed_unrecoverable(id.parse()?, sut.parse()?, reason.parse()?),
        ] {
            let result = bare
                .with_gates(gates)
                .with_cost(CostSummary::new(tokens_in, tokens_out, replays))
                .with_evidence(evidence.iter().map(|name| name.parse().unwrap()));
            let json = result.to_json();
            prop_assert_eq!(&json, &sorted_json(json!(result)));
            prop_assert_eq!(VulnRemediationResult::from_json(&json)?, result);
        }
    }
}
