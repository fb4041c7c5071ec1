//! The main job, with every manager.

mod managers;

use testkit::{Machine, Registry, TempProject, Tool, advisory, json, package};

use crate::world::{Story, World, moves, remaining, rows, tested};

/// Adds `pinned`, which `holder` pins exactly and so needs an override.
fn three_strategies() -> Story {
    let mut story = Story::two_fixes();
    story.root = story.root.dep("holder@^1.0.0");
    story.locked.extend([package("holder@1.0.0").dep("pinned@1.0.0"), package("pinned@1.0.0")]);
    story.later.extend(["pinned@1.0.1", "pinned@2.0.0"].map(package));
    story.advisories.push(advisory("GHSA-cccc", "pinned").fixed("1.0.1"));
    story
}

fn fixes_installs_and_is_then_done(tool: Tool) {
    let world = World::new(tool, three_strategies());
    let run = world.json(&["fix"], 0);
    assert_eq!(
        moves(&run),
        ["direct 1.0.0 1.0.1 bump", "leaf 1.0.0 1.0.2 relock", "pinned 1.0.0 1.0.1 override"]
    );
    assert_eq!(rows(&run["fixed"], &["advisory"]), ["GHSA-aaaa", "GHSA-bbbb", "GHSA-cccc"]);
    assert!(rows(&run["gates"], &["gate", "status"]).contains(&"test passed".to_owned()));

    // The owner's own manager is the judge of what was written.
    let probe = "const { deps } = require('./index.js');
        console.log(deps.direct.version, deps.parent.deps.leaf.version, deps.holder.deps.pinned.version)";
    world.project.write("test.js", probe);
    world.machine.install_frozen(world.project.path());
    let args: &[&str] = match tool {
        Tool::Yarn1 | Tool::Berry => &["node", "test.js"],
        Tool::Bun => &["run", "test.js"],
        _ => &["exec", "--", "node", "test.js"],
    };
    let printed = world.machine.run(world.project.path(), args);
    assert!(printed.contains("1.0.1 1.0.2 1.0.1"), "{printed}");

    let lockfile = world.project.read(tool.lockfile());
    assert_eq!(world.json(&["fix"], 0)["run"], json!(null));
    assert_eq!(world.project.read(tool.lockfile()), lockfile);
}

macro_rules! with_each_manager {
    ($($name:ident: $tool:ident),+) => {$(
        #[test]
        fn $name() {
            fixes_installs_and_is_then_done(Tool::$tool);
        }
    )+};
}
with_each_manager!(npm: Npm, pnpm_8: Pnpm8, pnpm_10: Pnpm10, pnpm_12: Pnpm12, yarn_1: Yarn1, berry: Berry, bun: Bun);

#[test]
fn only_takes_an_id_in_any_case_or_a_package() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    for name in ["CVE-2020-1002", "cve-2020-1002", "ghsa-BBBB", "leaf", "leaf@1.0.0"] {
        let run = world.json(&["fix", "--dry-run", "--only", name], 1);
        assert_eq!(moves(&run), ["leaf 1.0.0 1.0.2 relock"], "{name}");
    }
}

#[test]
fn a_mistyped_name_is_not_a_clean_project() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    world.advisories.add(&advisory("GHSA-zzzz", "absent").fixed("2.0.0"));
    world.run(&["fix", "--only", "laef"]).refuses("`laef` is neither");
    world.run(&["scan", "--only", "CVE-2020-9999"]).refuses("`CVE-2020-9999` is neither");
    for unaffected in ["GHSA-zzzz", "parent"] {
        assert_eq!(world.json(&["fix", "--only", unaffected], 0)["run"], json!(null));
    }
}

#[test]
fn a_young_release_waits_and_the_report_says_until_when() {
    let young = package("fresh@1.0.1").published(&jiff::Timestamp::now().to_string());
    let world = World::new(Tool::Npm, Story::two_fixes().with_flawed("fresh", "1.0.1", young));
    let args = ["fix", "--dry-run", "--only", "fresh"];
    let run = world.json(&args, 1);
    assert_eq!(remaining(&run), ["fresh too_new"]);
    assert!(world.run(&args).stdout.contains("too new to trust until"));

    let run = world.json(&[&args[..], &["--min-release-age", "0"]].concat(), 1);
    assert_eq!(moves(&run), ["fresh 1.0.0 1.0.1 relock"]);
}

#[test]
fn a_start_in_a_workspace_member_fixes_the_project_and_runs_the_members_tests() {
    let story = Story::two_fixes();
    let root = package("root@1.0.0").field("workspaces", json!(["packages/*"]));
    let member = tested(package("member@1.0.0").dep("parent@^1.0.0"));
    let project = TempProject::named("my projéct", &root).member("packages/it's", &member);
    let world = World::around(project, Tool::Npm, story);

    let run = world.json(&["fix", "packages/it's"], 0);
    assert_eq!(moves(&run), ["leaf 1.0.0 1.0.2 relock"]);
    assert!(rows(&run["gates"], &["gate", "status"]).contains(&"test passed".to_owned()));
}

#[test]
fn an_installed_tree_costs_no_other_platform_its_package() {
    let native = |version: &str| {
        let tool = package(&format!("tool@{version}")).optional(&format!("tool-sunos@{version}"));
        [tool, package(&format!("tool-sunos@{version}")).platform("sunos", "x64")]
    };
    let story = Story {
        root: tested(package("app@1.0.0").dep("tool@^1.0.0")),
        locked: native("1.0.0").into(),
        later: native("1.0.1").into(),
        advisories: vec![advisory("GHSA-aaaa", "tool").fixed("1.0.1")],
    };
    let world = World::new(Tool::Npm, story);
    world.machine.install_frozen(world.project.path());
    world.json(&["fix"], 0);
    assert!(world.project.read("package-lock.json").contains("tool-sunos-1.0.1.tgz"));
}

#[test]
fn a_lockfile_from_a_mirror_stays_on_that_mirror() {
    for tool in [Tool::Npm, Tool::Yarn1] {
        let mut world = World::new(tool, Story::two_fixes());
        let Story { locked, later, .. } = Story::two_fixes();
        let other = Registry::start(locked.into_iter().chain(later));
        world.machine = Machine::new(tool, &other);
        world.json(&["fix"], 0);
        let lockfile = world.project.read(tool.lockfile());
        assert!(lockfile.contains(&format!("{}leaf/-/leaf-1.0.2.tgz", world.registry.url())));
        assert!(!lockfile.contains(&other.url()), "{lockfile}");
    }
}
