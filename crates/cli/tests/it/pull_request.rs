//! `--pr`, against a bare remote and GitHub's API on loopback.

use std::path::Path;

use testkit::{GitHub, Response, Tool, package};

use crate::world::{Ran, Story, World, id};

#[test]
fn every_run_and_approval_lands_in_one_pull_request() {
    let story = Story::two_fixes().with_flawed("hard", "2.0.0", package("hard@2.0.0"));
    let world = World::new(Tool::Npm, story);
    let project = &world.project;
    project.commit();
    let github = GitHub::hosting(project);
    let lockmend = |folder: &Path, token: &str, line: &str| {
        let mut command = world.command(&line.split(' ').collect::<Vec<_>>());
        command.env("GITHUB_API_URL", github.url()).env("GH_TOKEN", token);
        Ran::of(command.current_dir(folder))
    };
    let (fix, token) = ("fix --branch fixes --pr", GitHub::TOKEN);

    lockmend(project.path(), "", fix).refuses("needs a GitHub token");
    lockmend(project.path(), "expired", fix).refuses("Bad credentials");
    lockmend(project.path(), token, "fix --pr").refuses("--branch NAME");
    assert_eq!(world.json(&["runs"], 0)["runs"], testkit::json!([]));

    // GitHub fails once the work is done, and the command that lockmend offers finishes it.
    github.intercept(|request| (request.method == "POST").then(|| Response::status(502)));
    let failed = lockmend(project.path(), token, fix).exits(2).stderr;
    let (_, resume) = failed.trim_end().rsplit_once("from here: lockmend ").expect(&failed);
    github.intercept(|_| None);
    let opened = lockmend(project.path(), token, resume).exits(1).stdout;
    assert!(opened.ends_with("Opened https://github.example/acme/shop/pull/1\n"), "{opened}");
    assert_eq!(github.pulls()[0]["title"], "Fix 2 vulnerability findings in 2 packages");

    // A scheduled job: the base has moved, and the clone is new and shallow.
    project.write("news", "");
    project.commit();
    project.git(&["push", "origin", "main"]);
    let clone = world.machine.scratch("clone");
    project.git(&["clone", "--depth=1", &github.remote(), clone.to_str().unwrap()]);
    let scheduled = lockmend(&clone, token, &format!("{fix} --format json")).exits(1);
    assert!(scheduled.stderr.contains("Updated https://"), "{scheduled:?}");

    let approve = format!("approve {} --allow major --pr", id(&scheduled.json()));
    lockmend(&world.machine.home(), token, &approve).exits(0);

    let [pull] = &github.pulls()[..] else { panic!("not one pull request") };
    assert_eq!(pull["title"], "Fix 3 vulnerability findings in 3 packages");
    assert!(pull["body"].as_str().unwrap().starts_with("Checks passed"));
    project.git(&["fetch", "origin"]);
    let changed = project.git(&["diff", "--name-only", "main", "origin/fixes"]);
    assert_eq!(changed, "package-lock.json\npackage.json\n");
    assert!(project.git(&["show", "origin/fixes:package.json"]).contains("^2.0.0"));
    assert_eq!(github.tip("main").unwrap(), project.git(&["rev-parse", "main"]).trim());
}
