//! Checks that fail with a fix and without it.

use testkit::{Tool, json, package};

use crate::world::{Story, World, broken, id, moves, remaining, rows};

const SUITE: &str = "const test = require('node:test');
test('needs a database', () => { throw new Error(`no database after ${Date.now()} ms`); });
test('direct loads', () => void require('direct'));
test('parent loads', () => void require('parent'));
if (require('fs').existsSync('node_modules/shy/index.js')) test('shy is there', () => {});
";

fn with_one_failing_test(mut story: Story) -> Story {
    story.root = story.root.file("app.test.js", SUITE).script("test", "node --test");
    story
}

#[test]
fn a_fix_that_is_no_worse_is_delivered_unless_the_user_is_strict() {
    for tool in [Tool::Npm, Tool::Yarn1, Tool::Pnpm12, Tool::Bun] {
        let world = World::new(tool, with_one_failing_test(Story::two_fixes()));
        if tool == Tool::Bun {
            assert_eq!(world.json(&["fix", "--strict"], 1)["reason"], "baseline_failing");
        }
        let fixed = world.run(&["fix"]).exits(0);
        fixed.says("no worse than before: 2 tests pass on both sides, 1 fails on both.");
    }
}

#[test]
fn no_permission_excuses_a_test_that_breaks_or_vanishes() {
    let without_index = package("shy@1.0.1")
        .file("other.js", "")
        .field("main", "other.js")
        .script("postinstall", "rm index.js");
    let mut story = Story::two_fixes().with_flawed("shy", "1.0.1", without_index);
    story.later[0] = broken("direct@1.0.1");
    let world = World::new(Tool::Npm, with_one_failing_test(story));
    for (only, line) in [
        ("--only=direct", "Now fails: direct loads"),
        ("--only=shy", "No longer runs: shy is there"),
    ] {
        let ran = world.run(&["fix", only, "--allow=failing-baseline", "--attempts=1"]);
        ran.exits(1).says(line).says("The project is unchanged.");
    }
}

#[test]
fn a_test_that_breaks_counts_although_its_script_exits_with_0() {
    let mut story = with_one_failing_test(Story::two_fixes());
    story.later[0] = broken("direct@1.0.1");
    story.root = story.root.script("test", "node --test | tee log");
    let ran = World::new(Tool::Bun, story).run(&["fix", "--attempts=1"]).exits(1);
    ran.says("Now fails: direct loads").says("2 tests pass on both sides, 1 fails on both");
}

#[test]
fn a_baseline_that_hangs_excuses_no_crash() {
    let mut story = Story::two_fixes();
    story.later[0] = broken("direct@1.0.1");
    story.root = story.root.script("test", "node index.js && sleep 600");
    let args =
        ["fix", "--only=direct", "--allow=failing-baseline", "--step-timeout=3s", "--attempts=1"];
    World::new(Tool::Bun, story).run(&args).exits(1).says("New error: TypeError");
}

#[test]
fn a_new_diagnostic_in_a_failing_build_is_a_regression() {
    let build = "console.log('a.ts(1,1): error TS2304: Cannot find name');
        if (require('direct').version > '1.0.0') console.log('b.ts(2,2): error TS2554: Expected 2');
        process.exit(2)";
    let mut story = Story::two_fixes();
    story.root = story.root.file("build.js", build).script("build", "node build.js");
    let run = World::new(Tool::Bun, story).json(&["fix", "--attempts=1"], 1);
    assert_eq!(moves(&run), ["leaf 1.0.0 1.0.2 relock"]);
    assert_eq!(remaining(&run), ["direct broke_check"]);
    assert_eq!(rows(&run["comparisons"], &["gate", "commands"]), [r#"build ["bun run build"]"#]);
}

#[test]
fn a_report_that_the_tests_write_counts_and_a_committed_one_does_not() {
    let report =
        "<testsuite><testcase name=\"a\"/><testcase name=\"b\"><failure/></testcase></testsuite>";
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.project.write("old/junit.xml", report);
    world.project.write("lockmend.toml", "[checks]\ntest = 'exit 1'");
    assert_eq!(world.json(&["fix"], 1)["reason"], "baseline_failing");
    let settings = "[checks]\ntest = 'cp old/junit.xml out.txt; exit 1'\nresults = ['out.txt']";
    world.project.write("lockmend.toml", settings);
    world.run(&["fix"]).exits(0).says("1 test passes on both sides, 1 fails on both");
}

#[test]
fn one_packages_failing_install_script_stops_no_other_script_or_check() {
    for tool in [Tool::Npm, Tool::Yarn1, Tool::Pnpm9, Tool::Berry, Tool::Bun] {
        let mut story = Story::two_fixes();
        let skips = "test \"$CYPRESS_INSTALL_BINARY\" = 0 && touch built";
        story.locked.extend([
            package("a-download@1.0.0").script("postinstall", "exit 1"),
            package("z-native@1.0.0").script("postinstall", skips),
        ]);
        let names = json!(["a-download", "z-native"]);
        story.root = story.root.dep("a-download@1.0.0").dep("z-native@1.0.0");
        story.root = story.root.field("trustedDependencies", names).field(
            "dependenciesMeta",
            json!({ "a-download": { "built": true }, "z-native": { "built": true } }),
        );
        story.root = story.root.script("test", "node -e \"require.resolve('z-native/built')\"");
        let run = World::new(tool, story).json(&["fix"], 0);
        let gates = rows(&run["gates"], &["gate", "status"]);
        assert!(gates.contains(&"install baseline_failing".into()), "{tool:?} {run:#}");
        assert!(gates.contains(&"test passed".into()), "{tool:?} {run:#}");
    }
}

#[test]
fn a_second_failing_install_script_is_blamed_on_its_fix() {
    let fix = package("native@1.0.1").script("install", "exit 1");
    let mut story = Story::two_fixes().with_flawed("native", "1.0.1", fix);
    story.locked.push(package("a-download@1.0.0").script("postinstall", "exit 1"));
    story.root = story.root.dep("a-download@1.0.0");
    let ran = World::new(Tool::Npm, story).run(&["fix", "--only=native", "--attempts=1"]);
    ran.exits(1).says("Now fails: `install script of native`");
}

#[test]
fn a_script_that_runs_no_test_has_not_passed() {
    for script in ["node --test", "echo later", "node -p \"'No tasks were executed'\""] {
        let mut story = Story::two_fixes();
        story.root = story.root.script("test", script);
        let fixed = World::new(Tool::Bun, story).run(&["fix"]).exits(0);
        fixed.says("Checks passed: rescan, lockfile and install. `bun run test` ran no test.");
    }
}

#[test]
fn a_pause_shows_the_failing_lines_and_the_command_that_cures_them() {
    let mut story = Story::two_fixes();
    let test = "if (!process.env.SHOP_URL) throw new Error('SHOP_URL is not set')";
    story.root = story.root.file("test.js", test).script("test", "node test.js");
    let world = World::new(Tool::Bun, story);
    let paused = world.run(&["fix"]).exits(1).says("| Error: SHOP_URL is not set");
    let runs = world.json(&["runs"], 0);
    let run = id(&runs["runs"][0]);
    paused
        .says(&format!("$ lockmend approve {run} --env SHOP_URL"))
        .says("[checks.env] SHOP_URL =");
    let mut approve = world.command(&["approve", run, "--env", "SHOP_URL"]);
    crate::world::Ran::of(approve.env("SHOP_URL", "set")).exits(0);
}
