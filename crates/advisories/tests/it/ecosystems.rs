//! Ecosystems other than npm.

use advisories::{Advisories, Error, Ignore, Ignores, Source};
use model::{Ecosystem, Finding, PackageId};
use serde_json::json;
use testkit::Osv;

use crate::machine::{Machine, packages, record, run};

const CRATES: Ecosystem = Ecosystem::new("crates.io", "cargo").with_semver();
const ALPINE: Ecosystem = Ecosystem::new("Alpine", "apk");

/// A record whose one range ends at 2.0.0, or that lists `versions` alone.
fn about(id: &str, ecosystem: &str, name: &str, versions: &[&str]) -> testkit::Advisory {
    let range =
        json!({ "type": "ECOSYSTEM", "events": [{ "introduced": "0" }, { "fixed": "2.0.0" }] });
    let ranges = Vec::from_iter(versions.is_empty().then_some(range));
    let package = json!({ "ecosystem": ecosystem, "name": name });
    let affected = json!([{ "package": package, "versions": versions, "ranges": ranges }]);
    record(id, name).field("affected", affected)
}

fn open(machine: &Machine, source: &Source, ecosystem: Ecosystem) -> Advisories {
    let mut settings = machine.settings();
    settings.ecosystem = ecosystem;
    Advisories::new(source.clone(), settings)
}

fn findings(advisories: Advisories, of: Ecosystem, release: &str) -> Result<Vec<Finding>, Error> {
    let (name, version) = release.split_once('@').unwrap();
    let id =
        PackageId { name: of.package_name(name).unwrap(), version: of.version(version).unwrap() };
    run(async move { Ok(advisories.lookup([id.name.clone()]).await?.set.findings(&id).unwrap()) })
}

#[test]
fn ecosystems_share_a_cache_without_mixing() {
    let records = [
        // Long enough for the file's index to be cached.
        record("NPM", "leaf").field("details", "x".repeat(200_000)),
        about("CRATE", "crates.io", "leaf", &[]),
        about("RANGE", "Alpine", "leaf", &[]),
        about("LISTED", "Alpine", "library/node", &["20-alpine", "1!2.0"]),
    ];
    let machine = Machine::new();
    let file = machine
        .write("osv.json", json!(records.each_ref().map(testkit::Advisory::json)).to_string());
    let osv = Osv::start(records);
    for ecosystem in [Ecosystem::NPM, CRATES, ALPINE] {
        let unsynced = open(&machine, &Source::Synced, ecosystem);
        assert!(matches!(findings(unsynced, ecosystem, "a@1.0.0"), Err(Error::NotSynced)));
        let (export, it) = (osv.export_url().parse().unwrap(), machine.settings());
        run(async move { advisories::sync_for(ecosystem, &export, &it.cache_dir, &it.client).await })
            .unwrap();
    }
    assert!(machine.at("cache/advisories-v1/synced.index").exists());
    for source in [Source::Path(file), Source::Api(osv.url().parse().unwrap()), Source::Synced] {
        for (ecosystem, release, expected) in [
            (Ecosystem::NPM, "leaf@1.0.0", "NPM"),
            (CRATES, "leaf@1.0.0", "CRATE"),
            (CRATES, "leaf@2.0.0", ""),
            (ALPINE, "leaf@2.0.1", "RANGE"),
            (ALPINE, "library/node@20-alpine", "LISTED"),
            (ALPINE, "library/node@1!2.0", "LISTED"),
            (ALPINE, "library/node@22-alpine", ""),
        ] {
            let found = findings(open(&machine, &source, ecosystem), ecosystem, release).unwrap();
            let ids: String = found.iter().map(|it| it.key.advisory.as_str()).collect();
            assert_eq!(ids, expected, "{release} from {source:?}");
        }
        assert_eq!(packages(&open(&machine, &source, ALPINE), "LISTED").unwrap(), "library/node");
    }
}

#[test]
fn a_source_and_ignores_apply_to_their_own_ecosystem() {
    let machine = Machine::new();
    let record = about("A", "Alpine:v3.18", "library/node", &[]);
    let source = Source::Path(machine.write("osv.json", record.json().to_string()));
    let error = findings(open(&machine, &source, CRATES), CRATES, "leaf@1.0.0").unwrap_err();
    assert!(error.to_string().ends_with("holds no crates.io advisories"), "{error}");

    let found = findings(open(&machine, &source, ALPINE), ALPINE, "library/node@3.18").unwrap();
    let none = || Ignores::new(jiff::civil::date(2030, 1, 1)).in_ecosystem(ALPINE);
    for (ecosystem, version, is_ignored) in
        [("Alpine", "3.18", true), ("Alpine", "3.19", false), ("npm", "3.18", false)]
    {
        let mut ignores = none();
        let entry = format!("ignore = true\necosystem = '{ecosystem}'\nversion = '{version}'");
        ignores.add_osv_scanner(&format!("[[PackageOverrides]]\n{entry}")).unwrap();
        assert_eq!(ignores.ignoring(&found[0], false).is_some(), is_ignored, "{entry}");
    }
    let (mut ignores, mut ignore) = (none(), Ignore::default());
    ignore.package = Some("library/node@3.18".into());
    ignores.add(ignore).unwrap();
    assert!(ignores.ignoring(&found[0], false).is_some());
}

#[test]
fn each_ecosystem_has_its_export() {
    assert_eq!(advisories::export_url(Ecosystem::NPM).as_str(), advisories::OSV_EXPORT_URL);
    let debian = advisories::export_url(Ecosystem::new("Debian:12", "deb"));
    assert_eq!(debian.path(), "/osv-vulnerabilities/Debian/");
}

#[test]
fn npms_records_keep_their_released_digest() {
    let events = json!([{ "introduced": "0" }, { "fixed": "0.5" }]);
    let record = json!({ "id": "A", "details": "x".repeat(400), "affected": [{
        "package": { "ecosystem": "npm", "name": "leaf" },
        "versions": ["v1.0.0", "1.2", "3.0.0+b"],
        "ranges": [{ "type": "ECOSYSTEM", "events": events }],
    }] });
    let machine = Machine::new();
    let digest = machine.open(&machine.write("a.json", record.to_string())).content_digest();
    let released = "blake3:3aee4d0a483e65045838886f094e8ae6403f310b53df24cd723c0442bde4675c";
    assert_eq!(json!(digest.unwrap()), released);
}
