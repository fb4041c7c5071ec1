//! Repositories with several lockfiles.

use testkit::{GitHub, Tool, json};

use crate::world::{Ran, Story, World, id, rows};

/// The same flawed project in each of `folders`, and none at the top unless that is among them.
fn repository(folders: &[&str]) -> World {
    let story = Story::two_fixes().with_flawed("old", "2.0.0", testkit::package("old@2.0.0"));
    let world = World::new(Tool::Bun, story);
    for name in ["package.json", "bun.lock", "index.js"] {
        let text = world.project.read(name);
        fs_err::remove_file(world.project.path().join(name)).expect("it was just read");
        for folder in folders {
            world.project.write(&format!("{folder}/{name}"), &text);
        }
    }
    world.project.write(".gitignore", "build/\n");
    world.project.commit();
    world
}

#[test]
fn a_scan_takes_every_project_but_the_ignored_ones_and_the_fixtures() {
    let world = repository(&["api", "apps/web", "build/x", "api/test/old", "src/__fixtures__"]);
    let scan = world.json(&["scan", "--only=leaf"], 1);
    assert_eq!(rows(&scan["findings"], &["project", "package"]), ["api leaf", "apps/web leaf"]);
    let sarif = world.run(&["scan", "--only=leaf", "--format=sarif"]).exits(1).json();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let files =
        results.map(|it| &it["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]);
    assert!(files.eq([&json!("api/bun.lock"), &json!("apps/web/bun.lock")]));
    world.run(&["scan", "--only=lief"]).refuses("`lief` is neither");

    world.project.write("api/bun.lock", "{");
    world.run(&["scan"]).exits(2).says("In 1 project: 3 findings. Failed: api.");
}

#[test]
fn a_root_with_a_lockfile_names_the_others_unless_it_is_recursive() {
    let world = repository(&[".", "docs"]);
    assert_eq!(rows(&world.json(&["scan"], 1)["not_checked"], &["package"]), ["docs"]);
    let alone = world.json(&["fix", "--only=direct"], 0);
    assert_eq!(rows(&alone["not_checked"], &["package"]), ["docs"]);
    let both = world.json(&["fix", "--recursive", "--only=leaf"], 0);
    assert_eq!(
        (&both["files"], &both["not_checked"]),
        (&json!(["bun.lock", "docs/bun.lock"]), &json!([]))
    );
}

#[test]
fn one_patch_holds_every_project_and_one_that_fails_stops_no_other() {
    let world = repository(&["a", "b", "c"]);
    world.project.write("a/lockmend.toml", "[");
    let patch = world.run(&["fix", "--only=leaf", "--patch=-"]).exits(3);
    assert!(patch.stderr.contains("Failed: a."), "{patch:?}");
    let file = world.machine.scratch("diff");
    fs_err::write(&file, patch.stdout).unwrap();
    world.project.git(&["apply", file.to_str().unwrap()]);
    assert_eq!(world.project.git(&["diff", "--name-only"]), "b/bun.lock\nc/bun.lock\n");
}

#[test]
fn one_pull_request_holds_every_project_and_an_approval_keeps_the_others() {
    let world = repository(&[".", "web"]);
    let github = GitHub::hosting(&world.project);
    let lockmend = |args: &[&str]| {
        let mut command = world.command(&[args, &["--pr", "--format=json"]].concat());
        Ran::of(command.envs(github.env()))
    };
    let fixed = lockmend(&["fix", "--recursive", "--branch=fixes"]).exits(1).json();
    let [pull] = &github.pulls()[..] else { panic!("not one pull request") };
    assert_eq!(pull["title"], "Fix 4 vulnerability findings in 2 projects");
    let tip = world.project.git(&["rev-parse", "fixes"]);
    assert_eq!(github.tip("fixes").unwrap(), tip.trim());
    lockmend(&["fix", "--recursive", "--branch=fixes"]).exits(1);
    assert_eq!(world.project.git(&["rev-parse", "fixes"]), tip);

    world.json(&["approve", id(&fixed["projects"][0]["result"]), "--allow=major"], 0);
    let manifest = |path| world.project.git(&["show", &format!("fixes:{path}")]);
    assert!(manifest("package.json").contains("^2.0.0"));
    assert!(
        manifest("web/package.json").contains("1.0.1")
            && !manifest("web/package.json").contains("^2.0.0")
    );
}

#[test]
fn a_batch_takes_each_project_of_a_repository() {
    let world = repository(&["api", "web"]);
    world.project.write("list", ".");
    let batch = world.json(&["batch", "list", "--only=leaf", "--branch=fixes"], 0);
    assert_eq!(
        rows(&batch["repositories"], &["repository", "state"]),
        [". (api) fixed", ". (web) fixed"]
    );
    assert_eq!(
        world.project.git(&["diff", "--name-only", "main", "fixes"]),
        "api/bun.lock\nweb/bun.lock\n"
    );
}

#[test]
fn rush_is_scanned_from_any_of_its_folders_and_not_fixed() {
    let world = World::new(Tool::Pnpm9, Story::two_fixes());
    let lockfile =
        world.project.read("pnpm-lock.yaml").replace("  .:\n", "  .: {}\n\n  ../../apps/web:\n");
    world.project.write("common/config/rush/pnpm-lock.yaml", lockfile);
    world.project.write("apps/web/package.json", world.project.read("package.json"));
    world.project.write("rush.json", "{}");
    for name in ["pnpm-lock.yaml", "package.json"] {
        fs_err::remove_file(world.project.path().join(name)).unwrap();
    }
    for folder in [".", "apps/web"] {
        assert_eq!(
            rows(&world.json(&["scan", folder], 1)["findings"], &["package"]),
            ["direct", "leaf"]
        );
    }
    world.run(&["fix"]).refuses("Rush repository");
}
