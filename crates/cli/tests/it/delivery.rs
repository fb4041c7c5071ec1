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
fn a_delivery_that_cannot_work_is_refused_before_a_run_starts() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.run(&["fix", "--patch", "-", "--format", "json"]).refuses("standard output");
    world.run(&["fix", "--patch", "missing/fix.diff"]).refuses("missing");
    world.run(&["fix", "--patch", "."]).refuses("is a folder");
    world.run(&["fix", "--branch", "fixes"]).refuses("commit");
    assert_eq!(world.json(&["runs"], 0)["runs"], testkit::json!([]));
}
