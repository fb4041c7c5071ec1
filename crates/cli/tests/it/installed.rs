//! The installed tree outranks the lockfile.

use testkit::{Package, TempProject, Tool, advisory, json, package};

use crate::world::{Story, World, moves, remaining, rows, tested};

/// `leaf` 1.0.0 is flawed and 1.0.2 is not, and the project depends on `mid`.
fn story(mid: Package, later: impl IntoIterator<Item = Package>) -> Story {
    Story {
        root: tested(package("app@1.0.0").dep("mid@^1.0.0")),
        locked: vec![mid, package("leaf@1.0.0")],
        later: later.into_iter().chain([package("leaf@1.0.2")]).collect(),
        advisories: vec![advisory("GHSA-leaf", "leaf").fixed("1.0.2")],
    }
}

/// A release that asks for `leaf@^1.0.0`, and bundles this one.
fn bundling(id: &str, leaf: &str) -> Package {
    package(id).bundle(&package(leaf)).dep("leaf@^1.0.0")
}

/// A release that asks for `leaf@^1.0.0`, and whose shrinkwrap holds this version.
fn shrinkwrapping(id: &str, leaf: &str) -> Package {
    let packages = json!({
        "": { "name": "mid", "dependencies": { "leaf": "^1.0.0" } },
        "node_modules/leaf": { "version": leaf },
    });
    let shrinkwrap = json!({ "name": "mid", "lockfileVersion": 3, "packages": packages });
    let mid = package(id).dep("leaf@^1.0.0").field("_hasShrinkwrap", true);
    mid.file("npm-shrinkwrap.json", &shrinkwrap.to_string())
}

#[test]
fn a_bundled_flaw_is_left_and_its_holder_named_under_every_linker() {
    for (tool, settings) in [
        (Tool::Yarn1, None),
        (Tool::Berry, None),
        (Tool::Pnpm12, None),
        (Tool::Pnpm12, Some("nodeLinker: hoisted\n")),
        (Tool::Bun, None),
    ] {
        let story = story(bundling("mid@1.0.0", "leaf@1.0.0"), []);
        let story = story.with_flawed("other", "1.0.1", package("other@1.0.1"));
        let project = TempProject::new(&story.root);
        settings.inspect(|text| project.write("pnpm-workspace.yaml", text));
        let run = World::around(project, tool, story).json(&["fix"], 1);
        assert_eq!(moves(&run), ["other 1.0.0 1.0.1 relock"], "{tool:?}");
        assert_eq!(rows(&run["fixed"], &["package"]), ["other"], "{tool:?}");
        assert_eq!(remaining(&run), ["leaf bundled"], "{tool:?}");
        assert!(run["remaining"][0]["detail"].as_str().unwrap().contains("mid@1.0.0"), "{run:#}");
        assert_eq!((&run["reason"], &run["not_checked"]), (&json!("findings_remain"), &json!([])));
    }
}

#[test]
fn a_scan_lists_the_bundles_that_its_lockfile_hides() {
    let world = World::new(Tool::Pnpm12, story(bundling("mid@1.0.0", "leaf@1.0.0"), []));
    for command in ["scan", "fix"] {
        assert_eq!(rows(&world.json(&[command], 0)["not_checked"], &["package"]), ["leaf"]);
    }
}

#[test]
fn a_release_that_bundles_a_flaw_gives_way_to_one_that_does_not() {
    let later = [bundling("mid@1.0.1", "leaf@1.0.0"), bundling("mid@1.0.2", "leaf@1.0.2")];
    let mut story = story(package("mid@1.0.0"), later);
    story.advisories.push(advisory("GHSA-mid", "mid").fixed("1.0.1"));
    let run = World::new(Tool::Pnpm12, story).json(&["fix"], 0);
    assert_eq!(moves(&run), ["mid 1.0.0 1.0.2 relock"]);
}

#[test]
fn a_shrinkwrapped_flaw_goes_only_with_its_holder() {
    let world = World::new(Tool::Npm, story(shrinkwrapping("mid@1.0.0", "1.0.0"), []));
    let run = world.json(&["fix"], 1);
    assert_eq!((moves(&run), remaining(&run)), (vec![], vec!["leaf bundled".to_owned()]));
    assert_eq!(rows(&run["not_checked"], &["package"]), ["mid"]);

    let releases = [("mid@1.0.1", "1.0.0"), ("mid@1.0.2", "1.0.2")];
    world.registry.publish(releases.map(|(id, leaf)| shrinkwrapping(id, leaf)));
    fs_err::remove_dir_all(world.machine.scratch("cache")).unwrap();
    let run = world.json(&["fix"], 0);
    assert_eq!(moves(&run), ["leaf 1.0.0 1.0.2 bump", "mid 1.0.0 1.0.2 bump"]);
    world.machine.install_frozen(world.project.path());
    assert!(
        world.project.read("node_modules/mid/node_modules/leaf/package.json").contains("1.0.2")
    );
}

#[test]
fn a_bundled_copy_is_not_hidden_by_a_namesake_that_is_locked() {
    let mut in_dev = story(bundling("mid@1.0.0", "leaf@1.0.0"), []);
    in_dev.root = in_dev.root.dev("leaf@1.0.0");
    let world =
        World::new(Tool::Pnpm12, in_dev.with_flawed("other", "1.0.1", package("other@1.0.1")));
    assert_eq!(remaining(&world.json(&["fix", "--omit=dev"], 1)), ["leaf bundled"]);

    let story = story(bundling("mid@1.0.0", "leaf@1.0.0"), []);
    let story = story.with_flawed("other", "1.0.1", package("other@1.0.1"));
    let root = story.root.clone().field("private", true).field("workspaces", json!(["leaf"]));
    let project = TempProject::new(&root).member("leaf", &package("leaf@1.0.5"));
    assert_eq!(
        remaining(&World::around(project, Tool::Yarn1, story).json(&["fix"], 1)),
        ["leaf bundled"]
    );
}

#[test]
fn another_platforms_bundle_stays_not_checked() {
    let mut story = Story::two_fixes();
    story.locked.push(bundling("mac@1.0.0", "leaf@1.0.0").platform("aix", "ppc64"));
    story.root = story.root.optional("mac@1.0.0");
    let run = World::new(Tool::Pnpm12, story).json(&["fix"], 0);
    assert_eq!(rows(&run["not_checked"], &["package"]), ["leaf"]);
}

#[test]
fn committed_packages_that_would_stay_flawed_stop_the_fix() {
    for (tool, setting, file, words) in [
        (Tool::Npm, "", "node_modules/leaf/package.json", "would keep the flawed releases"),
        (Tool::Yarn1, "cache-folder ./kept", "kept/v6/leaf", "an offline install would fail"),
    ] {
        let world = World::new(tool, Story::two_fixes());
        world.project.write(".yarnrc", setting);
        world.project.write(file, "{}");
        world.project.commit();
        world.project.git(&["add", "--force", file]);
        let stopped = world.run(&["fix"]).exits(2);
        assert!(stopped.stderr.contains(words), "{stopped:?}");
    }
}
