//! What only some managers have: several lockfiles, committed caches, bare entries and script pins.

use serde_json::Value;
use testkit::{Package, Registry, Response, Server, TempProject, Tool, advisory, json, package};

use crate::world::{Story, World, moves, rows, tested};

fn app() -> Package {
    tested(package("app@1.0.0").dep("mid@^1.0.0"))
}

/// `mid` depends on `leaf`, which 1.0.2 fixes.
fn story(root: Package, leaf: &str) -> Story {
    let mid = package("mid@1.0.0").dep(&format!("{leaf}@^1.0.0"));
    Story {
        root,
        locked: vec![mid, package(&format!("{leaf}@1.0.0"))],
        later: ["1.0.2", "1.0.3"].map(|version| package(&format!("{leaf}@{version}"))).into(),
        advisories: vec![advisory("GHSA-aaaa", leaf).fixed("1.0.2")],
    }
}

#[test]
fn members_with_lockfiles_of_their_own_are_part_of_the_project() {
    const MEMBERS: &str = "packages:\n  - packages/*\n";
    let in_yaml = format!("{MEMBERS}sharedWorkspaceLockfile: false\n");
    for (tool, settings, npmrc, has_root) in [
        (Tool::Pnpm12, in_yaml.as_str(), "", true),
        (Tool::Pnpm12, in_yaml.as_str(), "", false),
        (Tool::Pnpm8, MEMBERS, "shared-workspace-lockfile=false\n", true),
    ] {
        let private = Registry::start([package("@own/secret@1.0.0")]);
        let member = |id| package(id).dep("mid@^1.0.0");
        let project = TempProject::new(&package("app@1.0.0"))
            .member("packages/a", &member("a@1.0.0").dep("@own/secret@^1.0.0").dep("c@workspace:*"))
            .member("packages/b", &member("b@1.0.0").dep("leaf@1.0.0"))
            .member("packages/c", &package("c@1.0.0").dep("sound@^1.0.0"));
        project.write("pnpm-workspace.yaml", settings);
        project.write(".npmrc", format!("{npmrc}@own:registry={}\n", private.url()));
        if !has_root {
            fs_err::remove_file(project.path().join("package.json")).unwrap();
        }
        let mut story = story(app(), "leaf");
        story.locked.push(package("sound@1.0.0"));
        story.later.push(package("sound@1.0.1"));
        let world = World::around(project, tool, story);
        let lockfile = |name| format!("packages/{name}/pnpm-lock.yaml");
        let untouched = world.project.read(&lockfile("c"));

        for folder in [".", "packages/c"] {
            let scan = world.json(&["scan", folder], 1);
            assert_eq!(rows(&scan["findings"], &["package"]), ["leaf"], "{tool:?}");
            assert_eq!(scan["lockfile"], [lockfile("a"), lockfile("b")].join(", "));
        }
        let sarif = world.run(&["scan", "--format", "sarif"]).exits(1).json();
        let results = sarif["runs"][0]["results"].as_array().unwrap();
        assert_eq!(results.len(), 2);
        for (result, name) in results.iter().zip(["a", "b"]) {
            let place = &result["locations"][0]["physicalLocation"];
            assert_eq!(place["artifactLocation"]["uri"], lockfile(name));
            let line: usize = serde_json::from_value(place["region"]["startLine"].clone()).unwrap();
            let text = world.project.read(&lockfile(name));
            assert!(text.lines().nth(line - 1).unwrap().contains("leaf@1.0.0"));
        }

        world.json(&["fix", "packages/a"], 0);
        for name in ["a", "b"] {
            let text = world.project.read(&lockfile(name));
            assert!(text.contains("leaf@1.0.2") && !text.contains("leaf@1.0.0"), "{text}");
        }
        assert_eq!(world.project.read(&lockfile("c")), untouched);
        assert!(!world.registry.requests().iter().any(|it| it.path.contains("secret")));
        world.machine.install_frozen(world.project.path());
    }
}

#[test]
fn a_committed_cache_follows_the_lockfile_wherever_it_is() {
    const MIRROR: &str = "yarn-offline-mirror \"./vendor/npm\"\n";
    let pruned = format!("{MIRROR}yarn-offline-mirror-pruning true\n");
    let berry = "enableGlobalCache: false\nenableMirror: false\ncacheFolder: vendor/npm\n";
    for (tool, file, settings, keeps_old) in [
        (Tool::Yarn1, ".yarnrc", pruned.as_str(), false),
        (Tool::Yarn1, ".npmrc", "yarn-offline-mirror=./vendor/npm\n", true),
        (Tool::Berry, ".yarnrc.yml", berry, false),
    ] {
        let world = World::new(tool, story(app().file(file, settings), "@s/leaf"));
        if tool == Tool::Berry {
            world.machine.install_frozen(world.project.path());
        }
        world.project.commit();
        world.json(&["fix"], 0);

        let archives = fs_err::read_dir(world.project.path().join("vendor/npm")).unwrap();
        let names: Vec<_> =
            archives.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        let has =
            |version| names.iter().any(|it| it.starts_with("@s-leaf") && it.contains(version));
        assert_eq!((has("1.0.2"), has("1.0.0")), (true, keeps_old), "{settings}: {names:?}");
        let World { registry, machine, project, .. } = world;
        drop(registry);
        let offline = if tool == Tool::Berry { "--immutable-cache" } else { "--offline" };
        machine.run(project.path(), &["install", offline]);
    }
}

#[test]
fn a_committed_cache_that_cannot_follow_stops_the_fix() {
    for (tool, file, settings, stored) in [
        (Tool::Npm, ".npmrc", "cache=kept", "kept/_cacache/index"),
        (Tool::Pnpm12, "pnpm-workspace.yaml", "storeDir: kept", "kept/v11/index"),
        (Tool::Bun, "bunfig.toml", "[install.cache]\ndir = \"kept\"", "kept/mid@1.0.0/index.js"),
        (Tool::Yarn1, ".yarnrc", "yarn-offline-mirror \"../kept\"", "../kept/mid-1.0.0.tgz"),
    ] {
        let world = World::new(tool, story(app(), "leaf"));
        world.project.write(file, settings);
        world.project.write(stored, "");
        let locked = world.project.read(tool.lockfile());
        let ran = world.run(&["fix"]).exits(2);
        assert!(ran.stderr.contains("an offline install would fail"), "{tool:?}: {}", ran.stderr);
        assert_eq!(world.project.read(tool.lockfile()), locked);
    }
}

/// Makes the user's registry a mirror of the world's, whose tarballs lie where `address` says.
fn behind_a_mirror(world: &World, address: fn(&str) -> String) -> Server {
    let upstream = world.registry.url();
    let mirror = Server::start(move |request| {
        let url = format!("{upstream}{}", &request.path[1..]);
        if request.path.contains("/-/") {
            return Response::status(302).header("location", &url);
        }
        let script = "fetch(process.argv[1]).then(it => it.text()).then(console.log)";
        let output = std::process::Command::new("node").args(["-e", script, &url]).output();
        let mut packument: Value =
            serde_json::from_slice(&output.expect("Node runs").stdout).expect("a packument");
        if let Some(tarball) = packument.pointer_mut("/versions/1.0.2/dist/tarball") {
            *tarball = address(tarball.as_str().expect("an address")).into();
        }
        Response::json(&packument)
    });
    let url = mirror.url();
    world.machine.write(".npmrc", format!("registry={url}/\n"));
    let berry = format!("npmRegistryServer: \"{url}\"\nunsafeHttpWhitelist: [127.0.0.1]\n");
    world.machine.write(".yarnrc.yml", berry);
    mirror
}

#[test]
fn an_entry_that_had_no_address_gains_none_on_another_host() {
    let usual: fn(&str) -> String = str::to_owned;
    let unusual: fn(&str) -> String = |address| address.replace("/-/", "/-%2f");
    for (tool, address, is_fixed) in [
        (Tool::Pnpm12, usual, true),
        (Tool::Pnpm9, usual, true),
        (Tool::Berry, usual, true),
        (Tool::Bun, usual, true),
        (Tool::Pnpm12, unusual, false),
        (Tool::Berry, unusual, false),
    ] {
        let mut story = story(app(), "leaf");
        story.later.truncate(1);
        let world = World::new(tool, story);
        // bun leaves out only the addresses of the public registry.
        let bare =
            ["mid", "leaf"].iter().fold(world.project.read(tool.lockfile()), |text, name| {
                text.replace(&format!("{}{name}/-/{name}-1.0.0.tgz", world.registry.url()), "")
            });
        world.project.write(tool.lockfile(), bare);
        let _mirror = behind_a_mirror(&world, address);

        let ran = world.run(&["fix", "--format", "json"]);
        let text = world.project.read(tool.lockfile());
        assert_eq!(text.contains("1.0.2"), is_fixed, "{tool:?}: {ran:?}");
        assert!(!text.contains("127.0.0.1"), "{tool:?}: {text}");
        let is_refused = ran.stdout.contains("no longer downloaded from the same registry");
        assert_eq!(is_refused, !is_fixed, "{tool:?}: {ran:?}");
    }
}

#[test]
fn a_release_is_not_moved_from_under_the_pin_on_its_install_scripts() {
    for (tool, file, pin) in [
        (Tool::Npm, "package.json", json!({ "allowScripts": { "leaf@1.0.0": true } })),
        (Tool::Pnpm12, "pnpm-workspace.yaml", json!({ "allowBuilds": { "leaf@1.0.0": true } })),
        (
            Tool::Berry,
            "package.json",
            json!({ "dependenciesMeta": { "leaf@1.0.0": { "built": true } } }),
        ),
    ] {
        let built = |id| package(id).script("postinstall", "node -e 0");
        let (field, pinned) = pin.as_object().unwrap().iter().next().unwrap();
        let root = match file {
            "package.json" => app().field(field, pinned.clone()),
            _ => app().file(file, &format!("{field}: {pinned}\n")),
        };
        let mut story = story(root, "leaf");
        (story.locked[1], story.later) = (built("leaf@1.0.0"), vec![built("leaf@1.0.2")]);
        let world = World::new(tool, story);

        let ran = world.run(&["fix", "--format", "json"]);
        let said = format!("`{field}` in {file} pins the install scripts of leaf@1.0.0");
        assert!(ran.code != Some(0) && ran.stdout.contains(&said), "{ran:?}");
        if tool == Tool::Pnpm12 {
            world.project.write(file, world.project.read(file).replace("1.0.0", "1.0.0 || 1.0.2"));
            assert_eq!(moves(&world.json(&["fix"], 0)), ["leaf 1.0.0 1.0.2 relock"]);
        }
    }
}

#[test]
fn npm_12_keeps_the_patches_and_extensions_of_lockfile_4() {
    const PATCH: &str = "--- /dev/null\n+++ b/note.txt\n@@ -0,0 +1 @@\n+patched\n";
    let root = (app().dep("kept@^1.0.0").file("patches/kept.patch", PATCH))
        .field("patchedDependencies", json!({ "kept@1.0.0": "patches/kept.patch" }))
        .field("packageExtensions", json!({ "leaf@1": { "dependencies": { "extra": "^1.0.0" } } }));
    let mut story = story(root, "leaf");
    story.locked.extend(["kept@1.0.0", "extra@1.0.0"].map(package));
    story.later.extend(["kept@1.0.1", "extra@1.0.1"].map(package));
    story.advisories.push(advisory("GHSA-bbbb", "kept").fixed("1.0.1"));
    let world = World::new(Tool::Npm12, story);

    let run = world.run(&["fix", "--format", "json"]).json();
    assert_eq!(moves(&run), ["leaf 1.0.0 1.0.2 relock"], "{run}");
    assert_eq!(rows(&run["remaining"], &["package", "reason"]), ["kept patched"]);
    let text = world.project.read("package-lock.json");
    assert!(text.contains("\"lockfileVersion\": 4") && text.contains("extra-1.0.0.tgz"), "{text}");
    world.machine.install_frozen(world.project.path());
    assert_eq!(world.project.read("node_modules/kept/note.txt"), "patched\n");
    assert!(world.project.path().join("node_modules/extra").exists());
}
