//! A repository that has both JavaScript and Rust.

use testkit::{CrateRegistry, Tool, krate};

use super::{flaw, manifest};
use crate::world::{Story, World, rows};

/// The JavaScript project of [`Story::two_fixes`], with a crate that has one flaw in `folder`.
fn both(folder: &str) -> (World, CrateRegistry) {
    let (mut world, crates) = (
        World::new(Tool::Bun, Story::two_fixes()),
        CrateRegistry::start([krate("ferrous@1.0.0")], None),
    );
    world.machine = world.machine.with_cargo(&crates.as_mirror());
    world.project.write(&format!("{folder}/Cargo.toml"), manifest("ferrous = \"=1.0.0\""));
    world.project.write(&format!("{folder}/src/lib.rs"), "");
    world.machine.cargo(&world.project.path().join(folder), &["generate-lockfile"]);
    crates.publish([krate("ferrous@1.0.1")]);
    world.advisories.add(&flaw("ferrous", "1.0.1"));
    (world, crates)
}

/// The packages that a scan finds flawed, and those that it names as not checked.
fn scanned(world: &World, flags: &[&str]) -> [String; 2] {
    let scan = world.json(&[&["scan"], flags].concat(), 1);
    ["findings", "not_checked"].map(|list| rows(&scan[list], &["package"]).join(" "))
}

#[test]
fn a_folder_with_both_lockfiles_names_the_one_that_it_leaves() {
    let (world, _crates) = both(".");
    assert_eq!(scanned(&world, &[]), ["direct leaf", "Cargo.lock"]);
    assert_eq!(scanned(&world, &["--manager", "cargo"]), ["ferrous", "bun.lock"]);
    assert_eq!(scanned(&world, &["--recursive"]), ["direct ferrous leaf", ""]);

    fs_err::remove_file(world.advisories.path().join("RUSTSEC-ferrous.json")).unwrap();
    assert_eq!(scanned(&world, &["--recursive"]), ["direct leaf", "Cargo.lock"]);
    world.run(&["scan", "--manager", "cargo"]).refuses("holds no crates.io advisories");
}

#[test]
fn a_cargo_workspace_does_not_hide_the_javascript_below_it() {
    let (world, _crates) = both(".");
    for file in ["package.json", "bun.lock"] {
        world.project.write(&format!("web/{file}"), world.project.read(file));
        fs_err::remove_file(world.project.path().join(file)).unwrap();
    }
    assert_eq!(scanned(&world, &[]), ["direct ferrous leaf", ""]);
    assert_eq!(scanned(&world, &["--manager", "cargo"]), ["ferrous", "web"]);
}

#[test]
fn both_deliver_to_one_branch_and_a_second_run_changes_nothing() {
    for (folder, prefix) in [(".", ""), ("native", "native/")] {
        let (world, _crates) = both(folder);
        world.project.commit();
        let fix = || {
            world
                .run(&["fix", "--recursive", "--branch", "mend"])
                .exits(0)
                .says("3 findings fixed");
            world.project.git(&["rev-parse", "mend"])
        };
        let tip = fix();
        let changed = world.project.git(&["diff", "--name-only", "main", "mend"]);
        let mut expected = [
            &format!("{prefix}Cargo.lock"),
            &format!("{prefix}Cargo.toml"),
            "bun.lock",
            "package.json",
        ];
        expected.sort_unstable();
        assert_eq!(changed.lines().collect::<Vec<_>>(), expected);
        assert_eq!(fix(), tip);
    }
}

#[test]
fn a_batch_fixes_a_clone_and_a_cargo_run_holds_no_npm_token() {
    let (world, _crates) = both(".");
    world.project.write(".npmrc", "//127.0.0.1/:_authToken=plain-words\n");
    world.project.write(
        "src/lib.rs",
        "#[test] fn no_token() { assert!(!include_str!(\"../.npmrc\").contains(\"plain\")); }",
    );
    world.project.commit();
    let list = world.machine.scratch("list");
    fs_err::write(&list, format!("file://{}\n", world.project.path().display())).unwrap();
    let batch = world.json(&["batch", list.to_str().unwrap(), "--manager", "cargo"], 0);
    let run = batch["repositories"][0]["run"].as_str().unwrap();
    world.run(&["show", run, "--format", "markdown"]).says("1 test passed");
    assert!(
        world.run(&["show", run, "--format", "openvex"]).stdout.contains("pkg:cargo/ferrous@1.0.0")
    );
}

#[test]
fn a_manifest_without_a_lockfile_does_not_pass_for_clean() {
    let (world, _crates) = both(".");
    fs_err::remove_file(world.project.path().join("bun.lock")).unwrap();
    assert_eq!(scanned(&world, &[]), ["ferrous", "package.json"]);
    world.project.write("docs/package.json", "{}");
    world.run(&["scan", "docs"]).refuses("found no lockfile");
}

#[test]
fn the_javascript_checks_of_a_shared_folder_do_not_judge_its_crate() {
    let (world, _crates) = both(".");
    world.project.write("lockmend.toml", "[checks]\ntest = \"true\"");
    world.project.write("src/lib.rs", "#[test] fn runs() {}");
    assert_eq!(world.json(&["fix", "--manager", "cargo"], 0)["tests"]["passed"], 1);
}
