//! `overrides` and `clean`.

use testkit::{Tool, json, package};

use crate::world::{Story, World, id, rows};

#[test]
fn only_an_override_that_holds_nothing_is_pruned() {
    let mut story = Story::two_fixes();
    let overrides = json!({ "leaf": "^1.0.0", "pinned": "1.0.1" });
    story.root = story.root.dep("holder@^1.0.0").field("overrides", overrides);
    story.locked.push(package("holder@1.0.0").dep("pinned@1.0.0"));
    story.locked.extend(["pinned@1.0.0", "pinned@1.0.1"].map(package));
    let world = World::new(Tool::Npm, story);
    let lockfile = world.project.read("package-lock.json");

    assert_eq!(world.json(&["overrides"], 0)["unneeded"], json!(["leaf"]));
    let run = world.json(&["overrides", "--prune"], 0);
    assert!(rows(&run["gates"], &["gate", "status"]).contains(&"test passed".to_owned()));
    let manifest: serde_json::Value = world.project.read("package.json").parse().unwrap();
    assert_eq!(manifest["overrides"], json!({ "pinned": "1.0.1" }));
    assert_eq!(world.project.read("package-lock.json"), lockfile);
    assert_eq!(world.json(&["overrides", "--prune"], 0)["run"], json!(null));
}

#[test]
fn clean_keeps_young_runs_and_a_paused_run_until_it_is_superseded() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let runs = || rows(&world.json(&["runs"], 0)["runs"], &["run"]);
    world.json(&["fix", "--dry-run"], 1);
    let newer = world.json(&["fix", "--dry-run"], 1);
    assert_eq!(world.json(&["clean"], 0)["runs"], 0);
    world.json(&["clean", "--older-than", "0"], 0);
    assert_eq!(runs(), [id(&newer)]);

    world.json(&["approve", id(&newer)], 0);
    let cache = world.machine.scratch("cache");
    fs_err::write(cache.join("not lockmend's"), "").unwrap();
    world.json(&["clean", "--older-than", "0"], 0);
    assert!(runs().is_empty());
    let left = walkdir::WalkDir::new(cache).into_iter().map(Result::unwrap);
    let files: Vec<_> = left.filter(|it| it.file_type().is_file()).collect();
    assert!(matches!(&files[..], [only] if only.file_name() == "not lockmend's"), "{files:?}");
}
