//! A person's commits are never lost or published, and the token goes nowhere else.

use std::process::Command;

use forge::Error;
use testkit::{GitHub, Response, Server, json};
use vocab::{Hint, Secret};

use crate::world::{BRANCH, Job, World};

#[tokio::test]
async fn a_persons_commit_or_amendment_is_never_overwritten() {
    for options in [&["--message=Mine"][..], &["--amend", "--no-edit"]] {
        let world = World::new();
        world.job().run("1").await.unwrap();
        let theirs = world.edit_branch(options);
        world.move_base();

        let job = world.job();
        let late = job.publish(&job.fix("HEAD", "2"), "two").await.unwrap_err();
        for error in [late, job.check().await.unwrap_err()] {
            let Error::ForeignCommit { commit, .. } = &error else { panic!("{error}") };
            assert!(theirs.starts_with(commit));
        }
        assert_eq!(world.tip(BRANCH), theirs);
        assert_eq!(world.github.pulls()[0]["body"], "1");
    }
}

#[tokio::test]
async fn a_persons_commit_below_lockmends_is_kept_too() {
    let world = World::new();
    world.job().run("1").await.unwrap();
    let (theirs, job) = (world.edit_branch(&["--message=Mine"]), world.job());
    job.clone.git(&["fetch", "origin", BRANCH]);
    job.clone.git(&["push", "origin", &format!("{}:{BRANCH}", job.fix(&theirs, "2"))]);
    assert!(matches!(job.run("3").await, Err(Error::ForeignCommit { .. })));
}

#[tokio::test]
async fn a_branch_that_appears_after_it_was_judged_fails_the_lease() {
    let world = World::new();
    let (job, person) = (world.job(), world.person.path().to_owned());
    // Closed pull requests are listed between the fetch and the push.
    world.github.intercept(move |request| {
        if request.path.contains("state=closed") {
            let push = ["push", "--quiet", "origin", &format!("main:refs/heads/{BRANCH}")];
            assert!(
                Command::new("git").args(push).current_dir(&person).status().unwrap().success()
            );
        }
        None
    });
    let error = job.run("1").await.unwrap_err();
    assert!(error.to_string().contains("stale info"), "{error}");
    assert_eq!(world.tip(BRANCH), world.tip("main"));
}

#[tokio::test]
async fn what_cannot_work_is_refused_before_and_after_a_run() {
    type Spoil = fn(&mut Job);
    let cases: [(Spoil, &str); 11] = [
        (|job| job.settings.token = None, "needs a GitHub token"),
        (|job| job.settings.token = Some(Secret::new(" \n")), "needs a GitHub token"),
        (|job| job.settings.token = Some(Secret::new("old")), "401: Bad credentials"),
        (|job| job.settings.remote = "upstream".into(), "no git remote named `upstream`"),
        (|job| job.settings.base = Some("trunk".into()), "no branch `trunk`"),
        (|job| job.branch = "a:b", "not a valid branch name"),
        (|job| job.branch = "main", "never pushes to those"),
        (|job| (job.branch, job.settings.base) = ("main", Some("old".into())), "never pushes"),
        (|job| job.branch = "old", "which lockmend did not make"),
        (|job| job.clone.commit(), "has commits that `main` on the remote lacks"),
        (|job| drop(job.clone.git(&["config", "remote.origin.pushurl", "gone"])), "`git push`"),
    ];
    let world = World::new();
    world.person.git(&["push", "origin", "main:old"]);
    let branches = world.person.git(&["ls-remote"]);
    for (spoil, message) in cases {
        let mut job = world.job();
        spoil(&mut job);
        let late = job.publish(&job.fix("HEAD", "1"), "").await.expect_err(message);
        for error in [late, job.check().await.expect_err(message)] {
            assert!(error.to_string().contains(message), "{error}");
        }
    }
    assert_eq!(world.person.git(&["ls-remote"]), branches);
    assert!(world.github.pulls().is_empty());
}

#[tokio::test]
async fn githubs_refusals_are_explained_without_the_token() {
    let says = |status, body: serde_json::Value| Response::status(status).body(body.to_string());
    let details = json!([{ "field": "head", "code": "invalid" }, { "message": GitHub::TOKEN }]);
    let cases = [
        (
            says(403, json!({ "message": "Not\naccessible" })),
            "403: Not accessible",
            "pull-requests",
        ),
        (Response::status(403).header("x-ratelimit-remaining", "0"), "rate limit", "later"),
        (says(422, json!({ "message": "No", "errors": details })), "`head` is invalid", "owner"),
        (Response::status(502).body("<html>"), "502: no reason given", "later"),
        (Response::ok("<html>"), "not that of GitHub's API", "--github-url"),
    ];
    let world = World::new();
    let job = world.job();
    let commit = job.fix("HEAD", "1");
    for (response, message, hint) in cases {
        world.github.intercept(move |request| (request.method == "POST").then(|| response.clone()));
        let error = job.publish(&commit, "").await.unwrap_err();
        assert!(error.to_string().contains(message) && error.hint().unwrap().contains(hint));
        assert!(!format!("{error} {error:?}").contains(GitHub::TOKEN), "{error}");
    }
}

#[tokio::test]
async fn gits_errors_and_redirects_do_not_carry_the_token() {
    let world = World::new();
    let job = world.job();
    job.clone.git(&["config", "remote.origin.pushurl", GitHub::TOKEN]);
    let error = job.check().await.unwrap_err();
    assert!(matches!(error, Error::Git { .. }) && !error.to_string().contains(GitHub::TOKEN));

    let elsewhere = Server::start(|_| Response::status(404));
    let location = elsewhere.url();
    world.github.intercept(move |_| Some(Response::status(301).header("location", &location)));
    job.check().await.unwrap_err();
    assert_eq!(elsewhere.requests()[0].header("authorization"), None);
}

#[tokio::test]
async fn a_report_gives_gitlab_no_command() {
    let project = testkit::TempProject::new(&testkit::package("shop@1.0.0"));
    project.commit();
    let gitlab = testkit::GitLab::hosting(&project);
    let mut job = World::new().job();
    job.settings.gitlab_token = Some(Secret::new(testkit::GitLab::TOKEN));
    (job.settings.gitlab_api, job.clone) = (gitlab.url().parse().ok(), project);
    let (commit, title) = (job.fix("HEAD", "1"), "long ".repeat(100));
    job.forge().await.unwrap().publish(&commit, &title, "/close\ntext\n/close").await.unwrap();
    assert_eq!(gitlab.merge_requests()[0]["state"], "opened");
}

#[tokio::test]
async fn only_a_pull_request_that_is_all_lockmends_is_closed_and_it_can_come_back() {
    let world = World::new();
    let job = world.job();
    let commit = job.fix("HEAD", "1");
    job.publish(&commit, "").await.unwrap();
    let close = async || world.job().forge().await.unwrap().close().await.unwrap().is_some();
    assert!(close().await && !close().await);
    assert_eq!(job.publish(&commit, "").await.unwrap(), forge::Action::Opened);
    world.edit_branch(&["--message=Mine"]);
    assert!(!close().await);
}
