//! Delivery to the working tree and to a patch file.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use worktree::{Capture, Changes, Error, write_patch, write_tree};

use crate::project::{Project, changes, git, path, snapshot_of};

const FILES: &[(&str, &str)] = &[("lock", "old"), ("manifest", "old"), ("cache/old.zip", "old")];
const FIXED: &[(&str, &str)] = &[("lock", "new"), ("manifest", "new"), ("fresh/new.zip", "new")];

/// Set when a test runs itself again as the process that delivers.
const CHILD_ROOT: &str = "WORKTREE_TEST_ROOT";

fn fix() -> Changes {
    let mut fix = changes(&[("cache/old.zip", None)]);
    for (name, text) in FIXED {
        fix.write(path(name), *text);
    }
    fix
}

fn child_root() -> Option<PathBuf> {
    std::env::var_os(CHILD_ROOT).map(PathBuf::from)
}

/// The current test in a process of its own, after the shell commands in `set_up`.
fn child(root: &Path, set_up: &str) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{set_up} exec \"$@\""), "sh"])
        .arg(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(CHILD_ROOT, root).stdout(Stdio::piped());
    command
}

#[test]
fn delivery_keeps_permissions_and_can_be_repeated() {
    let project = Project::new(FILES);
    project.set_mode("lock", 0o460);
    let snapshot = project.snapshot();
    for _ in 0..2 {
        let written = write_tree(project.root(), &snapshot, &[], &[], &fix()).unwrap();
        assert_eq!(written, ["cache/old.zip", "fresh/new.zip", "lock", "manifest"].map(path));
        assert_eq!(project.files(), Project::new(FIXED).files());
        assert_eq!(project.mode("lock"), 0o460);
        assert!(!project.at("cache").exists());
    }
}

#[test]
fn after_anyone_elses_change_nothing_is_written() {
    type Edit = fn(&Project);
    let edits: [(&str, Edit); 5] = [
        ("manifest", |project| project.write("manifest", "mine")),
        ("manifest", |project| fs_err::remove_file(project.at("manifest")).unwrap()),
        ("cache/old.zip", |project| project.write("cache/old.zip", "mine")),
        ("fresh/new.zip", |project| project.write("fresh/new.zip", "mine")),
        ("fresh/new.zip", |project| project.link("fresh", "cache")),
    ];
    for (name, edit) in edits {
        let project = Project::new(FILES);
        let snapshot = project.snapshot();
        edit(&project);
        let before = project.files();
        let error = write_tree(project.root(), &snapshot, &[], &[], &fix()).unwrap_err();
        assert!(matches!(&error, Error::Conflict(file) if *file == path(name)), "{error}");
        assert_eq!(project.files(), before);
    }
}

#[test]
fn a_later_delivery_undoes_what_only_an_earlier_one_did() {
    let project = Project::new(FILES);
    let (snapshot, later) = (project.snapshot(), changes(&[("lock", Some("newer"))]));
    write_tree(project.root(), &snapshot, &[], &[], &fix()).unwrap();
    assert!(write_tree(project.root(), &snapshot, &[], &[], &later).is_err());
    write_tree(project.root(), &snapshot, &[], &[fix()], &later).unwrap();
    assert_eq!(project.files(), Project::new(&[("lock", "newer"), FILES[1], FILES[2]]).files());
}

#[test]
fn a_linked_file_is_changed_where_it_really_is() {
    let project = Project::new(&[("real/lock", "old")]);
    project.link("lock", "real/lock");
    write_tree(project.root(), &project.snapshot(), &[], &[], &changes(&[("lock", Some("new"))]))
        .unwrap();
    assert!(project.at("lock").is_symlink() && project.read("real/lock") == "new");
}

#[test]
fn a_filtered_file_is_never_replaced() {
    let project = Project::new(FILES);
    let snapshot = Capture::new(&git()).filter(|_, _| Some(vec![])).take(project.root()).unwrap();
    assert!(matches!(
        write_tree(project.root(), &snapshot, &[], &[], &fix()),
        Err(Error::Filtered(_))
    ));
}

#[test]
fn of_several_runs_at_once_one_delivers_all_of_its_files() {
    let project = Project::new(FILES);
    let (root, snapshot) = (project.root(), &project.snapshot());
    let winners: Vec<_> = std::thread::scope(|scope| {
        let runs = ["1", "2", "3", "4", "5", "6"].map(|run| {
            let patch = changes(&[("lock", Some(run)), ("manifest", Some(run))]);
            scope.spawn(move || match write_tree(root, snapshot, &[], &[], &patch) {
                Err(Error::Conflict(_)) => None,
                outcome => outcome.map(|_| Some(run)).unwrap(),
            })
        });
        runs.into_iter().filter_map(|run| run.join().unwrap()).collect()
    });
    assert_eq!([&winners, &winners], [&[project.read("lock")], &[project.read("manifest")]]);
}

#[test]
fn a_killed_delivery_is_finished_by_the_next() {
    if let Some(root) = child_root() {
        let snapshot = snapshot_of(&root);
        println!("\nready");
        for patch in [fix(), Changes::default()].iter().cycle().take(100_000) {
            write_tree(&root, &snapshot, &[], &[fix()], patch).unwrap();
        }
        return;
    }
    for round in 0..40 {
        let project = Project::new(FILES);
        let snapshot = project.snapshot();
        let mut child = child(project.root(), "").spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "ready"));
        std::thread::sleep(Duration::from_micros(round * 250));
        child.kill().unwrap();
        child.wait().unwrap();

        assert!(project.snapshot().paths().all(|path| !path.to_string().contains("lockmend")));
        write_tree(project.root(), &snapshot, &[], &[], &fix()).unwrap();
        assert_eq!(project.files(), Project::new(FIXED).files());
    }
}

#[test]
fn a_write_that_does_not_fit_leaves_everything_as_it_was() {
    if let Some(root) = child_root() {
        let (large, mut patch) = ("x".repeat(100_000), fix());
        patch.write(path("manifest"), large.as_str());
        assert!(matches!(
            write_tree(&root, &snapshot_of(&root), &[], &[], &patch),
            Err(Error::Io(_))
        ));
        assert!(write_patch(&root.join("lock"), &large).is_err());
        return;
    }
    let project = Project::new(FILES);
    // A limit on file size fails a write part way, as a full disk does.
    let output = child(project.root(), "trap '' XFSZ; ulimit -f 8;").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    assert_eq!(project.files(), Project::new(FILES).files());
    assert!(!project.at("fresh").exists());
}

#[test]
fn a_patch_file_is_written_through_a_link() {
    let project = Project::new(&[]);
    write_patch(&project.at("real.diff"), "first").unwrap();
    project.link("link.diff", "real.diff");
    write_patch(&project.at("link.diff"), "second").unwrap();
    assert_eq!((project.read("real.diff").as_str(), project.files().len()), ("second", 2));
}
