//! Tradeoffs, holds, chosen releases, cooldowns, and the step that is advised.

use testkit::{Tool, advisory, json, package};

use crate::world::{Story, World, broken, id, moves, remaining, rows, tested};

/// `web` 1.0.1 mends a critical flaw and a high one, and has a low one. Only 2.0.0 is clean.
fn backport() -> Story {
    Story {
        root: tested(package("app@1.0.0").dep("web@^1.0.0")),
        locked: vec![package("web@1.0.0")],
        later: ["web@1.0.1", "web@2.0.0"].map(package).into(),
        advisories: vec![
            advisory("GHSA-crit", "web").fixed("1.0.1").severity("CRITICAL"),
            advisory("GHSA-high", "web").fixed("1.0.1").severity("HIGH"),
            advisory("GHSA-less", "web").between("1.0.1", "2.0.0").severity("LOW"),
        ],
    }
}

#[test]
fn a_backport_is_offered_and_its_step_delivers_it_with_its_gain() {
    let world = World::new(Tool::Npm, backport());
    let paused = world.json(&["fix", "--only=GHSA-crit"], 1);
    let step = format!("lockmend approve {} --allow tradeoff", id(&paused));
    assert_eq!(
        rows(&paused["remaining"], &["reason", "next_step"]),
        [format!("would_add_finding {step}")]
    );
    assert_eq!(rows(&paused["offers"][0]["gains"], &["advisory", "version"]), ["GHSA-less 1.0.1"]);
    world
        .run(&["show", id(&paused)])
        .says("clears 1 critical, and brings in GHSA-less (low) in web@1.0.1");

    let run = world.json(&["approve", id(&paused), "--allow=tradeoff"], 0);
    assert_eq!(moves(&run), ["web 1.0.0 1.0.1 relock"]);
    assert_eq!(rows(&run["gained"], &["advisory", "version"]), ["GHSA-less 1.0.1"]);
    world.run(&["show", id(&run), "--format=markdown"]).says("These moves bring in 1 finding");
    let vex = world.run(&["show", id(&run), "--format=openvex"]).json();
    assert_eq!(rows(&vex["statements"], &["status"]), ["affected", "fixed", "fixed"]);
}

#[test]
fn an_advisory_that_the_project_ignores_blocks_no_release() {
    let world = World::new(Tool::Bun, backport());
    world.project.write("lockmend.toml", "[[ignore]]\nid = 'GHSA-less'\n");
    assert_eq!(moves(&world.json(&["fix"], 0)), ["web 1.0.0 1.0.1 relock"]);
}

#[test]
fn a_copy_has_one_entry_whose_step_clears_it_and_breaks_nothing_else() {
    let mut story = Story::two_fixes()
        .with_flawed("mail", "2.0.0", package("mail@2.0.0"))
        .with_flawed("other", "2.0.0", package("other@2.0.0"));
    story.later.extend(["mail@3.0.0", "mail@4.0.0"].map(package));
    story.advisories.push(advisory("GHSA-more", "mail").fixed("3.0.0"));
    let world = World::new(Tool::Bun, story);
    let said = world.run(&["fix"]).exits(1).prose();
    assert_eq!(said.matches("mail 1.0.0:").count(), 1, "{said}");
    assert!(
        said.contains("of mail from 1.0.0 to 3.0.0.") && said.contains("--allow major=mail"),
        "{said}"
    );

    let runs = world.json(&["runs"], 0);
    let run = world.json(&["approve", id(&runs["runs"][0]), "--allow=major=mail"], 1);
    assert!(moves(&run).contains(&"mail 1.0.0 3.0.0 major".to_owned()), "{run}");
    assert_eq!(remaining(&run), ["other needs_major"]);
}

#[test]
fn the_project_steers_and_flags_outrank_it() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.project.write("lockmend.toml", "hold = ['direct']\nto = ['leaf@1.2.0']\n");
    let planned = world.json(&["fix", "--dry-run"], 1);
    assert_eq!(moves(&planned), ["leaf 1.0.0 1.2.0 relock"]);
    assert_eq!(remaining(&planned), ["direct held", "leaf dry_run"]);

    let run = world.json(&["approve", id(&planned), "--to=direct@1.1.0", "--hold=leaf"], 1);
    assert_eq!(moves(&run), ["direct 1.0.0 1.1.0 bump"]);
    assert_eq!(remaining(&run), ["leaf held"]);
}

#[test]
fn a_chosen_release_goes_through_the_gates_and_no_other_takes_its_place() {
    let mut story = Story::two_fixes();
    story.later.push(broken("leaf@1.3.0"));
    let world = World::new(Tool::Bun, story);
    let run = world.json(&["fix", "--to=leaf@1.3.0"], 1);
    assert_eq!(moves(&run), ["direct 1.0.0 1.0.1 bump"]);
    assert_eq!(
        (remaining(&run), &run["not_moved_to"]),
        (vec!["leaf broke_check".into()], &json!(["leaf@1.3.0"]))
    );
}

#[test]
fn the_projects_filters_are_reported_as_its_ignores() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.project.write("lockmend.toml", "min-severity = 'moderate'\nomit = ['dev']\n");
    let scan = world.json(&["scan"], 1);
    assert_eq!(
        (rows(&scan["findings"], &["package"]), rows(&scan["ignored"], &["package"])),
        (vec!["direct".into()], vec!["leaf".into()])
    );
    assert_eq!(world.json(&["scan", "--min-severity=low"], 1)["ignored"], json!([]));
}

#[test]
fn steering_that_cannot_be_meant_or_would_loosen_the_sandbox_is_refused() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.run(&["fix", "--hold=lief"]).refuses("does not depend on `lief`");
    world.run(&["fix", "--hold=leaf", "--to=leaf@1.2.0"]).refuses("cannot both be held");
    world.run(&["fix", "--to=leaf@latest"]).refuses("not one exact release");
    world.project.write("lockmend.toml", "hold = ['lief']");
    let planned = world.run(&["fix", "--dry-run", "--to=leaf@1.9.9"]);
    planned.says("names lief, which the project lacks").says("The registry lacks leaf@1.9.9");
    for word in ["network", "project-hooks", "failing-baseline"] {
        world.project.write("lockmend.toml", format!("allow = ['tradeoff', '{word}']"));
        world.run(&["fix"]).refuses("only the person who runs lockmend");
    }
}

#[test]
fn the_author_of_a_published_package_is_told_that_overrides_stay_at_home() {
    for (is_private, told) in [(false, json!(["leaf"])), (true, json!(null))] {
        let mut story = Story::two_fixes();
        story.locked[1] = package("parent@1.0.0").dep("leaf@1.0.0");
        story.root = story.root.field("private", is_private);
        assert_eq!(World::new(Tool::Npm, story).json(&["fix"], 0)["local_overrides"], told);
    }
}

#[test]
fn the_managers_longer_cooldown_holds_until_the_user_waives_it() {
    let five_days_ago = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(5 * 24);
    for (tool, file, setting) in [
        (Tool::Npm, ".npmrc", "min-release-age=7\n"),
        (Tool::Pnpm12, "pnpm-workspace.yaml", "minimumReleaseAge: 10080\n"),
    ] {
        let young = package("young@1.0.1").published(&five_days_ago.to_string());
        let world = World::new(tool, Story::two_fixes().with_flawed("young", "1.0.1", young));
        world.project.write(file, setting);
        assert_eq!(remaining(&world.json(&["fix"], 1)), ["young too_new"]);
        assert_eq!(
            moves(&world.json(&["fix", "--min-release-age=0"], 0)),
            ["young 1.0.0 1.0.1 relock"]
        );
    }
}

#[test]
fn a_culprit_that_its_stack_trace_names_costs_few_runs_of_the_tests() {
    let story = (0..12).fold(Story::two_fixes(), |story, number| {
        let (name, fix) = (format!("dep{number}"), format!("dep{number}@1.0.1"));
        story.with_flawed(&name, "1.0.1", if number == 5 { broken(&fix) } else { package(&fix) })
    });
    let ran = World::new(Tool::Bun, story).run(&["fix", "--verbose", "--format=json"]).exits(1);
    assert_eq!(remaining(&ran.json()), ["dep5 broke_check"]);
    // The plan, the baseline, the plan without the culprit, the plan untraced, and a second attempt.
    assert_eq!(ran.stderr.matches("$ node index.js").count(), 5, "{}", ran.stderr);
}
