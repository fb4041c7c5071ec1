//! What happens when a check fails.

use testkit::{Tool, package};

use crate::world::{Ran, Story, World, broken, id, moves, remaining, rows};

fn gates(run: &serde_json::Value) -> Vec<String> {
    rows(&run["gates"], &["gate", "status"])
}

#[test]
fn the_moves_that_pass_are_delivered_and_the_culprit_is_handed_off() {
    let story = Story::two_fixes().with_flawed("fragile", "1.0.1", broken("fragile@1.0.1"));
    let world = World::new(Tool::Bun, story);
    let run = world.json(&["fix"], 1);
    assert_eq!(moves(&run), ["direct 1.0.0 1.0.1 bump", "leaf 1.0.0 1.0.2 relock"]);
    assert_eq!(remaining(&run), ["fragile broke_check"]);
    assert_eq!((&run["reason"], &run["attempts"]), (&"trust_outcome_failed".into(), &3.into()));
    assert_eq!(rows(&world.json(&["scan"], 1)["findings"], &["package"]), ["fragile"]);

    let handoff = world.state().join("runs").join(id(&run)).join("handoff.md");
    let handoff = fs_err::read_to_string(handoff).unwrap();
    for expected in ["fragile 1.0.0 to 1.0.1", "TypeError: pad is not", "lockmend approve"] {
        assert!(handoff.contains(expected), "{handoff}");
    }
}

#[test]
fn a_release_that_breaks_gives_way_to_the_next() {
    let mut story = Story::two_fixes().with_flawed("fragile", "1.0.1", broken("fragile@1.0.1"));
    story.later.push(package("fragile@1.0.2"));
    let run = World::new(Tool::Bun, story).json(&["fix", "--only", "fragile"], 0);
    assert_eq!(moves(&run), ["fragile 1.0.0 1.0.2 relock"]);
}

#[test]
fn a_finding_that_a_culprit_cleared_in_passing_gets_a_fix_of_its_own() {
    let mut story = Story::two_fixes();
    story.later.push(broken("parent@1.0.1").dep("leaf@^1.0.2"));
    story.advisories.push(testkit::advisory("GHSA-parent", "parent").fixed("1.0.1"));
    let run = World::new(Tool::Bun, story).json(&["fix", "--only=parent,leaf"], 1);
    assert_eq!(moves(&run), ["leaf 1.0.0 1.0.2 relock"]);
    assert_eq!(remaining(&run), ["parent broke_check"]);
}

#[test]
fn of_two_moves_that_fail_only_together_one_is_delivered() {
    let mut story = Story::two_fixes();
    let test = "const { deps } = require('./index.js');
        if (deps.direct.version > '1.0.0' && deps.parent.deps.leaf.version > '1.0.0') throw Error()";
    story.root = story.root.file("test.js", test).script("test", "node test.js");
    let run = World::new(Tool::Bun, story).json(&["fix"], 1);
    assert_eq!((moves(&run).len(), remaining(&run).len()), (1, 1), "{run:#}");
    assert!(gates(&run).contains(&"test passed".to_owned()));
}

#[test]
fn a_flaky_test_gets_a_second_look_and_no_fix_is_blamed() {
    let calls = std::sync::atomic::AtomicU32::new(0);
    let oracle = testkit::Server::start(move |_| {
        let is_first = calls.fetch_add(1, std::sync::atomic::Ordering::SeqCst) == 0;
        testkit::Response::status(if is_first { 500 } else { 200 })
    });
    let mut story = Story::two_fixes().with_flawed("only", "1.0.1", package("only@1.0.1"));
    let test = format!("fetch('{}').then(it => process.exit(it.ok ? 0 : 1))", oracle.url());
    story.root = story.root.file("test.js", &test).script("test", "node test.js");
    let run = World::new(Tool::Bun, story).json(&["fix", "--only=only", "--allow=network"], 0);
    assert_eq!(moves(&run), ["only 1.0.0 1.0.1 relock"]);
    assert_eq!((&run["attempts"], &run["flaky"]), (&1.into(), &testkit::json!(["test"])));
}

#[test]
fn a_failing_baseline_pauses_until_it_is_accepted_and_other_checks_still_judge() {
    let mut story = Story::two_fixes().with_flawed("fragile", "1.0.1", broken("fragile@1.0.1"));
    story.root = story.root.script("build", "exit 1");
    let world = World::new(Tool::Bun, story);
    let lockfile = world.project.read("bun.lock");

    let run = world.json(&["fix", "--strict"], 1);
    assert_eq!(run["reason"], "baseline_failing");
    assert_eq!(world.project.read("bun.lock"), lockfile);

    let run = world.json(&["approve", id(&run), "--allow", "failing-baseline"], 1);
    assert_eq!(remaining(&run), ["fragile broke_check"]);
    assert!(gates(&run).contains(&"build baseline_failing".to_owned()), "{run:#}");
    assert!(gates(&run).contains(&"test passed".to_owned()), "{run:#}");
}

#[test]
fn a_project_without_tests_is_told_so() {
    let mut story = Story::two_fixes();
    story.root = story.root.script("test", "echo \"Error: no test specified\" && exit 1");
    let fixed = World::new(Tool::Bun, story).run(&["fix"]).exits(0);
    assert!(fixed.stdout.contains("The project has no tests, so none ran."), "{}", fixed.stdout);
}

#[test]
fn the_projects_settings_replace_and_remove_checks() {
    let mut story = Story::two_fixes();
    story.root = story.root.script("build", "exit 1").script("test", "exit 1");
    let world = World::new(Tool::Bun, story);
    world.project.write("lockmend.toml", "\u{feff}[checks]\r\nbuild = ''\r\ntest = 'node .'\r\n");
    let run = world.json(&["fix"], 0);
    let commands = rows(&run["gates"], &["gate", "status", "command"]);
    assert!(commands.contains(&"build absent null".to_owned()), "{commands:?}");
    assert!(commands.contains(&"test passed node .".to_owned()), "{commands:?}");
}

#[test]
fn settings_that_link_out_of_the_project_count_and_granted_values_stay_out_of_the_log() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let shared = world.machine.scratch("shared.toml");
    fs_err::write(&shared, "[checks]\ntest = 'echo saw $SHOP; exit 1'\n").unwrap();
    fs_err::os::unix::fs::symlink(shared, world.project.path().join("lockmend.toml")).unwrap();

    let mut fix = world.command(&["fix", "--env=SHOP", "--format=json"]);
    let run = Ran::of(fix.env("SHOP", "open sesame")).exits(1).json();
    assert_eq!(run["reason"], "baseline_failing");
    let report = world.run(&["show", id(&run), "--format=markdown"]).stdout;
    assert!(report.contains("saw [redacted]"), "{report}");
}

#[test]
fn a_release_that_was_replaced_within_a_week_is_passed_over() {
    for (replaced_on, taken) in [("2021-03-02", "1.0.2"), ("2021-03-09", "1.0.1")] {
        let first = package("hasty@1.0.1").published("2021-03-01T00:00:00Z");
        let mut story = Story::two_fixes().with_flawed("hasty", "1.0.1", first);
        story.later.push(package("hasty@1.0.2").published(&format!("{replaced_on}T00:00:00Z")));
        let run = World::new(Tool::Bun, story).json(&["fix", "--only=hasty", "--dry-run"], 1);
        assert_eq!(moves(&run), [format!("hasty 1.0.0 {taken} relock")]);
    }
}
