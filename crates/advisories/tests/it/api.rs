//! The OSV API.

use std::time::Duration;

use advisories::{Advisories, Error, Settings, Source, SourceKind};
use proptest::prelude::*;
use serde_json::json;
use testkit::{Osv, Response};

use crate::machine::{Machine, ids, lookup, mutated, packages, record, seeded};

fn api(osv: &Osv, settings: Settings) -> Advisories {
    Advisories::new(Source::Api(osv.url().parse().unwrap()), settings)
}

fn fetched(osv: &Osv) -> Vec<String> {
    let paths = osv.requests().into_iter().map(|request| request.path);
    let mut ids: Vec<_> =
        paths.filter_map(|it| it.strip_prefix("/v1/vulns/").map(String::from)).collect();
    ids.sort();
    ids
}

#[test]
fn batches_and_pages_are_followed_to_the_end() {
    let records =
        [("A", "p1"), ("B", "p1"), ("C", "p1"), ("D", "p1000"), ("E", "p999"), ("F", "p999")];
    let (machine, osv) = (Machine::new(), Osv::start(records.map(|(id, name)| record(id, name))));
    osv.set_page_size(1);
    let names: Vec<_> = (0..1001).map(|number| format!("p{number}")).collect();
    assert_eq!(ids(&api(&osv, machine.settings()), &names.join(" ")), "A B C D E F");

    let posts = osv.requests().into_iter().filter(|request| request.method == "POST");
    let mut sizes: Vec<_> =
        posts.map(|it| it.json()["queries"].as_array().unwrap().len()).collect();
    sizes.sort_unstable();
    assert_eq!(sizes, [1, 1, 1, 1, 1000]);
}

#[test]
fn a_busy_server_and_a_page_with_only_a_token_are_waited_out() {
    let (machine, osv) = (Machine::new(), Osv::start([record("A", "leaf")]));
    let only_token = Response::json(&json!({ "results": [{ "next_page_token": "0" }] }));
    let mut first =
        [Response::status(429).header("retry-after", "0"), Response::status(503), only_token]
            .into_iter();
    osv.intercept(move |_| first.next());
    assert_eq!(ids(&api(&osv, machine.settings()), "leaf"), "A");
}

#[test]
fn a_record_that_is_listed_before_it_is_served_is_waited_for() {
    let not_found = Response::status(404).body(r#"{"code": 5, "message": "Bug not found."}"#);
    let mut early = [not_found, Response::json(record("A", "other").json())].into_iter();
    let (machine, osv) = (Machine::new(), Osv::start(["A", "B"].map(|id| record(id, "leaf"))));
    osv.intercept(move |request| request.path.ends_with('A').then(|| early.next()).flatten());
    assert_eq!(ids(&api(&osv, machine.settings()), "leaf"), "A B");
    assert_eq!(fetched(&osv), ["A", "A", "A", "B"]);
}

#[test]
fn a_failed_or_partial_answer_is_an_error_and_is_not_cached() {
    let not_found = Response::status(404).body(r#"{"code": 5, "message": "Bug not found."}"#);
    let cases = [
        ("querybatch", Response::status(500)),
        ("querybatch", Response::status(404)),
        ("querybatch", Response::ok("<html>Sign in</html>")),
        ("querybatch", Response::ok("{}")),
        ("querybatch", Response::ok(r#"{"results": []}"#)),
        ("querybatch", Response::ok(r#"{"results": [{}, {}]}"#)),
        ("querybatch", Response::ok(r#"{"results": [null]}"#)),
        ("querybatch", Response::ok(r#"{"results": [{"error": "overloaded"}]}"#)),
        ("querybatch", Response::ok(r#"{"results": [{"next_page_token": "again"}]}"#)),
        ("querybatch", Response::ok(r#"{"results": [{"vulns": [{"id": "../x"}]}]}"#)),
        ("A", Response::status(500)),
        ("A", not_found),
        ("A", Response::ok(r#"{"id": "A"}"#)),
        ("A", Response::json(record("B", "leaf").json())),
        ("A", Response::ok("{").header("content-length", "999")),
    ];
    for (path, answer) in cases {
        let (machine, osv) = (Machine::new(), Osv::start([record("A", "leaf")]));
        let (source, shown) = (api(&osv, machine.settings()), format!("{answer:?}"));
        osv.intercept(move |request| request.path.ends_with(path).then(|| answer.clone()));
        assert!(
            matches!(lookup(&source, "leaf"), Err(Error::Net(_) | Error::Incomplete(_))),
            "{shown}"
        );
        osv.intercept(|_| None);
        assert_eq!(ids(&source, "leaf"), "A", "{shown}");
    }
}

#[test]
fn fresh_answers_are_reused_and_stale_ones_fetch_only_what_changed() {
    let (machine, osv) = (Machine::new(), Osv::start(["A", "B", "C"].map(|id| record(id, "leaf"))));
    let first = lookup(&api(&osv, machine.settings()), "leaf clean").unwrap();
    assert_eq!((first.provenance.kind, first.provenance.records), (SourceKind::Api, 3));
    let (asked, hour) = (first.provenance.as_of.unwrap(), Duration::from_hours(1));
    assert_eq!(first.provenance.age(asked + hour), Some(hour));

    let later = "2021-01-01T00:00:00Z";
    let withdrawn = record("C", "leaf").field("withdrawn", later);
    osv.publish([record("B", "leaf").field("modified", later), withdrawn, record("D", "clean")]);
    let requests = osv.requests().len();
    assert_eq!(lookup(&api(&osv, machine.settings()), "leaf clean").unwrap(), first);
    assert_eq!(osv.requests().len(), requests);

    let mut settings = machine.settings();
    settings.freshness = Duration::ZERO;
    assert_eq!(ids(&api(&osv, settings), "leaf clean"), "D A B");
    assert_eq!(fetched(&osv), ["A", "B", "B", "C", "D"]);
}

#[test]
fn a_cache_that_is_edited_unwritable_or_another_servers_is_not_used() {
    let (machine, osv) = (Machine::new(), Osv::start([record("A", "leaf")]));
    let expected = lookup(&api(&osv, machine.settings()), "leaf").unwrap().set;
    let file = machine.cached("answers").remove(0);
    let mut bytes = fs_err::read(&file).unwrap();
    let at = bytes.windows(5).rposition(|text| text == b"2.0.0").unwrap();
    bytes[at] = b'1';
    fs_err::write(file, bytes).unwrap();
    assert_eq!(lookup(&api(&osv, machine.settings()), "leaf").unwrap().set, expected);

    assert_eq!(ids(&api(&Osv::start([record("B", "leaf")]), machine.settings()), "leaf"), "B");

    let unwritable = Machine::new();
    unwritable.write("cache", "");
    assert_eq!(ids(&api(&osv, unwritable.settings()), "leaf"), "A");
}

#[test]
fn private_names_stay_on_the_machine() {
    let records = [record("A", "@acme/secret"), record("B", "@acme-oss/open")];
    let (machine, osv) = (Machine::new(), Osv::start(records));
    let mut settings = machine.settings();
    settings.private_scopes.insert("@ACME".into());
    let (source, names) = (api(&osv, settings), "@acme/secret @acme-oss/open");
    assert_eq!(ids(&source, names), "B");
    assert_eq!(lookup(&source, names).unwrap().unchecked, ["@acme/secret".parse().unwrap()].into());

    crate::sync::sync(&machine, &osv).unwrap();
    assert_eq!(ids(&source, names), "B A");
    assert!(lookup(&source, names).unwrap().unchecked.is_empty());
    for request in osv.requests() {
        assert!(!(request.path + &String::from_utf8_lossy(&request.body)).contains("secret"));
    }
}

#[test]
fn an_id_leads_to_its_packages_in_any_letter_case() {
    let osv = Osv::start([
        record("GHSA-aaaa", "a").alias("CVE-2020-1"),
        record("GHSA-bbbb", "b").alias("CVE-2020-1"),
        record("GHSA-cccc", "c").alias("CVE-2020-2"),
        record("CVE-2020-2", "").field("affected", json!([])).alias("GHSA-cccc"),
    ]);
    let machine = Machine::new();
    let source = api(&osv, machine.settings());
    let cases =
        [("cve-2020-1", "a b"), ("CVE-2020-2", "c"), ("ghsa-CCCC", "c"), ("CVE-2020-3", "")];
    for (id, expected) in cases {
        assert_eq!(packages(&source, id).unwrap(), expected, "{id}");
    }
    osv.intercept(|_| Some(Response::status(404)));
    assert!(packages(&source, "CVE-2020-3").is_err(), "that 404 is not the API's");
}

#[test]
fn a_source_has_a_fixed_stored_form() {
    let sources = [
        Source::Path("a.zip".into()),
        Source::Api("http://osv.example".parse().unwrap()),
        Source::Synced,
    ];
    let stored = json!([{ "path": "a.zip" }, { "api": "http://osv.example/" }, "synced"]);
    assert_eq!(json!(sources), stored);
    assert_eq!(serde_json::from_value::<[Source; 3]>(stored).unwrap(), sources);
}

#[test]
fn a_mutated_answer_is_an_error_or_still_has_the_advisory() {
    let osv = Osv::start([record("A", "leaf")]);
    let listing =
        mutated(r#"{"id": "A", "modified": "2020-01-01T00:00:00Z"}"#).prop_map(|listed| {
            ("querybatch", [br#"{"results": [{"vulns": ["#, &listed[..], b"]}]}"].concat())
        });
    let fetched = mutated(record("A", "leaf").json().to_string()).prop_map(|bytes| ("A", bytes));
    let machine = Machine::new();
    let mut settings = machine.settings();
    settings.cache_dir = machine.write("cache", "a file, so that no answer is kept");
    let source = api(&osv, settings);
    proptest!(seeded(), |((path, body) in prop_oneof![listing, fetched])| {
        osv.intercept(move |it| it.path.ends_with(path).then(|| Response::ok(body.clone())));
        if let Ok(answer) = lookup(&source, "leaf") {
            prop_assert_eq!(answer.provenance.records, 1);
        }
    });
}
