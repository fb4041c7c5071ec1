//! `batch`, on folders and on remotes.

use std::io::{BufRead as _, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use testkit::{GitHub, TempProject, Tool, advisory, json, package};

use crate::world::{NOWHERE, Ran, Story, World, rows, tested};

/// Four projects: one easy to fix, one that needs a major, one clean, one with no manifest.
struct Fleet {
    world: World,
    projects: TempProject,
}

impl Fleet {
    fn new() -> Self {
        let mut story = Story::two_fixes();
        story.locked.extend(["hard@1.0.0", "sound@1.0.0"].map(package));
        story.later.push(package("hard@2.0.0"));
        story.advisories.push(advisory("GHSA-hard", "hard").fixed("2.0.0"));
        let world = World::new(Tool::Bun, story);
        let root = |name: &str| tested(package(&format!("{name}@1.0.0")));
        let projects = TempProject::new(&package("fleet@1.0.0"))
            .member("easy", &root("easy").dep("direct@1.0.0"))
            .member("stuck", &root("stuck").dep("direct@1.0.0").dep("hard@^1.0.0"))
            .member("clean", &root("clean").dep("sound@1.0.0"))
            .member("broken", &root("broken").dep("direct@1.0.0"));
        for name in ["easy", "stuck", "clean", "broken"] {
            world.machine.lock(&projects.path().join(name));
        }
        fs_err::remove_file(projects.path().join("broken/package.json")).expect("it was written");
        Self { world, projects }
    }

    fn command(&self, list: &str, flags: &[&str]) -> Command {
        self.projects.write("list", list);
        let mut command = self.world.command(&[&["batch", "list"], flags].concat());
        command.current_dir(self.projects.path());
        command
    }

    #[track_caller]
    fn json(&self, list: &str, flags: &[&str], code: i32) -> Value {
        Ran::of(self.command(list, flags).args(["--format", "json"])).exits(code).json()
    }

    fn runs(&self) -> usize {
        self.world.json(&["runs"], 0)["runs"].as_array().expect("a list").len()
    }
}

fn states(batch: &Value) -> Vec<String> {
    rows(&batch["repositories"], &["repository", "state"])
}

fn advisories(batch: &Value) -> Vec<String> {
    rows(&batch["advisories"], &["advisory", "fixed", "awaiting_review", "failed"])
}

#[test]
fn one_failure_stops_no_other_and_a_second_batch_repeats_no_work() {
    let fleet = Fleet::new();
    let list = "\u{feff}# ours\r\nbroken\r\nabsent\r\n easy \r\n\r\n./easy/\r\nstuck\r\nclean\r\n";

    let first = fleet.json(list, &["--jobs", "3"], 3);
    assert_eq!(
        states(&first),
        [
            "absent failed",
            "broken failed",
            "clean not_affected",
            "easy fixed",
            "stuck awaiting_review"
        ]
    );
    assert_eq!(
        advisories(&first),
        [r#"GHSA-aaaa ["easy","stuck"] [] ["broken"]"#, r#"GHSA-hard [] ["stuck"] []"#]
    );
    assert!(fleet.projects.read("easy/package.json").contains("1.0.1"));
    assert_eq!((fleet.json(list, &[], 3), fleet.runs()), (first.clone(), 2));

    let paused = first["repositories"][4]["run"].as_str().unwrap();
    fleet.world.json(&["approve", paused, "--allow", "major"], 0);
    let approved = fleet.json("easy\nstuck", &[], 0);
    assert_eq!(
        (states(&approved), fleet.runs()),
        (vec!["easy fixed".into(), "stuck fixed".into()], 2)
    );
}

#[test]
fn an_earlier_result_counts_only_while_it_is_true() {
    let fleet = Fleet::new();
    let files = ["easy/package.json", "easy/bun.lock"];
    let before = files.map(|file| fleet.projects.read(file));
    let batch = |flags: &[&str]| {
        assert_eq!(states(&fleet.json("easy", flags, 0)), ["easy fixed"]);
        (fleet.runs(), fleet.projects.read("easy/package.json"))
    };
    let undo = || files.iter().zip(&before).for_each(|(file, it)| fleet.projects.write(file, it));
    let (_, fixed) = batch(&[]);

    undo();
    assert_eq!(batch(&[]), (1, fixed.clone()), "a fix that was undone is written again");
    undo();
    assert_eq!(batch(&["--restart"]), (2, fixed.clone()));
    undo();
    let model = ["--model=any", "--model-api=openai", "--model-url", NOWHERE];
    assert_eq!(batch(&model), (3, fixed.clone()), "a model may fix what an earlier run left");
    undo();
    fleet.projects.write("easy/news.js", "");
    assert_eq!(batch(&[]), (4, fixed), "the checks have not seen this project");

    fleet.world.advisories.add(&advisory("GHSA-aaaa", "direct").fixed("1.1.0"));
    let (runs, manifest) = batch(&[]);
    assert!(runs == 5 && manifest.contains("1.1.0"), "the first fix was incomplete: {manifest}");
}

#[test]
fn a_killed_batch_goes_on_with_the_same_runs() {
    let fleet = Fleet::new();
    let (list, flags) = ("easy\nstuck", ["--jobs=1", "--patch=patches"]);
    let mut child = fleet.command(list, &flags).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("stuck: Writing the lockfile")));
    child.kill().unwrap();
    child.wait().unwrap();

    let batch = fleet.json(list, &flags, 1);
    assert_eq!(states(&batch), ["easy fixed", "stuck awaiting_review"]);
    assert_eq!(fleet.runs(), 2);
    for patch in rows(&batch["repositories"], &["patch"]) {
        assert!(Path::new(&patch).starts_with(fleet.projects.path().join("patches")));
        assert!(fs_err::read_to_string(patch).unwrap().contains("direct@1.0.1"));
    }
}

#[test]
fn a_name_must_mean_something_in_one_repository_only() {
    let fleet = Fleet::new();
    let batch = fleet.json("easy\nstuck", &["--only", "hard", "--dry-run"], 1);
    assert_eq!(states(&batch), ["easy not_affected", "stuck awaiting_review"]);
    let mistyped = Ran::of(&mut fleet.command("easy\nstuck", &["--only", "hrad"])).exits(2);
    assert!(mistyped.stderr.contains("`hrad` is neither a package of any"), "{mistyped:?}");

    fleet.projects.commit();
    for (list, flags, words) in [
        ("# none", &[][..], "names no repository"),
        ("easy\nhttps://me:hunter2@git.example/a", &[], "line 2 of the list: the address holds"),
        ("easy", &["--patch", "-"], "cannot print"),
        ("easy", &["--pr"], "--branch NAME"),
        ("easy\nstuck", &["--branch", "fixes"], "lines 1 and 2 are in one git repository"),
    ] {
        let ran = Ran::of(&mut fleet.command(list, flags));
        assert!(!ran.stderr.contains("hunter2"));
        ran.refuses(words);
    }
    assert_eq!(fleet.runs(), 1);
}

#[test]
fn a_remote_is_cloned_proposed_and_followed() {
    let world = World::new(Tool::Bun, Story::two_fixes());
    world.project.commit();
    let github = GitHub::hosting(&world.project);
    world.machine.write("list", github.remote());
    let batch = |flags: &[&str]| {
        let mut command = world.command(&[&["batch", "list", "--format=json"], flags].concat());
        command.envs(github.env());
        Ran::of(command.current_dir(world.machine.home())).exits(0).json()["repositories"][0].take()
    };
    world.project.git(&["apply", "--check", batch(&[])["patch"].as_str().unwrap()]);

    let propose = || batch(&["--branch", "fixes", "--pr"]);
    let first = propose();
    assert_eq!(first["pull_request"], "https://github.example/acme/shop/pull/1");
    assert_eq!(first["commit"], json!(github.tip("fixes")));
    assert_eq!(propose(), first);

    world.project.write("news", "");
    world.project.commit();
    world.project.git(&["push", "origin", "main"]);
    let second = propose();
    assert_ne!(second["run"], first["run"]);
    assert_eq!((github.pulls().len(), &second["commit"]), (1, &json!(github.tip("fixes"))));
    world.project.git(&["fetch", "origin"]);
    let changed = world.project.git(&["diff", "--name-only", "main...origin/fixes"]);
    assert_eq!(changed, "bun.lock\npackage.json\n");

    let clones = || fs_err::read_dir(world.machine.scratch("cache/clones-v1")).unwrap().count();
    let clean = || world.json(&["clean", "--older-than", "0"], 0);
    let mut pause = world.command(&["batch", "list", "--dry-run"]);
    Ran::of(pause.current_dir(world.machine.home())).exits(1);
    clean();
    assert_eq!(clones(), 1, "a paused run needs its clone");
    batch(&[]);
    clean();
    assert_eq!(clones(), 0);
}
