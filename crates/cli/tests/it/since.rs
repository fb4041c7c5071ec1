//! `scan --since`.

use std::path::Path;

use testkit::{GitHub, Tool, advisory, package};

use crate::world::{Ran, Story, World, rows};

/// A hosted project with two findings, on a branch that has a commit of its own.
fn branched() -> (World, GitHub) {
    let mut story = Story::two_fixes();
    story.later.extend(["added@1.0.0", "direct@0.9.0"].map(package));
    story.advisories.push(advisory("GHSA-added", "added").since("0"));
    let world = World::new(Tool::Npm, story);
    world.project.commit();
    let github = GitHub::hosting(&world.project);
    world.project.git(&["switch", "--create", "work"]);
    world.project.write("news", "");
    world.project.commit();
    (world, github)
}

fn depend(world: &World, old: &str, new: &str) {
    world.project.write("package.json", world.project.read("package.json").replacen(old, new, 1));
    world.machine.lock(world.project.path());
    world.project.commit();
}

fn new_in(world: &World, folder: &Path, revision: &str) -> Vec<String> {
    let ran =
        Ran::of(world.command(&["scan", "--format=json", "--since", revision]).current_dir(folder));
    assert_ne!(ran.code, Some(2), "{ran:?}");
    let found = rows(&ran.json()["findings"], &["package", "version"]);
    ran.exits(i32::from(!found.is_empty()));
    found
}

#[test]
fn only_a_flaw_that_the_branch_adds_fails() {
    let (world, github) = branched();
    let (project, none) = (&world.project, Vec::<String>::new());
    world.run(&["scan", "--since=main"]).exits(0).says("it already had 2 findings");
    depend(&world, r#""direct": "1.0.0""#, r#""direct": "0.9.0""#);
    assert_eq!(new_in(&world, project.path(), "main"), none);
    world.advisories.add(&advisory("MAL-1", "direct").fixed("1.0.1"));
    assert_eq!(new_in(&world, project.path(), "main"), ["direct 0.9.0"]);
    world.advisories.add(&advisory("MAL-1", "unrelated").since("0"));
    depend(&world, r#""direct":"#, r#""added": "1.0.0", "twin": "npm:direct@1.0.0", "direct":"#);
    let added = ["added 1.0.0", "direct 0.9.0"];
    assert_eq!(new_in(&world, project.path(), "main"), added);

    // The base is fixed meanwhile, and CI has one commit of the branch alone.
    project.git(&["push", "origin", "work"]);
    project.git(&["switch", "main"]);
    world.run(&["fix"]).exits(0);
    project.commit();
    project.git(&["push", "origin", "main"]);
    for (at, revision) in ["origin/main", "main", "HEAD~3"].into_iter().enumerate() {
        let clone = world.machine.scratch(&format!("clone-{at}"));
        project.git(&[
            "clone",
            "--depth=1",
            "--branch=work",
            &github.remote(),
            clone.to_str().unwrap(),
        ]);
        Ran::of(world.command(&["scan", "--offline", "--since", revision]).current_dir(&clone))
            .refuses("no merge base");
        assert_eq!(new_in(&world, &clone, revision), added, "{revision}");
    }
    world.run(&["scan", "--since=typo"]).refuses("no merge base of HEAD and `typo`");
}

#[test]
fn a_lockfile_that_moved_keeps_its_past_and_a_new_one_has_none() {
    let (world, _github) = branched();
    let project = &world.project;
    for name in ["package.json", "package-lock.json"] {
        project.write(&format!("web/{name}"), project.read(name));
    }
    let web = project.path().join("web");
    assert_eq!(new_in(&world, &web, "main"), ["direct 1.0.0", "leaf 1.0.0"]);
    project.git(&["rm", "package.json", "package-lock.json"]);
    assert_eq!(new_in(&world, &web, "main"), Vec::<String>::new());
}
