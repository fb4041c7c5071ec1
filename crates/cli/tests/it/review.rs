//! Pausing, approving and rejecting.

mod released;

use testkit::{Tool, advisory, package};

use crate::world::{Story, World, broken, id, moves, remaining, rows};

fn needing_a_major() -> World {
    World::new(Tool::Bun, Story::two_fixes().with_flawed("old", "2.0.0", package("old@2.0.0")))
}

#[test]
fn a_major_waits_for_approval_and_extends_the_first_delivery() {
    let world = needing_a_major();
    let paused = world.json(&["fix"], 1);
    let run = id(&paused);
    assert_eq!(remaining(&paused), ["old needs_major"]);
    assert_eq!(
        paused["remaining"][0]["next_step"],
        format!("lockmend approve {run} --allow major")
    );
    assert_eq!(world.json(&["resume"], 1), paused);

    let done = world.json(&["approve", &run[..12].to_lowercase(), "--allow", "major"], 0);
    assert_eq!(moves(&done).len(), 3);
    assert!(world.project.read("package.json").contains(r#""old": "^2.0.0""#));
    world.json(&["scan"], 0);
    world.run(&["approve", run]).refuses("does not await review");
}

#[test]
fn a_failed_major_costs_no_smaller_fix() {
    let mut story = Story::two_fixes().with_flawed("old", "1.0.1", package("old@1.0.1"));
    story.later.push(broken("old@2.0.0"));
    story.advisories.push(advisory("GHSA-deep", "old").fixed("2.0.0"));
    let run = World::new(Tool::Bun, story).json(&["fix", "--only=old", "--allow=major"], 1);
    assert_eq!(moves(&run), ["old 1.0.0 1.0.1 relock"]);
    assert_eq!(rows(&run["remaining"], &["advisory", "reason"]), ["GHSA-deep broke_check"]);
}

#[test]
fn a_dry_run_changes_nothing_and_approval_carries_out_its_plan() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let lockfile = world.project.read("bun.lock");
    let planned = world.json(&["fix", "--dry-run"], 1);
    assert!(rows(&planned["fixed"], &[]).is_empty());
    assert_eq!(world.project.read("bun.lock"), lockfile);

    // The run has pinned its advisories.
    world.advisories.add(&advisory("GHSA-late", "leaf").fixed("1.2.0"));
    assert_eq!(moves(&world.json(&["approve", id(&planned)], 0)), moves(&planned));
}

#[test]
fn a_stale_token_writes_nothing_and_rejection_keeps_what_was_delivered() {
    let world = needing_a_major();
    let paused = world.json(&["fix"], 1);
    let (run, token) = (id(&paused), paused["token"].as_str().unwrap());
    let chain = world.json(&["verify", run], 0);
    world.run(&["approve", run, "--token", "0123"]).refuses("stale_token");
    assert_eq!(world.json(&["verify", run], 0), chain);

    let rejected = world.json(&["reject", run, "--token", token, "--note", "not now"], 0);
    assert_eq!(rejected["state"], "failed_unrecoverable");
    assert_eq!(moves(&rejected), moves(&paused));
    assert_eq!(world.json(&["resume", run], 3), rejected);
    assert_eq!(rows(&world.json(&["scan"], 1)["findings"], &["package"]), ["old"]);
}

#[test]
fn a_record_that_was_edited_is_refused_by_every_command() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let planned = world.json(&["fix", "--dry-run"], 1);
    let run = id(&planned);
    fs_err::write(world.state().join("runs").join(run).join("handoff.md"), "All is well.").unwrap();
    for command in ["verify", "show", "resume", "approve", "reject"] {
        world.run(&[command, run]).exits(3);
    }
    world.run(&["resume"]).exits(3);
    assert_eq!(world.json(&["verify", run], 3)["verified"], false);
    let listed = world.json(&["runs"], 0);
    assert_eq!(rows(&listed["runs"], &["project", "state"]), ["null failed_unrecoverable"]);
}

#[test]
fn a_dry_run_that_had_no_plan_shows_one_before_it_writes() {
    let world = needing_a_major();
    let paused = world.json(&["fix", "--dry-run", "--only=old"], 1);
    assert_eq!(world.json(&["approve", id(&paused), "--allow=major"], 1)["reason"], "dry_run");
    assert_eq!(moves(&world.json(&["approve", id(&paused)], 0)), ["old 1.0.0 2.0.0 major"]);
}

#[test]
fn a_run_that_began_offline_stays_offline() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let requests = world.registry.requests().len();
    world.run(&["fix", "--offline"]).refuses("offline");
    world.run(&["resume"]).refuses("offline");
    assert_eq!(world.registry.requests().len(), requests);
}
