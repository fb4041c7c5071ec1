//! Where advisories come from, and which findings count.

use testkit::{Osv, Registry, Response, Tool, advisory, package};

use crate::world::{Ran, Story, World, moves, rows};

/// lockmend with no `--advisories`, and the stand-in in place of OSV.
fn live(world: &World, osv: &Osv, args: &[&str]) -> Ran {
    let mut command = world.command(args);
    command.env_remove("LOCKMEND_ADVISORIES").env("LOCKMEND_OSV_URL", osv.url());
    Ran::of(command.env("LOCKMEND_OSV_EXPORT_URL", osv.export_url()))
}

fn found(ran: Ran) -> Vec<String> {
    rows(&ran.exits(1).json()["findings"], &["package"])
}

#[test]
fn the_api_is_asked_about_what_a_candidate_brings_in() {
    let mut story =
        Story::two_fixes().with_flawed("host", "1.0.1", package("host@1.0.1").dep("bad@1"));
    story.later.extend(["bad@1.0.0", "host@1.0.2"].map(package));
    story.advisories.push(advisory("GHSA-bad", "bad").since("0"));
    let osv = Osv::start(story.advisories.clone());
    let world = World::new(Tool::Bun, story);
    let run = live(&world, &osv, &["fix", "--dry-run", "--only=host", "--format=json"]).exits(1);
    assert_eq!(moves(&run.json()), ["host 1.0.0 1.0.2 relock"]);
    assert!(live(&world, &osv, &["scan"]).stdout.contains("from the OSV API, answered just now"));
}

#[test]
fn a_private_name_stays_on_the_machine_and_is_listed_as_not_checked() {
    let mut story = Story::two_fixes();
    story.root = story.root.dep("@acme/secret@1.0.0");
    story.locked.push(package("@acme/secret@1.0.0"));
    let osv = Osv::start(story.advisories.clone());
    let world = World::new(Tool::Npm, story);
    let own = Registry::start([package("@acme/secret@1.0.0")]);
    world.project.write(".npmrc", format!("@acme:registry={}\n", own.url()));

    let scan = live(&world, &osv, &["scan", "--format=json"]).exits(1).json();
    assert_eq!(rows(&scan["not_checked"], &["package"]), ["@acme/secret"]);
    let planned = live(&world, &osv, &["fix", "--dry-run"]).exits(1).stdout;
    assert!(planned.contains("Not checked") && planned.contains("@acme/secret"), "{planned}");
    let idle = live(&world, &osv, &["fix", "--only=parent", "--format=json"]).exits(0).json();
    assert_eq!(idle["not_checked"], scan["not_checked"]);
    let sent = osv.requests().into_iter().flat_map(|request| request.body).collect();
    let sent = String::from_utf8(sent).unwrap();
    assert!(sent.contains("leaf") && !sent.contains("acme"), "{sent}");
}

#[test]
fn missing_advisory_data_is_never_a_clean_scan() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let osv = Osv::start([]);
    osv.intercept(|_| Some(Response::status(403)));
    live(&world, &osv, &["scan"]).refuses("403");
    live(&world, &osv, &["fix", "--offline"]).refuses("advisories sync");
    world.run(&["scan", "--advisories", "missing.zip"]).refuses("missing.zip");
}

#[test]
fn offline_uses_the_synced_index_which_clean_keeps() {
    let story = Story::two_fixes();
    let osv = Osv::start(story.advisories.clone());
    let world = World::new(Tool::Bun, story);
    assert_eq!(live(&world, &osv, &["advisories", "sync", "--format=json"]).json()["records"], 2);
    world.run(&["clean", "--older-than", "0"]).exits(0);

    let requests = osv.requests().len();
    let scan = live(&world, &osv, &["scan", "--offline", "--format=json"]);
    assert_eq!(found(scan), ["direct", "leaf"]);
    assert_eq!(osv.requests().len(), requests);
}

#[test]
fn filters_and_ignores_leave_out_what_they_name() {
    let mut story = Story::two_fixes();
    story.root = story.root.dev("tool@1.0.0").dev("evil@1.0.0");
    story.locked.extend(["tool@1.0.0", "evil@1.0.0"].map(package));
    story.advisories.push(advisory("GHSA-tool", "tool").since("0"));
    story.advisories.push(advisory("MAL-2020-1", "evil").version("1.0.0"));
    let world = World::new(Tool::Bun, story);
    let scan = |args: &[&str]| found(world.run(&[&["scan", "--format=json"], args].concat()));

    assert_eq!(world.json(&["scan"], 1)["findings"][0]["package"], "evil");
    assert_eq!(scan(&["--min-severity", "moderate"]), ["direct", "evil", "tool"]);
    assert_eq!(scan(&["--omit", "dev"]), ["direct", "evil", "leaf"]);

    let ignore = |id, until| format!("[[IgnoredVulns]]\nid = '{id}'\nignoreUntil = {until}\n");
    let ignores = ignore("CVE-2020-1001", "2999-01-01") + &ignore("GHSA-bbbb", "2001-01-01");
    world.project.write("osv-scanner.toml", ignores);
    world.project.write("lockmend.toml", "[[ignore]]\npackage = 'tool'\n");
    assert_eq!(scan(&[]), ["evil", "leaf"]);
    assert_eq!(scan(&["--only", "GHSA-tool"]), ["tool"]);
}
