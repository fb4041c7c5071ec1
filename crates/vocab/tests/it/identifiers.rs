//! Every identifier, with its parser.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::str::FromStr;

use proptest::prelude::*;
use regex::Regex;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use vocab::{
    CaseId, CassetteId, CveId, Digest, ExecutionMode, FailureModeId, InvalidValue, LastOutcome,
    PatchDigest, ReasonId, RepoFixture, RunId, TerminalState,
};

/// Checks that the parser, serde and the schema agree on each sample. Returns the type's name.
#[track_caller]
fn check<T>(valid: &[&str], invalid: &[&str]) -> String
where
    T: FromStr<Err = InvalidValue> + Display + Debug + Serialize + DeserializeOwned + JsonSchema,
{
    let name = T::schema_name().into_owned();
    let schema = schemars::schema_for!(T);
    let schema_allows = |text: &str| match (schema.get("pattern"), schema.get("enum")) {
        (Some(pattern), _) => Some(Regex::new(pattern.as_str()?).ok()?.is_match(text)),
        (_, words) => Some(words?.as_array()?.contains(&json!(text))),
    };
    for &text in valid {
        assert_eq!(text.parse::<T>().map(|value| value.to_string()).as_deref(), Ok(text));
        let read: T =
            serde_json::from_value(json!(text)).expect("serde takes what the parser does");
        assert_eq!(json!(read), json!(text));
        assert_ne!(schema_allows(text), Some(false), "{name}'s schema refuses {text:?}");
    }
    let padded = [format!("{}\n", valid[0]), format!(" {}", valid[0]), String::new()];
    for text in invalid.iter().copied().chain(padded.iter().map(String::as_str)) {
        let error = text.parse::<T>().expect_err(text).to_string();
        assert!(error.starts_with(&format!("invalid {name} ")), "{error}");
        assert!(serde_json::from_value::<T>(json!(text)).is_err(), "serde takes {text:?}");
        assert_ne!(schema_allows(text), Some(true), "{name}'s schema allows {text:?}");
    }
    name
}

/// The types that this crate's source gives a parser.
fn declared() -> BTreeSet<String> {
    let declaration = r"(?m)^(?:impl (?:\w+::)*FromStr for |(?:crate::)?(?:identifier|patterned|keyword|digest_text)!\((?:\s*(?:///|#\[).*)*\s*)(\w+)";
    let declaration = Regex::new(declaration).expect("the pattern is a constant");
    let mut names = BTreeSet::new();
    for file in fs_err::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).expect("the source") {
        let text = fs_err::read_to_string(file.expect("an entry").path()).expect("a flat folder");
        names.extend(declaration.captures_iter(&text).map(|found| found[1].to_owned()));
    }
    names
}

#[test]
fn every_identifier_is_listed_with_its_parser() {
    let (longest, too_long) = ("a".repeat(128), "a".repeat(129));
    let ulid = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
    let not_ulids =
        [&ulid[1..], &ulid.to_lowercase(), &ulid.replace('0', "8"), &ulid.replace('V', "U")];
    let digest = format!("blake3:{}", "0a".repeat(32));
    let not_digests =
        [&digest[7..], &digest[..70], &digest.replace("0a", "0A"), &format!("{digest}0")];

    let listed = BTreeSet::from([
        check::<CaseId>(&[ulid], &not_ulids),
        check::<CassetteId>(&["A-b_9", &longest], &["a.b", "é", &too_long]),
        check::<CveId>(
            &["CVE-2021-3749", "CVE-2021-1234567"],
            &["CVE-2021-123", "cve-2021-1234", "CVE-21-1234", "CVE-٢٠٢١-1234"],
        ),
        check::<Digest>(&[&digest], &not_digests),
        // It is written as an object, and has the tests of `evidence.rs`.
        "EvidenceRef".to_owned(),
        check::<ExecutionMode>(&["dry_run", "apply", "replay"], &["dry-run", "Apply"]),
        check::<FailureModeId>(&["phase6.hitl_dry_run", "a.b"], &["a", "a.b.c", "a.1", "A.b"]),
        check::<LastOutcome>(&["pass", "fail_retryable", "fail_terminal", "not_run"], &["fail"]),
        check::<PatchDigest>(&[&digest], &not_digests),
        check::<ReasonId>(&["dry_run"], &["a.b", "1a"]),
        check::<RepoFixture>(&["a", "node_ts-2", &longest], &["../a", "a/b", "1a", "A", &too_long]),
        check::<RunId>(&[ulid], &not_ulids),
        check::<TerminalState>(
            &["completed", "awaiting_human_review", "failed_unrecoverable"],
            &["needs_plan"],
        ),
    ]);
    assert_eq!(listed, declared(), "list each identifier here, with what it accepts and refuses");
}

#[test]
fn a_digest_is_plain_blake3() {
    let empty = "blake3:af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262";
    assert_eq!(Digest::of(b"").to_string(), empty);
}

proptest! {
    #[test]
    fn digests_round_trip(bytes: [u8; 32]) {
        let digest = Digest::from_bytes(bytes);
        prop_assert_eq!(PatchDigest::from(digest).as_str().parse(), Ok(digest));
    }

    #[test]
    fn one_wrong_character_spoils_a_digest(bytes: [u8; 32], at in 7..71_usize, wrong in "[^0-9a-f]") {
        let mut text = Digest::from_bytes(bytes).to_string();
        text.replace_range(at..=at, &wrong);
        prop_assert!(text.parse::<Digest>().is_err() && text.parse::<PatchDigest>().is_err());
    }

    #[test]
    fn a_failure_id_is_two_snake_case_words(text in "[ab_1A-]{0,3}\\.?[ab_1.]{0,3}") {
        let is_word = |part: &str| part.parse::<ReasonId>().is_ok();
        let expected = text.split_once('.').is_some_and(|(space, why)| is_word(space) && is_word(why));
        prop_assert_eq!(text.parse::<FailureModeId>().is_ok(), expected);
    }

    #[test]
    fn every_reason_makes_valid_failure_ids(text in "[a-z][a-z0-9_]{0,20}") {
        let reason = text.parse()?;
        prop_assert_eq!(format!("phase6.hitl_{text}").parse(), Ok(FailureModeId::hitl(&reason)));
        prop_assert_eq!(format!("phase6.failed_{text}").parse(), Ok(FailureModeId::failed(&reason)));
    }
}
