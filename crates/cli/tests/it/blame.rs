//! Who is blamed when a registry, a cache, a time limit or the project's own layout is in the way.

use serde_json::Value;
use testkit::{Response, Tool, json, package};

use crate::world::{Story, World, id, moves, remaining, rows};

const BOTH: [&str; 2] = ["direct 1.0.0 1.0.1 bump", "leaf 1.0.0 1.0.2 relock"];

/// Answers `status` for every path that ends in one of `ends`.
fn withhold(world: &World, status: u16, ends: &'static [&str]) {
    world.registry.intercept(move |request, usual| {
        let is_withheld = ends.iter().any(|end| request.path.ends_with(end));
        if is_withheld { Response::status(status) } else { usual }
    });
}

/// The id of the one run, which a fault has left unfinished.
fn unfinished(world: &World) -> String {
    let runs = world.json(&["runs"], 0)["runs"].take();
    assert!(["plan_ready", "patch_applied"].contains(&&*rows(&runs, &["state"])[0]), "{runs}");
    id(&runs[0]).to_owned()
}

#[test]
fn a_web_page_for_a_new_release_writes_no_row_and_resume_recovers() {
    // Berry alone would lock the page's checksum.
    for tool in [Tool::Bun, Tool::Berry] {
        let world = World::new(tool, Story::two_fixes());
        world.registry.intercept(|request, usual| {
            let is_new = request.path.ends_with("leaf-1.0.2.tgz");
            if is_new { Response::ok("<html>Sign in</html>") } else { usual }
        });
        let stopped = world.run(&["fix"]);
        assert!(stopped.stderr.contains("a download is damaged"), "{stopped:?}");
        world.registry.intercept(|_, usual| usual);
        let run = world.json(&["resume", &unfinished(&world)], 0);
        assert_eq!((moves(&run), &run["attempts"]), (BOTH.map(String::from).into(), &json!(1)));
    }
}

#[test]
fn a_withheld_release_is_ruled_out_and_the_other_fixes_go_on() {
    for (tool, status) in [(Tool::Bun, 403), (Tool::Pnpm12, 404)] {
        let story = Story::two_fixes()
            .with_flawed("last", "1.0.1", package("last@1.0.1"))
            .with_flawed("needy", "1.0.1", package("needy@1.0.1").dep("extra@^1.0.0"));
        let world = World::new(tool, story);
        world.registry.publish([package("extra@1.0.0")]);
        withhold(&world, status, &["leaf-1.0.2.tgz", "last-1.0.1.tgz", "/extra"]);
        let run = world.json(&["fix"], 1);
        assert_eq!(moves(&run), ["direct 1.0.0 1.0.1 bump", "leaf 1.0.0 1.2.0 relock"]);
        assert_eq!(remaining(&run), ["last unpublished", "needy unpublished"]);
        assert_eq!(run["attempts"], 1);
    }
}

#[test]
fn a_registry_that_withholds_everything_or_a_locked_release_stops_the_run() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    for (status, ends, words) in [
        (403, &[""][..], "refused to serve"),
        (403, &[".tgz"], "refused to serve"),
        (404, &["parent-1.0.0.tgz"], "the registry lacks parent@1.0.0"),
    ] {
        withhold(&world, status, ends);
        let stopped = world.run(&["fix", "--allow=failing-baseline"]);
        assert!(stopped.code > Some(1) && stopped.stderr.contains(words), "{stopped:?}");
    }
}

#[test]
fn a_download_that_fails_for_every_fix_is_told_once_and_never_excused() {
    let mut story = Story::two_fixes();
    story.locked.push(package("picky@1.0.0"));
    story.root = story.root.dep("picky@1.0.0");
    let world = World::new(Tool::Npm, story);
    // A download opens the file, and locking does not.
    let lockfile = world.project.read("package-lock.json");
    let mut lockfile: Value = serde_json::from_str(&lockfile).unwrap();
    lockfile["packages"]["node_modules/picky"]["resolved"] = "file:absent.tgz".into();
    let lockfile = serde_json::to_string_pretty(&lockfile).unwrap() + "\n";
    world.project.write("package-lock.json", &lockfile);

    let paused = world.run(&["fix", "--allow=failing-baseline"]).exits(1);
    let said = paused.prose();
    assert_eq!(said.matches("`npm ci` failed: npm error code ENOENT").count(), 1, "{said}");
    assert_eq!(world.project.read("package-lock.json"), lockfile);
    let runs = world.json(&["runs"], 0);
    let report = world.run(&["show", id(&runs["runs"][0]), "--format=markdown"]).stdout;
    assert_eq!(report.matches("No fix can be tried").count(), 1, "{report}");
}

#[test]
fn a_check_that_times_out_names_the_flag() {
    let mut story = Story::two_fixes();
    story.root = story.root.script("test", "sleep 600");
    let world = World::new(Tool::Bun, story);
    let run = world.json(&["fix", "--step-timeout=2s"], 1);
    let left = &rows(&run["remaining"], &["detail", "next_step"])[0];
    assert!(left.contains("test check timed out") && left.contains("--step-timeout"), "{left}");
    let excused = world.run(&["approve", id(&run), "--allow=failing-baseline"]).exits(0);
    assert!(excused.prose().contains("Timed out at the limit of --step-timeout: test."));
}

#[test]
fn a_check_that_is_turned_off_and_a_lockfile_that_links_outside_are_called_that() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    let (inside, outside) = (world.project.path().join("bun.lock"), world.machine.scratch("lock"));
    fs_err::rename(&inside, &outside).unwrap();
    fs_err::os::unix::fs::symlink(&outside, &inside).unwrap();
    world.run(&["fix"]).refuses("`bun.lock` leads through a link to outside the project");

    fs_err::rename(&outside, &inside).unwrap();
    world.project.write("lockmend.toml", "[checks]\ntest = ''\n");
    let said = world.run(&["fix"]).exits(0).prose();
    assert!(said.contains("lockmend.toml turns the test check off"), "{said}");
}

#[test]
fn an_ignored_finding_is_reported_with_its_reason() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.project.write("lockmend.toml", "[[ignore]]\nid = 'GHSA-bbbb'\nreason = 'never called'\n");
    world.project.write("list", ".");
    let ignored = |of: &Value| rows(&of["ignored"], &["advisory", "package", "reason"]);
    let expected = ["GHSA-bbbb leaf never called"];

    let batch = world.json(&["batch", "list", "--only=leaf"], 0);
    assert_eq!(batch["repositories"][0]["state"], "ignored");
    assert_eq!(ignored(&batch["repositories"][0]), expected);
    assert_eq!(rows(&batch["advisories"], &["advisory", "ignored"]), [r#"GHSA-bbbb ["."]"#]);
    assert_eq!(ignored(&world.json(&["fix", "--only=leaf"], 0)), expected);
    for args in [&["batch", "list", "--only=leaf"][..], &["batch", "list"], &["fix"]] {
        let said = world.run(args).exits(0).prose();
        assert!(said.contains("Ignored GHSA-bbbb in leaf@1.0.0: never called"), "{said}");
        assert!(!said.contains("not affected"), "{said}");
    }
}

#[test]
fn a_mirror_that_serves_only_shasum_will_do() {
    for tool in [Tool::Bun, Tool::Pnpm12, Tool::Npm, Tool::Yarn1] {
        let world = World::new(tool, Story::two_fixes());
        world.registry.intercept(|request, usual| {
            let without =
                |body: &[u8]| String::from_utf8_lossy(body).replace("integrity", "x").into();
            if request.path.contains("/-/") { usual } else { usual.map_body(without) }
        });
        assert_eq!(moves(&world.json(&["fix"], 0)), BOTH, "{tool:?}");
    }
}
