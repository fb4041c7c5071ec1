//! What a snapshot holds.

use std::path::Path;

use worktree::{Capture, Error, Git, Snapshot};

use crate::project::{Project, environment, git, path, snapshot_of};

#[track_caller]
fn check(snapshot: &Snapshot, expected: &str) {
    assert_eq!(snapshot.paths().map(ToString::to_string).collect::<Vec<_>>().join(" "), expected);
}

fn without_installs(project: &Project) -> Snapshot {
    let git = git();
    let capture = Capture::new(&git).leave_out_installs("node_modules", "package.json");
    capture.leave_out([path("b/node_modules")]).take(project.root()).unwrap()
}

#[test]
fn git_decides_what_belongs() {
    let project = Project::committed(&[("gone", ""), ("kept.log", ""), ("é \"x\"", "")]);
    fs_err::remove_file(project.at("gone")).unwrap();
    for (name, text) in [(".gitignore", "*.log\nlock\n"), ("a.log", ""), ("lock", ""), ("new", "")]
    {
        project.write(name, text);
    }
    check(&project.snapshot(), ".gitignore kept.log new é \"x\"");
    let forced = Capture::new(&git()).include([path("lock"), path("absent")]).take(project.root());
    check(&forced.unwrap(), ".gitignore kept.log lock new é \"x\"");
    assert_eq!(project.snapshot().base_commit().unwrap().as_str(), project.git("rev-parse HEAD"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_need_not_be_text() {
    let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9\n");
    let project = Project::committed(&[]);
    project.write(name, "x");
    let snapshot = Snapshot::from_blob(&project.snapshot().to_blob()).unwrap();
    assert_eq!(snapshot.read(name).unwrap(), b"x");
}

#[test]
fn a_project_can_be_a_linked_subfolder_or_an_ignored_one() {
    let project = Project::committed(&[(".gitignore", "tmp\n"), ("app/a", ""), ("tmp/b", "")]);
    project.link("shortcut", "app");
    let inside = snapshot_of(&project.at("shortcut"));
    check(&inside, "a");
    assert_eq!(inside.folder_in_repository(), Some(Path::new("app")));
    let ignored = snapshot_of(&project.at("tmp"));
    check(&ignored, "b");
    assert_eq!(ignored.base_commit(), None);
}

#[test]
fn submodules_and_inner_repositories_follow_their_own_ignores() {
    let library = Project::committed(&[(".gitignore", "out\n"), ("a", "")]);
    let project = Project::committed(&[("inner/.gitignore", "out\n")]);
    let from = library.root().display();
    project.git(&format!("-c protocol.file.allow=always submodule add {from} sub"));
    project.git("init other");
    for name in ["sub/out", "sub/new", "other/b"] {
        project.write(name, "");
    }
    check(&project.snapshot(), ".gitmodules inner/.gitignore other/b sub/.gitignore sub/a sub/new");
}

#[test]
fn with_git_installed_packages_go_and_tracked_fixtures_stay() {
    let fixture = [("t/package.json", ""), ("t/node_modules/x", "")];
    let project = Project::committed(&fixture);
    for name in
        "package.json node_modules/x a/package.json a/node_modules/x u/node_modules/x".split(' ')
    {
        project.write(name, "");
    }
    let expected = "a/package.json package.json t/node_modules/x t/package.json u/node_modules/x";
    check(&without_installs(&project), expected);
}

#[test]
fn without_git_installed_packages_go_and_fixtures_stay() {
    let kept = "a/package.json package.json t/node_modules/x t/package.json u/node_modules/.bin/x";
    let installed = "node_modules/x a/node_modules/.bin/x a/node_modules/y b/node_modules/x";
    let files: Vec<_> = kept.split(' ').chain(installed.split(' ')).map(|it| (it, "")).collect();
    check(&without_installs(&Project::new(&files)), kept);
}

#[test]
fn a_machine_without_git_takes_every_file() {
    let project = Project::committed(&[(".gitignore", "a\n"), ("a", "")]);
    let no_git = Git::new([("PATH", project.at("nothing"))]);
    check(&Capture::new(&no_git).take(project.root()).unwrap(), ".gitignore a");
}

#[test]
fn a_hooks_variables_do_not_redirect_git() {
    let (project, other) = (Project::committed(&[("a", "")]), Project::committed(&[("b", "")]));
    let hook = [("GIT_DIR", other.at(".git").display().to_string())];
    let git = Git::new(environment().into_iter().chain(hook));
    assert_eq!(Capture::new(&git).take(project.root()).unwrap(), project.snapshot());
}

#[test]
fn nothing_is_read_through_a_link() {
    let outside = Project::new(&[("file", "private")]);
    let project = Project::committed(&[("folder/file", "")]);
    fs_err::remove_dir_all(project.at("folder")).unwrap();
    project.link("folder", outside.root());
    project.link("loop", "loop");
    project.link("up", "../file");
    let snapshot =
        Capture::new(&git()).include([path("folder/file")]).take(project.root()).unwrap();
    check(&snapshot, "folder loop up");
    assert_eq!(["folder/file", "loop", "up"].map(|name| snapshot.read(name)), [None; 3]);
}

#[test]
fn a_filter_rewrites_a_file_under_any_of_its_names() {
    let project = Project::new(&[("a/.npmrc", "hunter2"), ("shared", "hunter2"), ("b", "plain")]);
    project.link(".npmrc", "shared");
    let git = git();
    let capture = Capture::new(&git).filter(|path, _| path.ends_with(".npmrc").then(Vec::new));
    let snapshot = capture.take(project.root()).unwrap();
    assert!(!String::from_utf8_lossy(&snapshot.to_blob()).contains("hunter2"));
    assert_eq!(snapshot.read("b").unwrap(), b"plain");
}

#[test]
fn an_oversize_project_is_refused_by_its_largest_file() {
    let project = Project::new(&[("small", "x")]);
    fs_err::File::create(project.at("sparse")).unwrap().set_len(1 << 30).unwrap();
    let error = Capture::new(&git()).take(project.root()).unwrap_err();
    assert!(matches!(&error, Error::TooLarge(file) if *file == path("sparse")), "{error}");
}
