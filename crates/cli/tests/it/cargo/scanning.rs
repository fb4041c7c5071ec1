//! What a scan of a Cargo workspace lists, in each format and from each source.

use testkit::{CrateRegistry, Osv, advisory, json, krate};

use super::{app, flaw, locked, world};
use crate::world::{Ran, rows};

#[test]
fn informational_records_are_listed_apart_and_fail_nothing() {
    let aged =
        advisory("RUSTSEC-aged", "aged").on_crate().since("0.0.0-0").informational("unmaintained");
    let loose = flaw("leaf", "2.0.0").informational("unsound").alias("GHSA-leaf");
    let (world, _crates) = locked(
        app("aged = \"1\"\nleaf = \"1\""),
        [krate("aged@1.0.0"), krate("leaf@1.0.0")],
        [aged, loose],
    );
    let listed = |code| rows(&world.json(&["scan"], code)["informational"], &["package", "kind"]);
    assert_eq!(listed(0), ["aged unmaintained", "leaf unsound"]);
    world
        .run(&["scan"])
        .exits(0)
        .says("aged@1.0.0: unmaintained, RUSTSEC-aged")
        .says("No known findings");
    world.run(&["fix"]).exits(0).says("Nothing to fix");

    // Another database holds the same flaw to be a vulnerability.
    world.advisories.add(&advisory("GHSA-leaf", "leaf").on_crate().fixed("2.0.0"));
    assert_eq!(listed(1), ["aged unmaintained"]);
}

#[test]
fn every_format_names_the_crate_and_its_place() {
    let published = [krate("parent@1.0.0").dep("leaf@1"), krate("leaf@1.0.0"), krate("tool@1.0.0")];
    let project = app("parent = \"1\"\n[dev-dependencies]\ntool = \"1\"");
    let (world, _crates) =
        locked(project, published, [flaw("leaf", "1.0.1"), flaw("tool", "1.0.1")]);
    let scan = world.json(&["scan"], 1);
    assert_eq!(
        rows(&scan["findings"], &["package", "dev", "via"]),
        ["leaf false parent", "tool true tool"]
    );
    assert_eq!(scan["findings"][0]["path"], json!(["app", "parent@1.0.0", "leaf@1.0.0"]));

    let document =
        |format| world.run(&["scan", "--omit", "dev", "--format", format]).exits(1).json();
    let place = &document("sarif")["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    let line =
        world.project.read("Cargo.lock").lines().position(|it| it == "name = \"leaf\"").unwrap()
            + 1;
    assert_eq!(
        json!([place["artifactLocation"]["uri"], place["region"]["startLine"]]),
        json!(["Cargo.lock", line])
    );
    let edge = json!({ "ref": "pkg:cargo/parent@1.0.0", "dependsOn": ["pkg:cargo/leaf@1.0.0"] });
    assert!(document("cyclonedx")["dependencies"].as_array().unwrap().contains(&edge));
    assert_eq!(document("gitlab")["vulnerabilities"][0]["location"]["file"], "Cargo.lock");
}

#[test]
fn the_api_is_asked_about_public_crates_only() {
    let [public, private] =
        ["leaf@1.0.0", "inner@1.0.0"].map(|it| CrateRegistry::start([krate(it)], None));
    let project = app("leaf = \"1\"\ninner = { version = \"1\", registry = \"acme\" }");
    project
        .write(".cargo/config.toml", format!("[registries.acme]\nindex = \"{}\"", private.index()));
    let world = world(project, &public, []);
    world.cargo(&["generate-lockfile"]);
    let osv = Osv::start([flaw("leaf", "1.0.1")]);
    let mut scan = world.command(&["scan", "--format", "json"]);
    let scan = Ran::of(scan.env_remove("LOCKMEND_ADVISORIES").env("LOCKMEND_OSV_URL", osv.url()))
        .exits(1)
        .json();
    assert_eq!(rows(&scan["findings"], &["advisory"]), ["RUSTSEC-leaf"]);
    assert_eq!(rows(&scan["not_checked"], &["package"]), ["inner"]);
    assert!(osv.requests().iter().all(|it| !String::from_utf8_lossy(&it.body).contains("inner")));
}

#[test]
fn a_file_as_people_save_it_is_read_or_refused_by_its_cause() {
    let (world, _crates) =
        locked(app("leaf = \"1\""), [krate("leaf@1.0.0")], [flaw("leaf", "1.0.1")]);
    let (clean, expected) = (world.project.read("Cargo.lock"), world.json(&["scan"], 1));
    world.project.write("Cargo.lock", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert_eq!(world.json(&["scan"], 1), expected);

    let utf16: Vec<_> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let table = [
        (Vec::new(), "it lists no package"),
        (utf16, "it is not saved as UTF-8"),
        (format!("<<<<<<< HEAD\n{clean}").into(), "merge conflict"),
        (clean[..clean.rfind("[[package]]").unwrap()].into(), "couldn't resolve dependency: leaf"),
    ];
    for (bytes, cause) in table {
        world.project.write("Cargo.lock", bytes);
        world.run(&["scan"]).refuses(cause);
    }
    fs_err::remove_file(world.project.path().join("Cargo.lock")).unwrap();
    world.run(&["scan"]).refuses("cargo generate-lockfile");
}

#[test]
fn lockmend_scans_its_own_lockfile() {
    let world = world(app(""), &CrateRegistry::start([], None), [flaw("blake3", "99.0.0")]);
    let scan = world.json(&["scan", env!("CARGO_MANIFEST_DIR")], 1);
    assert_eq!(rows(&scan["findings"], &["package", "dev"]), ["blake3 false"]);
    assert!(scan["packages"].as_u64() > Some(300), "{scan}");
}
