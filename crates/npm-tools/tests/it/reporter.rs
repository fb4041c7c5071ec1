//! Real test runners report each test, however a script reaches them.

use npm_tools::Task;
use testkit::{Registry, Tool, package, test_runners};

use crate::world::{World, passed};

/// A runner's command, its one file, and how that file gets `test`.
const RUNNERS: [(&str, &str, &str); 8] = [
    ("jest --bail jest", "jest.test.js", ""),
    ("vitest run --bail=1 vite", "vite.test.mjs", "import { test } from 'vitest';"),
    ("mocha --bail --reporter dot mocha.js", "mocha.js", "const test = it;"),
    ("ava --fail-fast --serial ava.js", "ava.js", "const test = require('ava');"),
    ("tap --no-coverage tap.js", "tap.js", "const { test } = require('tap');"),
    ("tape tape.js | tail -1", "tape.js", "const test = require('tape');"),
    ("node --test own.js", "own.js", "const test = require('node:test');"),
    ("node --test --test-reporter=dot own.js", "own.js", "const test = require('node:test');"),
];
/// Runners without `t.pass` go by whether the test throws.
const TESTS: &str = "
const fail = (t) => { if (t?.fail) t.fail('no'); else throw new Error('no'); };
test('first is broken', async (...[t]) => fail(t));
test('second is sound', async (...[t]) => { t?.pass?.('yes'); });";

#[tokio::test]
async fn each_runner_reports_a_passing_and_a_failing_test() {
    let registry = Registry::start([package("leaf@1.0.0")]);
    let mut app = package("app@1.0.0").dep("leaf@1.0.0");
    for (command, file, start) in RUNNERS {
        // A script may replace the variable that brings the reporter.
        app = app.script(command, &format!("NODE_OPTIONS=--no-warnings {command}"));
        app = app.file(file, &format!("{start}{TESTS}"));
    }
    for (tool, runners) in [(Tool::Npm, &RUNNERS[..]), (Tool::Yarn1, &RUNNERS[2..3])] {
        let world = World::locked(tool, &registry, &app);
        let manager = world.manager().await;
        passed(manager.download(&world.copy).await);
        add_runners(&world);
        for (command, ..) in runners {
            let ran = manager.run_tests(&world.copy, Task::Script(command)).await.unwrap();
            let tap = ran.reports().concat();
            let has = |start: &str, words: [&str; 2]| {
                let mut lines = tap.lines().map(str::trim_start);
                lines.any(|line| {
                    line.starts_with(start) && words.iter().any(|it| line.ends_with(it))
                })
            };
            let is_whole = has("ok", ["is sound", " yes"]) && has("not ok", ["is broken", " no"]);
            assert!(is_whole, "{tool:?} {command}\n{tap}\n{}", ran.log());
        }
    }
}

#[tokio::test]
async fn each_runner_can_stop_at_its_first_failure() {
    // It is late enough that a runner which works in a child has heard of the failure.
    const LATER: &str = "test('third is late', async (...[t]) => {
          await new Promise((done) => setTimeout(done, 1500));
          process.getBuiltinModule('fs').writeFileSync('went-on', '');
          t?.pass?.('late');
        });";
    let registry = Registry::start([package("leaf@1.0.0")]);
    let world = World::locked(Tool::Npm, &registry, &package("app@1.0.0").dep("leaf@1.0.0"));
    let manager = world.manager().await;
    add_runners(&world);
    let write = |file: &str, text: &str| fs_err::write(world.copy.join(file), text).unwrap();
    // Jest stops between files, and starts with the larger.
    write("late.test.js", LATER);
    for (command, file, start) in [
        ("jest -i --no-cache jest.test late", "jest.test.js", ""),
        ("jest -i --no-cache broken late", "broken.test.js", "throw new Error('no');"),
        ("vitest run vite", "vite.test.mjs", "import { test } from 'vitest';"),
        ("mocha mocha.js", "mocha.js", "const test = it;"),
        ("ava --serial ava.js", "ava.js", "const test = require('ava');"),
        ("tap --no-coverage tap.js", "tap.js", "const { test } = require('tap');"),
        ("tape tape.js", "tape.js", "const test = require('tape');"),
        ("node --test own.js", "own.js", "const test = require('node:test');"),
    ] {
        let later = if command.starts_with("jest") { &format!("/*{LATER}*/") } else { LATER };
        write(file, &format!("{start}{TESTS}{later}"));
        let ran = manager.run_tests_until_failure(&world.copy, Task::Shell(command)).await.unwrap();
        let tap = ran.reports().concat();
        let mut failed = tap.lines().map(str::trim_start).filter(|it| it.starts_with("not ok"));
        let is_named = failed.next().is_some_and(|it| it.contains("broken") || it.ends_with(" no"));
        let is_told = ["Error: no", "'no'", " no\n"].iter().any(|it| ran.log().contains(it));
        assert!(!ran.passed() && is_named && is_told, "{ran:#?}");
        assert!(!failed.any(|it| it.contains("late") || it.contains("ending")), "{ran:#?}");
        assert!(!world.copy.join("went-on").exists(), "{ran:#?}");

        write(
            file,
            &format!(
                "{}test('sound', async (...[t]) => t?.pass?.('yes'));",
                start.replace("throw", "")
            ),
        );
        let command = command.trim_end_matches(" late");
        let ran = manager.run_tests_until_failure(&world.copy, Task::Shell(command)).await.unwrap();
        assert!(ran.passed() && ran.reports().concat().contains("ok "), "{ran:#?}");
    }
}

#[tokio::test]
async fn jests_old_runner_runs_no_test_whose_setup_failed() {
    let suite = "describe('db', () => {
          beforeAll(async () => { throw new Error('no database'); });
          test('reads', () => console.log('was ' + 'run'));
        });
        describe('unit', () => {
          beforeAll(async () => {});
          test('adds', () => {});
        });";
    let registry = Registry::start([package("leaf@1.0.0")]);
    let app = package("app@1.0.0").dep("leaf@1.0.0").file("a.test.js", suite);
    let world = World::locked(Tool::Npm, &registry, &app);
    let manager = world.manager().await;
    add_runners(&world);
    let task = Task::Shell("jest --testRunner=jest-jasmine2");
    let ran = manager.run_tests(&world.copy, task).await.unwrap();
    let expected = "not ok - a.test.js > db > reads\nok - a.test.js > unit > adds\n";
    assert!(
        ran.reports().concat().ends_with(expected) && !ran.log().contains("was run"),
        "{ran:?}"
    );
}

fn add_runners(world: &World) {
    let mut copy = std::process::Command::new("cp");
    assert!(copy.arg("-R").arg(test_runners()).arg(&world.copy).status().unwrap().success());
}
