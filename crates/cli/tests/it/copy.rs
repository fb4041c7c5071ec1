//! The copy that the checks run in is like the project.

use std::os::unix::fs::PermissionsExt as _;

use testkit::{TempProject, Tool, json, package};

use crate::world::{Ran, Story, World, remaining};

#[test]
fn it_is_a_repository_with_its_own_pwd_and_the_example_env() {
    let test = "git describe && git diff --exit-code HEAD && git ls-files --error-unmatch index.js \
                && test -f $PWD/package.json && grep -q PORT=1 .env";
    let mut story = Story::two_fixes();
    story.root = story.root.script("test", test).file(".env.example", "PORT=1\n");
    let world = World::new(Tool::Berry, story);
    let fixed = world.run(&["fix", "--strict"]).exits(0);
    fixed.says("install and test.").says("The checks used .env.example as .env.");
    assert!(!world.project.path().join(".env").exists());
}

#[test]
fn it_has_the_files_of_the_repository_that_the_project_uses_and_no_others() {
    let test = "node -e \"require('shared'), require('../../config/base')\" && test -f ../../.npmrc \
                && ! grep made-up ../../.npmrc && test ! -d ../oth* -a ! -f ../../pnpm-w* \
                -a ! -f ../../.lockm* -a ! -f ../../post* && touch ../shared/built && ! mv ../../apps ../../moved";
    for tool in [Tool::Npm, Tool::Yarn1, Tool::Pnpm9] {
        let story = Story::two_fixes();
        let app = story.root.clone().dep("shared@file:../shared");
        let app = app.script("test", test);
        let registry = testkit::Registry::start(story.locked);
        let machine = testkit::Machine::new(tool, &registry);
        let project = TempProject::new(&package("top@1.0.0"))
            .member("apps/api", &app)
            .member("apps/shared", &package("shared@1.0.0"))
            .member("apps/other", &package("other@1.0.0"));
        machine.lock(&project.path().join("apps/api"));
        registry.publish(story.later);
        project.write("config/base.js", "require('./inner');");
        project.write("config/inner/index.js", "");
        project.write(".npmrc", "//example.test/:_authToken=made-up\n");
        project.write("pnpm-workspace.yaml", "packages: []\n");
        project.write(".lockmend-yarnrc.yml", "plugins: []\n");
        project.write("postcss.config.js", "require('absent')");
        project.commit();
        // A branch is checked with what its commit holds.
        project.write("config/base.js", "throw 1");
        let advisories = testkit::AdvisoryFolder::new(story.advisories);
        let world = World { registry, machine, project, advisories };
        let fixed = world.run(&["fix", "apps/api", "--branch=fixes", "--strict"]);
        fixed.exits(0).says("Fixed 2 findings.");
    }
}

#[test]
fn members_are_built_after_those_that_they_depend_on() {
    let story = Story::two_fixes();
    let root = story.root.clone().field("workspaces", json!(["a", "z"]));
    let project = TempProject::new(&root)
        .member("a", &package("a@1.0.0").dep("z@1.0.0").script("build", "test -f ../z/built"))
        .member("z", &package("z@1.0.0").script("build", "touch built"));
    World::around(project, Tool::Npm, story)
        .run(&["fix"])
        .exits(0)
        .says("install, build and test.");
}

#[test]
fn the_pinned_node_runs_if_it_is_installed_and_limits_the_releases_either_way() {
    let needs_18 = package("modern@1.0.1").node(">=18");
    let mut story = Story::two_fixes().with_flawed("modern", "1.0.1", needs_18);
    story.root = story.root.file(".nvmrc", "v16\n").script("build", "node -p process.env.VIA");
    let world = World::new(Tool::Yarn1, story);
    let run = world.json(&["fix", "--patch", &world.machine.scratch("diff").to_string_lossy()], 1);
    assert_eq!(remaining(&run), ["modern needs_newer_node"]);
    assert_eq!(
        (&run["runtime"]["wanted"], &run["runtime"]["is_wanted"]),
        (&json!("16"), &json!(false))
    );

    // It answers as Node 16 would, and is the real one otherwise.
    let file = ".nvm/versions/node/v16.20.2/bin/node";
    let real =
        std::process::Command::new("node").args(["-p", "process.execPath"]).output().unwrap();
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --print ] && exec echo 16.20.2 \"$0\"\nVIA=nvm exec '{}' \"$@\"",
        String::from_utf8_lossy(&real.stdout).trim()
    );
    world.machine.write(file, script);
    fs_err::set_permissions(
        world.machine.home().join(file),
        std::fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let fixed = Ran::of(&mut world.command(&["fix", "--verbose"])).exits(1);
    assert!(fixed.stderr.contains("| nvm"), "{fixed:?}");
    fixed.says("The checks ran on Node 16.20.2, as .nvmrc asks for 16.");
}

#[test]
fn no_override_is_written_for_an_npm_that_cannot_read_it() {
    for (engines, code) in [(json!({ "npm": "6.x" }), 1), (json!({ "npm": ">=6" }), 0)] {
        let mut story = Story::two_fixes();
        story.locked[1] = package("parent@1.0.0").dep("leaf@1.0.0");
        story.root = story.root.field("engines", engines);
        let world = World::new(Tool::Npm, story);
        world
            .run(&["fix", "--only=leaf"])
            .exits(code)
            .says(["override", "needs npm 8.3"][usize::from(code == 1)]);
        assert_eq!(world.project.read("package.json").contains("overrides"), code == 0);
    }
}
