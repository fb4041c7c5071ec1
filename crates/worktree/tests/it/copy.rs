//! Stored forms, copies on disk, and the changes found in them.

use std::ffi::OsStr;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use worktree::{Changes, Error, RelativePath, Snapshot};

use crate::project::{Project, changes, path};

fn sample() -> Project {
    let project = Project::new(&[("a", "1"), ("bin/run", "2"), ("bin-x", ""), ("bin/deep/c", "3")]);
    project.set_mode("bin/run", 0o700);
    project.link("to-bin", "bin");
    project.link("bin/absolute", fs_err::canonicalize(project.at("a")).unwrap());
    project
}

#[test]
fn paths_stay_inside_the_project() {
    assert_eq!(path("./a//b/"), path("a/b"));
    for bad in ["", ".", "/a", "a/../b", ".git/config", "a/.GIT/x", "a\0"] {
        assert!(RelativePath::new(bad).is_err(), "{bad}");
    }
}

#[test]
fn files_and_folders_are_read_in_memory() {
    let snapshot = sample().snapshot();
    let list = |folder| Vec::from_iter(snapshot.list(folder)).join(OsStr::new(" "));
    assert_eq!(list(""), "a bin bin-x to-bin");
    assert_eq!(list("to-bin"), "absolute deep run");
    assert_eq!(list("a"), "");
    assert_eq!(snapshot.read("./to-bin/absolute").unwrap(), b"1");
    assert_eq!(["bin", "/a", "../a"].map(|name| snapshot.read(name)), [None; 3]);
}

#[test]
fn the_stored_forms_are_fixed() {
    let field = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let blob = |header: &str, fields: &[&str]| {
        header.bytes().chain(fields.iter().copied().flat_map(field)).collect::<Vec<_>>()
    };
    let project = Project::new(&[("a", "1")]);
    project.link("b", "a");
    let expected = blob("lockmend snapshot 1\n", &["", "a", "\0\0", "1", "b", "link", "a"]);
    assert_eq!(project.snapshot().to_blob(), expected);
    let expected = blob("lockmend patch 1\n", &["a", "write", "2", "b", "delete"]);
    assert_eq!(changes(&[("b", None), ("a", Some("2"))]).to_blob(), expected);

    for escape in
        [["", "a", "link", "/", "a/b", "\0\0", ""], ["", "a", "link", "/", "../b", "\0\0", ""]]
    {
        assert!(Snapshot::from_blob(&blob("lockmend snapshot 1\n", &escape)).is_err());
    }
}

#[test]
fn a_mutated_blob_is_refused_or_read_consistently() {
    let (snapshot, patch) = (sample().snapshot(), changes(&[("a", Some("2")), ("b/c", None)]));
    assert_eq!(Snapshot::from_blob(&snapshot.to_blob()).unwrap(), snapshot);
    assert_eq!(Changes::from_blob(&patch.to_blob()).unwrap(), patch);
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&any::<(usize, u8)>(), |(at, byte)| {
        let [mutated_snapshot, mutated_patch] =
            [snapshot.to_blob(), patch.to_blob()].map(|mut blob| {
                let at = at % blob.len();
                blob[at] = byte;
                blob
            });
        if let Ok(read) = Snapshot::from_blob(&mutated_snapshot) {
            prop_assert_eq!(Snapshot::from_blob(&read.to_blob()).unwrap(), read);
        }
        if let Ok(read) = Changes::from_blob(&mutated_patch) {
            prop_assert_eq!(Changes::from_blob(&read.to_blob()).unwrap(), read);
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_copy_has_modes_links_and_changes() {
    let (project, copy) = (sample(), Project::new(&[]));
    let (snapshot, patch) =
        (project.snapshot(), changes(&[("to-bin/run", Some("new")), ("bin-x", None)]));
    snapshot.materialise(&patch, copy.root()).unwrap();
    assert_eq!(copy.snapshot(), snapshot.with(&patch).unwrap());
    assert_eq!((copy.read("bin/run").as_str(), copy.mode("bin/run") & 0o100), ("new", 0o100));

    copy.write("bin/absolute", "written in the copy");
    assert_eq!(project.read("a"), "1");
    assert!(snapshot.materialise(&patch, copy.root()).is_err(), "the folder is not empty");
}

#[test]
fn a_change_cannot_escape_or_swap_a_file_and_a_folder() {
    let (project, outside) = (sample(), Project::new(&[]));
    project.link("out", outside.root());
    project.link("hooks", ".git/hooks");
    let snapshot = project.snapshot();
    for names in [&["out"][..], &["out/x"], &["hooks/x"], &["a/x"], &["bin"], &["n", "n/x"]] {
        let patch = changes(&names.iter().map(|name| (*name, Some("x"))).collect::<Vec<_>>());
        let error = snapshot.materialise(&patch, Project::new(&[]).root()).unwrap_err();
        assert!(matches!(error, Error::NotAFile(_)), "{names:?}: {error}");
    }
    assert!(outside.files().is_empty());
}

#[test]
fn only_the_paths_asked_for_are_collected() {
    let (snapshot, copy) = (sample().snapshot(), Project::new(&[]));
    snapshot.materialise(&Changes::default(), copy.root()).unwrap();
    let asked = [path("to-bin"), path("a"), path("absent")];
    assert!(snapshot.changes_in(copy.root(), &asked).unwrap().is_empty());

    fs_err::remove_dir_all(copy.at("bin/deep")).unwrap();
    for name in ["a", "bin/new/d", "bin-x"] {
        copy.write(name, "x");
    }
    let expected = changes(&[("a", Some("x")), ("bin/deep/c", None), ("bin/new/d", Some("x"))]);
    assert_eq!(snapshot.changes_in(copy.root(), &asked).unwrap(), expected);
}

#[test]
fn a_new_link_in_a_copy_never_enters_a_patch() {
    let outside = Project::new(&[("c", "private")]);
    let snapshot = sample().snapshot();
    let copy = Project::new(&[("bin/run", "2")]);
    copy.link("a", outside.at("c"));
    copy.link("bin/deep", outside.root());
    for name in ["a", "bin", "bin/deep/c"] {
        let error = snapshot.changes_in(copy.root(), &[path(name)]).unwrap_err();
        assert!(matches!(error, Error::NotAFile(_)), "{name}: {error}");
    }
}
