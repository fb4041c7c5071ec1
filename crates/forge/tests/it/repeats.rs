//! However often it runs, and from wherever, a branch has one pull request.

use forge::Action;
use testkit::Response;

use crate::world::{BRANCH, World};

#[tokio::test]
async fn one_clone_opens_then_extends() {
    let world = World::new();
    let (job, main) = (world.job(), world.tip("main"));
    job.check().await.unwrap();
    assert_eq!(world.github.tip(BRANCH), None);

    let first = job.fix("HEAD", "1");
    let pull = job.forge().await.unwrap().publish(&first, "Fix", "one").await.unwrap();
    assert_eq!((pull.number, pull.action), (1, Action::Opened));
    assert_eq!(pull.url.as_str(), "https://github.example/acme/shop/pull/1");
    assert_eq!(job.publish(&first, "one").await.unwrap(), Action::Unchanged);

    let second = job.fix(&first, "2");
    assert_eq!(job.publish(&second, "two").await.unwrap(), Action::Updated);
    let [pull] = &world.github.pulls()[..] else { panic!("not one pull request") };
    assert_eq!([&pull["body"], &pull["base"]["ref"]], ["two", "main"]);
    assert_eq!([world.tip(BRANCH), world.tip("main")], [second, main]);
}

#[tokio::test]
async fn shallow_clones_replace_the_branch_only_when_the_change_differs() {
    let world = World::new();
    world.move_base();
    assert_eq!(world.job().run("1").await.unwrap(), Action::Opened);
    let first = world.tip(BRANCH);
    assert_eq!(world.job().run("1").await.unwrap(), Action::Unchanged);
    assert_eq!(world.tip(BRANCH), first);

    world.move_base();
    let job = world.job();
    assert_eq!(job.run("1").await.unwrap(), Action::Updated);
    let parent = job.clone.git(&["rev-parse", &format!("{}^", world.tip(BRANCH))]);
    assert_eq!(parent.trim(), world.tip("main"));
    assert_eq!(world.github.pulls().len(), 1);
}

#[tokio::test]
async fn the_base_may_move_during_a_run() {
    let world = World::new();
    let job = world.job();
    world.move_base();
    assert_eq!(job.run("1").await.unwrap(), Action::Opened);
}

#[tokio::test]
async fn a_closed_pull_request_stays_closed_until_the_change_differs() {
    let world = World::new();
    let job = world.job();
    let commit = job.fix("HEAD", "1");
    job.publish(&commit, "").await.unwrap();
    world.github.close_all();
    assert_eq!(world.job().run("1").await.unwrap(), Action::LeftClosed);

    world.person.git(&["push", "origin", "--delete", BRANCH]);
    assert_eq!(job.publish(&commit, "").await.unwrap(), Action::LeftClosed);
    assert_eq!(world.github.tip(BRANCH), None);

    assert_eq!(world.job().run("2").await.unwrap(), Action::Opened);
    assert_eq!(world.github.pulls().len(), 2);
}

#[tokio::test]
async fn losing_a_race_to_open_updates_the_winner() {
    let world = World::new();
    let job = world.job();
    job.run("1").await.unwrap();
    let mut is_first = true;
    world.github.intercept(move |_| std::mem::take(&mut is_first).then(|| Response::ok("[]")));
    assert_eq!(job.publish(&job.fix("HEAD", "2"), "two").await.unwrap(), Action::Updated);
    let [pull] = &world.github.pulls()[..] else { panic!("not one pull request") };
    assert_eq!(pull["body"], "two");
}

#[tokio::test]
async fn the_base_is_the_named_then_the_current_then_the_default_branch() {
    let world = World::new();
    world.person.git(&["push", "origin", "main:release", "main:next"]);
    let mut job = world.job();
    for (named, current, base) in
        [(None, "local", "main"), (None, "release", "release"), (Some("next"), "release", "next")]
    {
        job.settings.base = named.map(str::to_owned);
        job.clone.git(&["switch", "--force-create", current]);
        job.run("1").await.unwrap();
        let [pull] = &world.github.pulls()[..] else { panic!("not one pull request") };
        assert_eq!(pull["base"]["ref"], base);
    }
}

#[tokio::test]
async fn long_text_is_cut_and_says_so() {
    let world = World::new();
    let job = world.job();
    let (forge, commit) = (job.forge().await.unwrap(), job.fix("HEAD", "1"));
    let (title, row) = ("€".repeat(300), "| é | row |");
    forge.publish(&commit, &title, &format!("{row}\n").repeat(9000)).await.unwrap();
    let body = world.github.pulls()[0]["body"].as_str().unwrap().to_owned();
    assert!(body.starts_with("> This report is cut short") && body.ends_with(row));
    assert!(body.len() > 65_000);

    let fits = "x".repeat(65_536);
    forge.publish(&commit, &title, &fits).await.unwrap();
    assert_eq!(world.github.pulls()[0]["body"], fits);
}
