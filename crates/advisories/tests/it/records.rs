//! What one OSV record means.

use model::{Advisory, Severity};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::machine::{Machine, ids, lookup, mutated, packages, record, seeded};

fn read(record: &Value) -> Advisory {
    let machine = Machine::new();
    let source = machine.open(&machine.write("a.json", record.to_string()));
    lookup(&source, "leaf").unwrap().set.iter().next().unwrap().1[0].clone()
}

/// A record whose one entry has `fields` besides its package.
fn with_entry(mut fields: Value) -> Value {
    fields["package"] = json!({ "ecosystem": "npm", "name": "leaf" });
    json!({ "id": "GHSA-1", "affected": [fields] })
}

/// A range from `kind=version` words.
fn range(events: &str) -> Value {
    let events = events.split(' ').map(|event| event.split_once('=').unwrap());
    let events: Vec<_> = events.map(|(kind, version)| json!({ kind: version })).collect();
    json!({ "ranges": [{ "type": "ECOSYSTEM", "events": events }] })
}

#[test]
fn versions_that_cannot_be_read_widen_a_range() {
    let git = json!([{ "type": "GIT", "events": [{ "introduced": "0" }, { "fixed": "abc123" }] }]);
    let cases = [
        (range("introduced=1.90 fixed=2"), "1.90.0 1.99.0", "1.89.9 2.0.0"),
        (range("introduced=0 last_affected=1.2"), "1.2.9", "1.3.0-rc.1"),
        (range("introduced=0 last_affected=1"), "1.9.0", "2.0.0"),
        (range("introduced=v1.0.0 fixed=2026.03.28"), "2026.3.27", "0.9.0 2026.3.28"),
        (range("introduced=junk fixed=2.0.0"), "0.0.1", "2.0.0"),
        (range("fixed=2.0.0"), "0.0.1", "2.0.0"),
        (range("introduced=1.0.0 fixed=1.2.3.4"), "9.0.0", "0.9.0"),
        (range("introduced=0 fixed=1.0.0 introduced=junk fixed=3.0.0"), "2.0.0", ""),
        (range("introduced=0 fixed=1.0.0 introduced=junk"), "2.0.0", ""),
        (range("introduced=0 limit=2.0.0"), "1.0.0", "2.0.0"),
        (range("introduced=0 limit=2.0.0 limit=*"), "3.0.0", ""),
        (json!({ "versions": ["12.0", "1.0.0", "junk"] }), "12.0.0 1.0.0", "1.0.1"),
        (json!({ "versions": ["1.0.0"], "ranges": git }), "1.0.0", "1.0.1"),
        (json!({ "ranges": git }), "1.0.0", ""),
        (json!({ "versions": ["junk"] }), "1.0.0", ""),
        (json!({ "versions": null, "ranges": [{ "type": "SEMVER", "events": [] }] }), "1.0.0", ""),
    ];
    for (entry, affected, clean) in cases {
        let flaw = read(&with_entry(entry.clone())).affected;
        for (versions, expected) in [(affected, true), (clean, false)] {
            for version in versions.split_whitespace() {
                assert_eq!(
                    flaw.contains(&version.parse().unwrap()),
                    expected,
                    "{version} in {entry}"
                );
            }
        }
    }
}

#[test]
fn severity_comes_from_malware_then_the_label_then_cvss() {
    let high = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H";
    let critical = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N";
    let cases = [
        ("GHSA-1", json!({ "severity": "medium" }), vec![high], Severity::Moderate, false),
        ("GHSA-1", json!({ "severity": 7 }), vec![high], Severity::High, false),
        ("GHSA-1", json!(null), vec![high, critical, "junk"], Severity::Critical, false),
        ("GHSA-1", json!({}), vec!["CVSS:3.1/junk"], Severity::Unknown, false),
        ("MAL-2025-1", json!({}), vec![], Severity::Critical, true),
        (
            "GHSA-1",
            json!({ "severity": "LOW", "cwe_ids": ["CWE-506"] }),
            vec![],
            Severity::Critical,
            true,
        ),
        ("GHSA-1", json!({ "cwes": [{ "cweId": "CWE-506" }] }), vec![], Severity::Critical, true),
    ];
    for (id, extra, scores, severity, malware) in cases {
        let scores: Vec<_> = scores.iter().map(|score| json!({ "score": score })).collect();
        let record = record(id, "leaf").field("database_specific", extra).field("severity", scores);
        let advisory = read(record.json());
        assert_eq!((advisory.severity, advisory.malware), (severity, malware), "{record:?}");
    }
}

#[test]
fn a_summary_is_one_short_line_of_plain_text() {
    let summary = |summary: &str, details: &str| {
        read(record("A", "leaf").field("summary", summary).field("details", details).json()).summary
    };
    assert_eq!(summary("a\x1b[2J\nb", "c"), "a\u{fffd}[2J b");
    assert_eq!(summary("", "\nFirst line.\nSecond."), "First line.");
    assert_eq!(summary(&"é".repeat(999), "").chars().count(), 301);
}

#[test]
fn only_current_npm_entries_count() {
    let entry = |ecosystem, name| json!({ "package": { "ecosystem": ecosystem, "name": name } });
    let entries = json!([
        entry("PyPI", "snake"),
        entry("npm", "a"),
        entry("npm", "@s/b"),
        entry("npm", "no/name"),
        {}
    ]);
    let records = [
        record("GHSA-wide", "").field("affected", entries).alias("CVE-2020-1").alias("not an id"),
        record("GHSA-gone", "a").field("withdrawn", "2021-01-01T00:00:00Z").alias("CVE-2020-2"),
        record("GHSA-zero", "a").field("withdrawn", "0001-01-01T00:00:00Z"),
        record("PYSEC-1", "").field("affected", json!([entry("PyPI", "a")])),
    ];
    let machine = Machine::new();
    let file = machine
        .write("all.json", json!(records.each_ref().map(testkit::Advisory::json)).to_string());
    let source = machine.open(&file);
    assert_eq!(ids(&source, "a snake"), "GHSA-wide GHSA-zero");
    assert_eq!(lookup(&source, "a").unwrap().provenance.records, 3);
    for (id, expected) in
        [("cve-2020-1", "@s/b a"), ("ghsa-WIDE", "@s/b a"), ("CVE-2020-2", ""), ("PYSEC-1", "")]
    {
        assert_eq!(packages(&source, id).unwrap(), expected, "{id}");
    }
}

/// A record with every kind of text that is parsed further.
fn full_record() -> Value {
    let vectors = [
        "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H",
        "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N",
    ];
    let mut record = with_entry(range("introduced=1.2 last_affected=2.0.0-rc.1 limit=3"));
    record["severity"] = vectors.map(|vector| json!({ "score": vector })).into();
    record["modified"] = "2021-01-01T00:00:00.5Z".into();
    record["aliases"] = json!(["CVE-2020-1"]);
    record
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn spoiling_bounds_never_clears_a_version(
        bounds in prop::collection::btree_set(1..12_u32, 1..6),
        spoilt in any::<[bool; 6]>(),
    ) {
        let flaw = |spoilt: [bool; 6]| {
            let event = |(at, major): (usize, _)| {
                let junk = if spoilt[at] { "?" } else { "" };
                format!("{}={major}.0.0{junk}", ["introduced", "fixed"][at % 2])
            };
            let events: Vec<_> = bounds.iter().enumerate().map(event).collect();
            read(&with_entry(range(&events.join(" ")))).affected
        };
        let (whole, spoilt) = (flaw([false; 6]), flaw(spoilt));
        for version in (0..13).map(|major| format!("{major}.0.0").parse().unwrap()) {
            prop_assert!(spoilt.contains(&version) || !whole.contains(&version), "{version}");
        }
    }

    #[test]
    fn a_mutated_record_is_read_or_refused_by_name(bytes in mutated(full_record().to_string())) {
        let machine = Machine::new();
        if let Err(error) = lookup(&machine.open(&machine.write("a.json", bytes)), "leaf") {
            let message = error.to_string();
            prop_assert!(message.contains("a.json") && !message.contains(char::is_control), "{message}");
        }
    }
}
