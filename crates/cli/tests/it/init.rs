//! `init`, and the commands that its workflows run.

use std::process::Command;

use testkit::{GitLab, Tool, json, package};

use crate::world::{Ran, Story, World};

#[test]
fn a_workflow_names_what_was_found_and_replaces_nothing() {
    let world = World::new(Tool::Npm, Story::two_fixes());
    let project = &world.project;
    world.run(&["init"]).refuses("not in a git repository");
    project.write(".nvmrc", "v18.20.0\r\n");
    project.commit();
    let (workflow, sum) = (".github/workflows/lockmend.yml", "a".repeat(64));
    let init = ["init", "--archive-url=https://files.example/l.tar.gz", "--archive-sha256", &sum];
    assert_eq!(world.json(&init, 0)["files"], json!(["lockmend.toml", workflow]));
    let text = project.read(workflow);
    assert!(text.contains(r#"node-version: "18""#) && text.contains(&sum), "{text}");
    assert!(!text.contains("vars.") && !text.contains('%'), "{text}");

    // Each setting that it suggests is one that lockmend reads.
    let settings = project.read("lockmend.toml");
    assert!(settings.contains(r#"# test = "npm run test""#), "{settings}");
    let is_setting = |it: &&str| it.contains(" = ") || it.contains('[');
    let all: Vec<_> =
        settings.lines().filter(is_setting).map(|it| it.trim_start_matches("# ")).collect();
    project.write("lockmend.toml", all.join("\n"));
    world.run(&["scan"]).exits(1).says("configuration ignores 1 finding");

    assert_eq!(world.json(&["init"], 0)["files"], json!([]));
    project.write(".gitlab-ci.yml", "build: {}\n");
    world.run(&["init", "--force"]).exits(0).says("include: [local: .gitlab/lockmend.yml]");
    assert_eq!(project.read(".gitlab-ci.yml"), "build: {}\n");
    assert!(!project.read(".gitlab/lockmend.yml").contains("merge_request_event"));
    assert_eq!(project.read("lockmend.toml"), all.join("\n"));
}

#[test]
fn the_pipeline_gates_proposes_and_fails_when_nothing_could_be_checked() {
    let world = World::new(
        Tool::Npm,
        Story::two_fixes().with_flawed("hard", "2.0.0", package("hard@2.0.0")),
    );
    let project = &world.project;
    project.commit();
    let gitlab = GitLab::hosting(project);
    world.run(&["init", "--ci=gitlab"]).exits(0).says("LOCKMEND_URL");
    let pipeline = project.read(".gitlab-ci.yml");
    let job = |words: &str| {
        let line = pipeline.lines().find(|it| it.contains(words)).expect(words);
        let (ours, mut shell) = (world.command(&[]), Command::new("sh"));
        shell.env_clear().envs(ours.get_envs().filter_map(|(name, it)| Some((name, it?))));
        shell.args(["-c", &line.replacen("- lockmend", "\"$0\"", 1)]).arg(ours.get_program());
        shell.envs([("CI_MERGE_REQUEST_DIFF_BASE_SHA", "main"), ("CI_DEFAULT_BRANCH", "main")]);
        shell
            .env("CI_API_V4_URL", format!("{}/api/v4", gitlab.url()))
            .env("GITLAB_TOKEN", GitLab::TOKEN);
        Ran::of(shell.current_dir(project.path()))
    };
    job("--since").exits(0);
    for name in ["package.json", "package-lock.json"] {
        project.write(&format!("added/{name}"), project.read(name));
    }
    job("--since").exits(1).says("3 new findings");
    fs_err::remove_dir_all(project.path().join("added")).unwrap();
    job("--format gitlab").exits(0);
    job("--pr").exits(0).says("Left: 1 finding").says("Opened https://gitlab.example");

    project.write("index.js", "process.exit(1)");
    project.commit();
    project.git(&["push", "origin", "main"]);
    job("--pr").exits(1);
    assert_eq!(gitlab.merge_requests()[0]["state"], "opened");
}
