//! Which releases a fix picks, and why it picks none.

use testkit::{Crate, TempProject, krate};

use super::{app, flaw, locked, manifest};
use crate::world::{id, moves, remaining, rows};

fn all<const N: usize>(ids: [&str; N]) -> [Crate; N] {
    ids.map(krate)
}

#[test]
fn the_lowest_release_that_may_be_picked_is_locked() {
    let (world, crates) = locked(
        app("parent = \"1\"\nother = \"1\""),
        [krate("parent@1.0.0").dep("leaf@1"), krate("leaf@1.0.0"), krate("other@1.0.0")],
        [flaw("leaf", "1.0.2")],
    );
    // An earlier run has cached the index, which must not hide later releases.
    assert_eq!(remaining(&world.json(&["fix"], 1)), ["leaf no_fix"]);
    crates.publish([
        krate("leaf@1.0.1"),
        krate("leaf@1.0.2").field("yanked", true),
        krate("leaf@1.0.3").field("rust_version", "1.81"),
        krate("leaf@1.0.4").field("pubtime", "2999-01-01T00:00:00Z"),
        krate("leaf@1.0.5-rc.1"),
        krate("leaf@1.0.5+build.1").field("rust_version", "1.80"),
    ]);
    crates.publish(all(["leaf@1.1.0", "other@1.1.0", "parent@1.1.0"]));
    let run = world.json(&["fix"], 0);
    assert_eq!(moves(&run), ["leaf 1.0.0 1.0.5+build.1 relock"]);
    assert_eq!(world.locked_crates(), ["leaf 1.0.5+build.1", "other 1.0.0", "parent 1.0.0"]);
    assert_eq!(run["files"], testkit::json!(["Cargo.lock"]));
    world.run(&["scan"]).exits(0);
}

#[test]
fn a_parent_is_bumped_and_all_that_must_follow_moves_least() {
    let (world, crates) = locked(
        app("parent = \"1\"\nshared = \"1\""),
        [krate("parent@1.0.0").dep("leaf@0.1"), krate("leaf@0.1.0"), krate("shared@1.0.0")],
        [flaw("leaf", "0.2.1")],
    );
    crates.publish(all(["leaf@0.2.0", "leaf@0.2.1", "leaf@0.2.2", "shared@1.1.0", "shared@1.2.0"]));
    crates.publish([
        krate("parent@1.1.0").dep("leaf@0.1"),
        krate("parent@1.2.0").dep("leaf@0.2").dep("shared@1.1").dep("fresh@1"),
        krate("parent@1.3.0").dep("leaf@0.2"),
        // The newest release of a new crate leads to one that needs a newer Rust.
        krate("fresh@1.0.0"),
        krate("fresh@1.1.0"),
        krate("fresh@1.2.0").dep("modern@1"),
        krate("modern@1.0.0").field("rust_version", "1.90"),
    ]);
    world
        .run(&["why", "leaf"])
        .exits(0)
        .says("asks for ^0.1, which blocks the fix")
        .says("parent 1.0.0 to 1.2.0");
    let run = world.json(&["fix"], 0);
    assert_eq!(
        moves(&run),
        ["leaf 0.1.0 0.2.1 bump", "parent 1.0.0 1.2.0 bump", "shared 1.0.0 1.1.0 relock"]
    );
    assert_eq!(
        world.locked_crates(),
        ["fresh 1.1.0", "leaf 0.2.1", "parent 1.2.0", "shared 1.1.0"]
    );
}

#[test]
fn a_workspace_requirement_is_raised_and_a_major_waits_for_approval() {
    let root = "[workspace]\r\nmembers = [ \"crates/*\" ]\r\nresolver = \"2\"\r\n\r\n[workspace.dependencies]\r\nalias   = { package = \"pinned\", version = '=1.0.0' }  # 1.0.0\r\n";
    let member = manifest(
        "alias.workspace = true\n\n[target.'cfg(unix)'.dev-dependencies]\nolder = \"0.1\"",
    );
    let files =
        [("Cargo.toml", root), ("crates/app/Cargo.toml", &member), ("crates/app/src/lib.rs", "")];
    let (world, crates) = locked(
        TempProject::of_files(files),
        all(["pinned@1.0.0", "older@0.1.0"]),
        [flaw("pinned", "1.0.1"), flaw("older", "0.2.0")],
    );
    crates.publish(all([
        "pinned@1.0.1",
        "pinned@1.0.2",
        "older@0.2.0",
        "older@0.2.1",
        "older@0.3.0",
    ]));

    let paused = world.json(&["fix", "crates/app"], 1);
    assert_eq!(moves(&paused), ["pinned 1.0.0 1.0.1 bump"]);
    assert_eq!(
        rows(&paused["remaining"], &["package", "reason", "dev"]),
        ["older needs_major true"]
    );
    assert_eq!(world.project.read("Cargo.toml"), root.replace("=1.0.0", "=1.0.1"));

    let approved = world.json(&["approve", id(&paused), "--allow", "major"], 0);
    assert_eq!(moves(&approved), ["older 0.1.0 0.2.0 major", "pinned 1.0.0 1.0.1 bump"]);
    assert_eq!(world.project.read("crates/app/Cargo.toml"), member.replace("\"0.1\"", "\"0.2.0\""));
    world.cargo(&["fetch", "--locked"]);
}

#[test]
fn each_finding_that_is_left_has_its_reason() {
    let names = ["held", "modern", "newer", "pulled", "sick", "young"];
    let dependencies = names.map(|it| format!("{it} = \"1\"")).join("\n") + "\nstuck = \"1\"";
    let published = names.map(|it| krate(&format!("{it}@1.0.0"))).into_iter();
    let published = published.chain([krate("stuck@1.0.0").dep("leaf@=1.0.0"), krate("leaf@1.0.0")]);
    let flaws = names.into_iter().chain(["leaf"]).map(|it| flaw(it, "1.0.1-0"));
    let (world, crates) =
        locked(app(&dependencies), published, flaws.chain([flaw("germ", "2.0.0")]));
    crates.publish([
        krate("held@1.0.1"),
        krate("leaf@1.0.1"),
        krate("modern@1.0.1").field("rust_version", "1.81"),
        krate("newer@1.0.1-rc.1"),
        krate("pulled@1.0.1").field("yanked", true),
        krate("sick@1.0.1").dep("germ@1"),
        krate("germ@1.0.0"),
        krate("young@1.0.1").field("pubtime", "2999-01-01T00:00:00Z"),
    ]);
    let before = world.project.read("Cargo.lock");
    let run = world.json(&["fix", "--hold", "held"], 1);
    let expected = [
        "held held",
        "leaf unmovable",
        "modern needs_newer_toolchain",
        "newer only_prerelease",
        "pulled unpublished",
        "sick would_add_finding",
        "young too_new",
    ];
    assert_eq!(remaining(&run), expected);
    assert_eq!(world.project.read("Cargo.lock"), before);
    world.run(&["show", id(&run)]).says("The fix takes modern@1.0.1, which needs Rust 1.81.0.");
}

#[test]
fn a_chosen_release_is_taken_in_place_of_the_lowest() {
    let (world, crates) = locked(app("leaf = \"1\""), all(["leaf@1.0.0"]), [flaw("leaf", "1.0.1")]);
    crates.publish(all(["leaf@1.0.1", "leaf@1.1.0", "leaf@1.2.0"]));
    assert_eq!(moves(&world.json(&["fix", "--to", "leaf@1.1.0"], 0)), ["leaf 1.0.0 1.1.0 relock"]);
}

#[test]
fn a_lockfile_that_is_out_of_date_is_left_alone() {
    let (world, crates) = locked(app("leaf = \"1\""), all(["leaf@1.0.0"]), [flaw("leaf", "1.0.1")]);
    crates.publish(all(["leaf@1.0.1", "added@1.0.0"]));
    world.project.write("Cargo.toml", manifest("leaf = \"1\"\nadded = \"1\""));
    world
        .run(&["scan"])
        .exits(1)
        .says("added: Cargo.lock has no release that its requirement admits");
    world.run(&["fix"]).exits(1).says("Cargo.lock does not match the manifests");
    assert_eq!(world.locked_crates(), ["leaf 1.0.0"]);
}

#[test]
fn a_release_that_is_yanked_after_the_plan_is_not_delivered() {
    let table = [
        ("leaf@1.0.1", ["leaf 1.0.2", "util 1.1.0"]),
        ("util@1.1.0", ["leaf 1.0.1", "util 1.2.0"]),
    ];
    for (yanked, expected) in table {
        let (world, crates) = locked(
            app("leaf = '1'\nutil = '1'"),
            all(["leaf@1.0.0", "util@1.0.0"]),
            [flaw("leaf", "1.0.1")],
        );
        crates.publish(all(["util@1.1.0", "util@1.2.0", "util@1.3.0"]));
        crates.publish(all(["leaf@1.0.1", "leaf@1.0.2"]).map(|it| it.dep("util@1.1")));
        let planned = world.json(&["fix", "--dry-run"], 1);
        crates.yank(yanked);
        world.json(&["approve", id(&planned)], 0);
        assert_eq!(world.locked_crates(), expected);
    }
}

#[test]
fn the_next_release_is_taken_when_the_lowest_brings_a_need_for_a_newer_rust() {
    let (world, crates) = locked(app("leaf = '1'"), all(["leaf@1.0.0"]), [flaw("leaf", "1.0.1")]);
    crates.publish([
        krate("modern@1.0.0").field("rust_version", "1.81"),
        krate("leaf@1.0.1").dep("modern@1"),
        krate("leaf@1.0.2"),
    ]);
    assert_eq!(moves(&world.json(&["fix"], 0)), ["leaf 1.0.0 1.0.2 relock"]);
}

#[test]
fn a_conflict_names_the_crate_that_holds_the_other_side() {
    let (world, crates) = locked(
        app("leaf = '1'\nstuck = '1'"),
        [krate("leaf@1.0.0"), krate("stuck@1.0.0").dep("base@=1.0.0"), krate("base@1.0.0")],
        [flaw("leaf", "1.0.1")],
    );
    crates.publish([krate("base@1.0.1"), krate("leaf@1.0.1").dep("base@1.0.1")]);
    world.run(&["fix"]).exits(1).says("stuck@1.0.0").says("base =1.0.0");
}
