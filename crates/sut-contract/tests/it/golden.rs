//! The contract equals its snapshot, and the snapshot equals the one that was decided on.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;
use vocab::Digest;

use crate::drift::{Drift, classify};
use crate::snapshot;

const DECISION: &str = "docs/decisions/0001-stable-contract.md";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
fn the_contract_matches_its_pinned_snapshot() {
    let (mut changes, mut worst, mut whole) = (String::new(), None, String::new());
    for (name, now) in snapshot::take() {
        let file = in_repository("golden/contract").join(name);
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            fs_err::write(&file, &now).unwrap();
        }
        if let Some(drift) = classify(name, &fs_err::read_to_string(file).unwrap(), &now) {
            writeln!(changes, "golden/contract/{name}: {drift:?}").unwrap();
            worst = worst.max(Some(drift));
        }
        write!(whole, "{name} {}\n{now}", now.len()).unwrap();
    }
    match worst {
        Some(Drift::Additive) => panic!(
            "{changes}The change is additive. Run `UPDATE_GOLDEN=1 cargo test -p sut-contract`, \
             review the diff, and pin the new digest in {DECISION}."
        ),
        Some(Drift::Breaking) => panic!(
            "{changes}The change is breaking. Undo it, or supersede {DECISION} and release a new \
             major version."
        ),
        None => {}
    }

    let digest = Digest::of(whole.as_bytes());
    let decision = fs_err::read_to_string(in_repository(DECISION)).unwrap();
    assert!(
        decision.contains(&format!("Snapshot: `{digest}`")),
        "golden/contract was regenerated, and {DECISION} does not pin it. \
         If the change is agreed, record there what changed, and: Snapshot: `{digest}`"
    );
}

#[test]
fn the_contract_has_four_names() {
    let names = "SutDigest\nVulnRemediationCase\nVulnRemediationResult\nVulnRemediationSut\n";
    assert_eq!(snapshot::take()["names.txt"], names);
}

/// Asserts that `schema` gives every value a type, and every object a closed set of required keys.
fn check_typed(schema: &Value) {
    let is_typed = ["type", "$ref", "anyOf"].iter().any(|keyword| schema.get(keyword).is_some());
    assert!(is_typed, "an untyped value: {schema}");
    if schema["type"] == "object" {
        let names: Value = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect();
        assert_eq!(schema["additionalProperties"], false, "{schema}");
        assert_eq!(schema["required"], names, "{schema}");
    }
    let named =
        ["properties", "$defs"].into_iter().filter_map(|keyword| schema[keyword].as_object());
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    named
        .flat_map(|map| map.values())
        .chain(choices)
        .chain(schema.get("items"))
        .for_each(check_typed);
}

#[test]
fn no_contract_type_holds_untyped_json() {
    let snapshot = snapshot::take();
    for name in ["case.schema.json", "result.schema.json"] {
        check_typed(&serde_json::from_str(&snapshot[name]).unwrap());
    }
}
