//! The three deliveries.

use testkit::{Tool, package};

use crate::world::{Story, World, id};

fn committed(story: Story) -> World {
    let world = World::new(Tool::Bun, story);
    world.project.commit();
    world
}

#[test]
fn a_patch_leaves_the_tree_alone_and_git_applies_it() {
    let world = committed(Story::two_fixes());
    let file = world.machine.scratch("fix.diff");
    let printed = world.run(&["fix", "--patch", "-"]).exits(0);
    world.run(&["fix", "--patch", file.to_str().unwrap()]).exits(0);
    assert_eq!(printed.stdout, fs_err::read_to_string(&file).unwrap());
    assert_eq!(world.project.git(&["status", "--porcelain"]), "");

    world.project.git(&["apply", file.to_str().unwrap()]);
    world.json(&["scan"], 0);
}

#[test]
fn a_branch_leaves_the_tree_alone_and_approval_extends_it() {
    let world = committed(Story::two_fixes().with_flawed("old", "2.0.0", package("old@2.0.0")));
    let paused = world.json(&["fix", "--branch", "fixes"], 1);
    world.json(&["approve", id(&paused), "--allow", "major"], 0);
    assert_eq!(world.project.git(&["status", "--porcelain"]), "");
    assert_eq!(world.project.git(&["rev-list", "--count", "main..fixes"]).trim(), "2");

    world.project.git(&["checkout", "--quiet", "fixes"]);
    world.json(&["scan"], 0);
}

#[test]
fn a_file_that_was_edited_meanwhile_stops_the_whole_delivery() {
    let world = committed(Story::two_fixes());
    let planned = world.json(&["fix", "--dry-run"], 1);
    let manifest = world.project.read("package.json");
    world.project.write("package.json", format!("{manifest}\n"));

    let refused = world.run(&["approve", id(&planned)]).exits(1);
    assert!(refused.stderr.contains("patch.diff"), "{}", refused.stderr);
    assert_eq!(world.project.git(&["diff", "--name-only"]).trim(), "package.json");

    world.project.write("package.json", manifest);
    world.run(&["resume"]).exits(0);
    world.json(&["scan"], 0);
}

#[test]
fn a_lockfile_is_not_written_once_what_it_was_computed_from_has_changed() {
    let mut story = Story::two_fixes();
    story.root = story.root.field("workspaces", ["members/*"]);
    let world = committed(story);
    let planned = world.json(&["fix", "--only=leaf", "--dry-run"], 1);
    let (manifest, lockfile) = (world.project.read("package.json"), world.project.read("bun.lock"));

    world.project.write("package.json", manifest.replace("^1.0.0", "^1.1.0"));
    let refused = world.run(&["approve", id(&planned)]).exits(1);
    assert!(refused.stderr.contains("`package.json` changed"), "{}", refused.stderr);

    world.project.write("package.json", manifest);
    world.project.write("members/new/package.json", r#"{"name":"new"}"#);
    let refused = world.run(&["resume"]).exits(1);
    assert!(refused.stderr.contains("members/new"), "{}", refused.stderr);
    assert_eq!(world.project.read("bun.lock"), lockfile);
}

#[test]
fn a_branch_is_checked_as_it_is_committed() {
    let mut story = Story::two_fixes();
    story.root = story.root.script("test", "node check.js && test -f kept.js && test ! -f new.js");
    story.root = story.root.file("check.js", "process.exit(1)").file("kept.js", "");
    let world = committed(story);
    world.project.write("check.js", "");
    assert_eq!(world.json(&["fix", "--branch", "fixes"], 1)["reason"], "baseline_failing");

    world.project.commit();
    world.project.write("check.js", "process.exit(1)");
    world.project.write("new.js", "");
    fs_err::remove_file(world.project.path().join("kept.js")).unwrap();
    world.json(&["fix", "--branch", "fixes"], 0);
}

#[test]
fn a_delivery_that_cannot_work_is_refused_before_a_run_starts() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.run(&["fix", "--patch", "-", "--format", "json"]).refuses("standard output");
    world.run(&["fix", "--patch", "missing/fix.diff"]).refuses("missing");
    world.run(&["fix", "--patch", "."]).refuses("is a folder");
    world.run(&["fix", "--branch", "fixes"]).refuses("commit");
    assert_eq!(world.json(&["runs"], 0)["runs"], testkit::json!([]));
}

#[test]
fn undo_restores_the_tree_unless_it_was_edited_since() {
    let story = Story::two_fixes().with_flawed("hard", "2.0.0", testkit::package("hard@2.0.0"));
    let world = World::new(Tool::Npm, story);
    let files = || ["package.json", "package-lock.json"].map(|it| world.project.read(it));
    let before = files();
    let run = world.json(&["fix"], 1);
    let (run, after) = (crate::world::id(&run), files());
    let rejected = world.run(&["reject", run]).exits(0).says(&format!("lockmend undo {run}"));
    assert!(!rejected.stdout.contains("Wrote"), "{rejected:?}");

    world.project.write("package.json", format!("{}\n", after[0]));
    world.run(&["undo", run]).refuses("`package.json` changed after the run wrote it");
    assert_eq!(files()[1], after[1]);
    world.project.write("package.json", &after[0]);
    world.run(&["undo", run]).exits(0).says("Restored package-lock.json and package.json");
    assert_eq!(files(), before);
    world.run(&["undo", run]).exits(0).says("Nothing to undo");

    let elsewhere = world.json(&["fix", "--patch=fix.diff"], 1);
    world
        .run(&["undo", crate::world::id(&elsewhere)])
        .refuses("does not deliver to the working tree");
}
