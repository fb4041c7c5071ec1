//! `--push` and `--pr`, against a bare remote and the APIs of GitHub and GitLab on loopback.

use std::path::Path;

use testkit::{GitHub, GitLab, Response, Tool, json, package};

use crate::world::{Ran, Story, World, broken, id, moves, rows};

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
    assert_eq!(world.json(&["runs"], 0)["runs"], json!([]));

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

#[test]
fn a_merge_request_is_opened_kept_and_closed_under_the_same_rules() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    let project = &world.project;
    project.commit();
    let gitlab = GitLab::hosting(project);
    let fix = |token: &str, flags: &[&str]| {
        let mut command =
            world.command(&["fix", "--branch=fixes", "--pr", "--gitlab-url", &gitlab.url()]);
        Ran::of(command.args(flags).env("GITLAB_TOKEN", token).env("GITHUB_TOKEN", GitLab::TOKEN))
    };
    let (token, shown) =
        (GitLab::TOKEN, |fields: &[&str]| rows(&gitlab.merge_requests().into(), fields));
    fix("", &[]).refuses("needs a GitLab token");
    fix("old", &[]).refuses("GitLab answered with status 401");
    fix(token, &["--reviewer=nobody"]).refuses("knows no user `nobody`");

    fix(token, &["--only=leaf", "--draft", "--label=a,b", "--reviewer=@reviewer"])
        .exits(0)
        .says("Opened");
    fix(token, &["--label=b,c"]).exits(0).says("Updated");
    fix(token, &[]).exits(0);
    let expected = r#"Draft: Fix 2 vulnerability findings in 2 packages ["a","b","c"] [{"id":7}]"#;
    assert_eq!(shown(&["title", "labels", "reviewers"]), [expected]);
    gitlab.edit("state", "closed");
    fix(token, &[]).exits(0).says("merged or declined");
    gitlab.edit("state", "opened");

    for flags in [&["--min-severity=critical"][..], &["--min-severity=critical", "--dry-run"]] {
        fix(token, flags).exits(0).says("Nothing to fix");
    }

    // The findings are fixed by hand, which counts once that is pushed.
    world.run(&["fix"]).exits(0);
    fix(token, &[]).exits(0);
    project.commit();

    assert_eq!(shown(&["state"]), ["opened"]);
    project.git(&["push", "origin", "main"]);
    fix(token, &[]).exits(0).says("Closed https://gitlab.example");
    assert_eq!(shown(&["state"]), ["closed"]);
}

#[test]
fn a_split_gates_each_breaking_upgrade_alone() {
    let story = Story::two_fixes().with_flawed("hard", "2.0.0", package("hard@2.0.0"));
    let world =
        World::new(Tool::Npm, story.with_flawed("fragile", "2.0.0", broken("fragile@2.0.0")));
    let project = &world.project;
    project.write("lockmend.toml", "allow = ['major']");
    project.commit();
    let github = GitHub::hosting(project);
    let split = || {
        let flags = "fix --branch=fixes --split --pr --format=json --draft --label=deps --reviewer=a,acme/b";
        let mut command = world.command(&flags.split(' ').collect::<Vec<_>>());
        Ran::of(command.envs(github.env())).exits(1).json()
    };
    let first = split();
    assert_eq!(moves(&first), ["direct 1.0.0 1.0.1 bump", "leaf 1.0.0 1.0.2 relock"]);
    assert_eq!(rows(&first["upgrades"], &["branch"]), ["fixes-major-fragile", "fixes-major-hard"]);
    assert_eq!(moves(&first["upgrades"][1]["result"]), ["hard 1.0.0 2.0.0 major"]);
    let fields = ["draft", "labels", "requested_reviewers", "requested_teams"];
    let asked = r#"true [{"name":"deps"}] [{"login":"a"}] [{"slug":"b"}]"#;
    assert_eq!(rows(&github.pulls().into(), &fields), [asked, asked]);

    // A person takes the one upgrade in a commit of their own.
    project.git(&["checkout", "fixes-major-hard", "--", "."]);
    project.commit();
    project.git(&["push", "origin", "main"]);
    split();
    let states =
        github.pulls().into_iter().map(|it| format!("{} {}", it["head"]["ref"], it["state"]));
    assert_eq!(states.collect::<Vec<_>>(), [r#""fixes" "open""#, r#""fixes-major-hard" "closed""#]);
}

#[test]
fn a_branch_is_pushed_to_any_remote_and_replaces_no_persons_commit() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    let (project, remote) = (&world.project, world.machine.scratch("empty.git"));
    project.commit();
    project.git(&["init", "--bare", remote.to_str().unwrap()]);
    project.git(&["remote", "add", "backup", remote.to_str().unwrap()]);
    world.run(&["fix", "--push"]).refuses("`--push` needs a run that delivers to a branch");
    let push = ["fix", "--branch=fixes", "--push", "--remote=backup"];
    world.run(&push).exits(0).says("Pushed fixes.");
    assert!(
        project
            .git(&["ls-remote", "backup", "fixes"])
            .starts_with(project.git(&["rev-parse", "fixes"]).trim())
    );
    world.run(&push).exits(0).says("Nothing new for fixes");
    project.git(&["push", "--force", "backup", "main:fixes"]);
    world.run(&push).refuses("which lockmend did not make");
}
