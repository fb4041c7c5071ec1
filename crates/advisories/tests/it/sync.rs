//! The index of OSV's export.

use advisories::{Advisories, Error, Source, Synced};
use proptest::prelude::*;
use testkit::{Osv, Response};

use crate::machine::{Machine, ids, lookup, mutated, packages, record, run, seeded, zip};

const LATER: &str = "2021-01-01T00:00:00.123456Z";

pub(crate) fn sync(machine: &Machine, osv: &Osv) -> Result<Synced, Error> {
    let (export, settings) = (osv.export_url().parse().unwrap(), machine.settings());
    run(async move { advisories::sync(&export, &settings.cache_dir, &settings.client).await })
}

fn synced(machine: &Machine) -> Advisories {
    Advisories::new(Source::Synced, machine.settings())
}

#[test]
fn updates_give_what_a_full_download_would() {
    let newest = record("C", "c").field("modified", "2030-01-01T00:00:00Z");
    let osv = Osv::start([record("A", "a").alias("CVE-1"), record("B", "b"), newest]);
    let machine = Machine::new();
    assert!(matches!(lookup(&synced(&machine), "a"), Err(Error::NotSynced)));
    let first = sync(&machine, &osv).unwrap();
    assert_eq!((first.updated, first.provenance.records), (None, 3));
    assert_eq!(lookup(&synced(&machine), "a").unwrap().provenance, first.provenance);

    // All three are older than the newest record that the index has.
    let moved = record("A", "moved").field("modified", LATER);
    let withdrawn = record("B", "b").field("modified", LATER).field("withdrawn", LATER);
    osv.publish([moved, withdrawn, record("D", "c")]);
    assert_eq!(sync(&machine, &osv).unwrap().updated, Some(3));
    assert_eq!(sync(&machine, &osv).unwrap().updated, Some(0));
    assert_eq!(
        osv.requests().iter().filter(|request| request.path.ends_with("all.zip")).count(),
        1
    );
    assert_eq!(ids(&synced(&machine), "a b c moved"), "C D A");
    assert_eq!(packages(&synced(&machine), "CVE-1").unwrap(), "");

    let other = Machine::new();
    sync(&other, &osv).unwrap();
    assert_eq!(
        synced(&other).content_digest().unwrap(),
        synced(&machine).content_digest().unwrap()
    );
}

#[test]
fn a_failed_sync_keeps_the_old_index() {
    let cut_short = || Response::ok("PK").header("content-length", "999");
    let no_list = || ("csv", Response::status(404));
    let cases = [
        vec![("csv", Response::status(500))],
        vec![("csv", Response::ok(""))],
        vec![("csv", Response::ok("<html>"))],
        vec![("B.json", cut_short())],
        vec![("B.json", Response::ok("{}"))],
        vec![no_list(), ("zip", cut_short())],
        vec![no_list(), ("zip", Response::ok("PK"))],
        vec![no_list(), ("zip", Response::ok(zip(&[])))],
    ];
    for answers in cases {
        let (machine, osv) = (Machine::new(), Osv::start([record("A", "leaf")]));
        sync(&machine, &osv).unwrap();
        let (before, shown) = (lookup(&synced(&machine), "leaf").unwrap(), format!("{answers:?}"));
        osv.publish([record("B", "leaf")]);
        osv.intercept(move |request| {
            answers.iter().find(|(end, _)| request.path.ends_with(end)).map(|it| it.1.clone())
        });
        assert!(sync(&machine, &osv).is_err(), "{shown}");
        assert_eq!(lookup(&synced(&machine), "leaf").unwrap(), before, "{shown}");
        assert!(machine.cached("zip").is_empty(), "{shown}");
    }
}

#[test]
fn an_interrupted_sync_keeps_the_old_index_and_does_not_hinder_the_next() {
    let (machine, osv) = (Machine::new(), Osv::start([record("A", "leaf")]));
    sync(&machine, &osv).unwrap();
    osv.publish([record("B", "leaf")]);

    let (export, settings) = (osv.export_url().parse().unwrap(), machine.settings());
    let (syncing, handle) = futures::future::abortable(async move {
        advisories::sync(&export, &settings.cache_dir, &settings.client).await
    });
    osv.intercept(move |request| {
        if request.path.ends_with("B.json") {
            handle.abort();
        }
        None
    });
    assert!(run(syncing).is_err(), "it was dropped part of the way");
    // A killed process would also leave these.
    machine.write("cache/advisories-v1/staged", "lockmend advisory index 1\n");
    machine.write("cache/advisories-v1/download.zip", "PK");
    assert_eq!(ids(&synced(&machine), "leaf"), "A");

    assert_eq!(sync(&machine, &osv).unwrap().updated, Some(1));
    assert_eq!(ids(&synced(&machine), "leaf"), "A B");
    assert!(machine.cached("zip").is_empty() && !machine.at("cache/advisories-v1/staged").exists());
}

#[test]
fn a_mutated_index_is_called_damaged_or_answers_as_before() {
    let (machine, osv) = (Machine::new(), Osv::start([record("A", "a"), record("B", "b")]));
    sync(&machine, &osv).unwrap();
    let (index, source) = (machine.cached("index").remove(0), synced(&machine));
    let before = lookup(&source, "a b clean").unwrap();
    proptest!(seeded(), |(bytes in mutated(fs_err::read(&index).unwrap()))| {
        fs_err::write(&index, bytes).unwrap();
        match lookup(&source, "a b clean") {
            Ok(answer) => prop_assert_eq!(&answer, &before),
            Err(error) => prop_assert!(matches!(error, Error::Damaged), "{error}"),
        }
    });
}

#[test]
fn a_mutated_change_list_is_an_error_or_leads_to_the_change() {
    let osv = Osv::start([record("A", "leaf")]);
    let machine = Machine::new();
    sync(&machine, &osv).unwrap();
    let index = machine.cached("index").remove(0);
    let (old, client) = (fs_err::read(&index).unwrap(), machine.settings().client);
    osv.publish([record("B", "leaf")]);
    let list = "\u{feff}2020-01-01T00:00:00.000001Z,B\r\n2020-01-01T00:00:00Z,A\r\n";
    // An edit that turns `B` into `A` gives a sound list that leaves `B` out.
    let lists = mutated(list).prop_filter("names B", |list| list.contains(&b'B'));
    proptest!(seeded(), |(list in lists)| {
        fs_err::write(&index, &old).unwrap();
        osv.intercept(move |it| it.path.ends_with("d.csv").then(|| Response::ok(list.clone())));
        let (export, cache, client) = (osv.export_url(), machine.at("cache"), client.clone());
        let outcome =
            run(async move { advisories::sync(&export.parse().unwrap(), &cache, &client).await });
        prop_assert_eq!(ids(&synced(&machine), "leaf"), if outcome.is_ok() { "A B" } else { "A" });
    });
}

#[test]
fn damage_or_another_export_leads_to_a_full_download() {
    let (machine, osv) = (Machine::new(), Osv::start([record("A", "leaf")]));
    sync(&machine, &osv).unwrap();
    let index = machine.cached("index").remove(0);
    let mut bytes = fs_err::read(&index).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs_err::write(index, bytes).unwrap();
    assert!(matches!(lookup(&synced(&machine), "leaf"), Err(Error::Damaged)));
    assert_eq!(sync(&machine, &osv).unwrap().updated, None);
    assert_eq!(ids(&synced(&machine), "leaf"), "A");

    assert_eq!(sync(&machine, &Osv::start([record("B", "leaf")])).unwrap().updated, None);
    assert_eq!(ids(&synced(&machine), "leaf"), "B");
}
