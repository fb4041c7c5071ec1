//! Diffs, against `git apply`.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use worktree::Changes;

use crate::project::{Project, changes, path, snapshot_of};

const NAMES: &[&str] = &[
    "package.json",
    "a/b",
    "b/deep/c.zip",
    "with space",
    "é/ü",
    "quote\"back\\slash",
    "tab\tline\n",
    "-flag",
    "dev/null",
    "ends in space ",
    "x 2020-01-01 00:00:00",
];
const PIECES: &[&str] = &[
    "a\n",
    "b\n",
    "c\r\n",
    "\n",
    "\r",
    "\u{feff}",
    "é",
    "-- a/x\n",
    "++ b/x\n",
    "@@ -1 +1 @@\n",
    "\\ No newline at end of file\n",
    " \t\n",
    "1\n2\n3\n4\n5\n6\n7\n8\n",
];

/// A file's bytes before and after.
type Sides = (Option<Vec<u8>>, Option<Vec<u8>>);

fn sides() -> impl Strategy<Value = Sides> {
    let text = || vec(select(PIECES), 0..10).prop_map(|pieces| pieces.concat().into_bytes());
    let side = || prop::option::of(prop_oneof![8 => text(), 1 => vec(any::<u8>(), 0..200)]);
    let similar = [text(), text(), text(), text()].prop_map(|[start, old, middle, new]| {
        (Some([&start[..], &old, &middle].concat()), Some([start, middle, new].concat()))
    });
    prop_oneof![(side(), side()), similar]
}

fn apply(project: &Project, before: &str, diff: &str, after: &str) {
    let file = Project::new(&[("patch.diff", diff)]);
    project.git(&format!("{before}apply{after} {}", file.at("patch.diff").display()));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn git_applies_and_reverses_every_diff(files in btree_map(select(NAMES), sides(), 1..4)) {
        let (project, expected, mut patch) = (Project::new(&[]), Project::new(&[]), Changes::default());
        for (name, (old, new)) in files {
            if let Some(old) = old {
                project.write(name, old);
            }
            if let Some(new) = new {
                expected.write(name, &new);
                patch.write(path(name), new);
            } else {
                patch.delete(path(name));
            }
        }
        let (original, diff) = (project.files(), project.snapshot().diff(&patch).unwrap());
        if !diff.is_empty() {
            apply(&project, "", &diff, "");
        }
        prop_assert_eq!(project.files(), expected.files(), "{}", diff);
        if !diff.is_empty() {
            apply(&project, "", &diff, " --reverse");
        }
        prop_assert_eq!(project.files(), original, "{}", diff);
    }
}

#[test]
fn a_diff_reads_as_usual() {
    let snapshot = Project::new(&[("a", "1\n2\n3\n4\n5\n6"), ("same", "x")]).snapshot();
    let patch =
        changes(&[("a", Some("1\n2\n3\n4\n5\n7\n")), ("b", Some("x\n")), ("same", Some("x"))]);
    let expected = "--- a/a\n+++ b/a\n@@ -3,4 +3,4 @@\n 3\n 4\n 5\n-6\n\\ No newline at end of file\n+7\n\
                    --- /dev/null\n+++ b/b\n@@ -0,0 +1,1 @@\n+x\n";
    assert_eq!(snapshot.diff(&patch).unwrap(), expected);
}

#[test]
fn a_text_diff_applies_in_a_subfolder_of_a_repository() {
    let project = Project::committed(&[("app/lock", "old\n"), ("lock", "old\n")]);
    let diff = snapshot_of(&project.at("app")).diff(&changes(&[("lock", Some("new\n"))])).unwrap();
    apply(&project, "-C app ", &diff, "");
    assert_eq!([project.read("app/lock"), project.read("lock")], ["new\n", "old\n"]);
}

#[test]
fn a_large_binary_file_applies_under_either_object_format() {
    for format in ["sha1", "sha256"] {
        let project = Project::new(&[("app/cache.zip", "PK\0old")]);
        project.git(&format!("init --object-format={format}"));
        project.commit();
        let new = "PK\0new".repeat(30_000);
        let diff = snapshot_of(&project.at("app")).diff(&changes(&[("cache.zip", Some(&new))]));
        apply(&project, "", &diff.unwrap(), " --directory=app");
        assert!(project.read("app/cache.zip") == new);
    }
}
