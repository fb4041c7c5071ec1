//! npm's lockfiles.

use npm_graph::{Format, NodeId};

use crate::{Sample, check, check_refused, disk, edited, outline, read};

const LOCK: &str = "package-lock.json";

pub(crate) const V3: Sample<'_> = &[
    (
        "package.json",
        r#"{"workspaces": ["packages/*"],
      "dependencies": {"top": "^1.0.0", "old": "npm:@s/leaf@^1", "git": "github:o/git"},
      "devDependencies": {"local": "file:vendor/local"},
      "optionalDependencies": {"absent": "1"}}"#,
    ),
    ("packages/a/package.json", r#"{"name": "a", "dependencies": {"@s/leaf": "^2.0.0"}}"#),
    (
        LOCK,
        r#"{"lockfileVersion": 3, "packages": {
      "": {"workspaces": ["packages/*"],
        "dependencies": {"top": "^1.0.0", "old": "npm:@s/leaf@^1", "git": "github:o/git"},
        "devDependencies": {"local": "file:vendor/local"}, "optionalDependencies": {"absent": "1"}},
      "node_modules/@s/leaf": {"version": "1.0.0", "integrity": "sha512-leaf",
        "resolved": "https://registry.example/download/@s/leaf/1.0.0/0a1b"},
      "node_modules/a": {"link": true, "resolved": "packages/a"},
      "node_modules/git": {"version": "1.0.0", "resolved": "git+https://me:pw@git.example/git.git#0a"},
      "node_modules/leftover": {"version": "1.0.0", "dependencies": {"gone": "1"}},
      "node_modules/local": {"link": true, "resolved": "vendor/local"},
      "node_modules/old": {"name": "@s/leaf", "version": "1.0.0"},
      "node_modules/top": {"version": "1.2.0", "bundleDependencies": ["inner"],
        "dependencies": {"@s/leaf": "~1.0.0", "inner": "1"},
        "peerDependencies": {"host": "*", "extra": "*"},
        "peerDependenciesMeta": {"extra": {"optional": true}}},
      "node_modules/top/node_modules/inner": {"version": "1.0.0", "inBundle": true},
      "packages/a": {"dependencies": {"@s/leaf": "^2.0.0"}},
      "packages/a/node_modules/@s/leaf": {"version": "2.0.0"},
      "vendor/local": {"dependencies": {"uninstalled": "1"}}}}"#,
    ),
];

pub(crate) const V1: Sample<'_> = &[
    ("package.json", r#"{"dependencies": {"top": "^1.0.0", "old": "npm:leaf@1", "git": "o/git"}}"#),
    (
        LOCK,
        r#"{"lockfileVersion": 1, "dependencies": {
      "git": {"version": "github:o/git#0a"},
      "leaf": {"version": "https://registry.example/leaf/-/leaf-2.0.0.tgz"},
      "old": {"version": "npm:leaf@1.0.0"},
      "top": {"version": "1.2.0", "requires": {"leaf": "^2.0.0", "inner": "1.0.0"},
        "dependencies": {"inner": {"version": "1.0.0", "bundled": true}}}}}"#,
    ),
];

#[test]
fn version_3_resolves_by_place() {
    check(
        &disk(V3),
        "
.
  Optional absent 1 -> nothing
  git github:o/git -> git@git+https://git.example/git.git#0a
  Dev local file:vendor/local -> local@file:vendor/local
  old npm:@s/leaf@^1 -> @s/leaf@1.0.0
  top ^1.0.0 -> top@1.2.0
packages/a
  @s/leaf ^2.0.0 -> @s/leaf@2.0.0
@s/leaf@1.0.0
@s/leaf@2.0.0
leftover@1.0.0
  gone 1 -> nothing
top@1.2.0
  @s/leaf ~1.0.0 -> @s/leaf@1.0.0
  OptionalPeer extra * -> nothing
  Peer host * -> nothing
  inner 1 -> inner@1.0.0
inner@1.0.0 inside top@1.2.0
git@git+https://git.example/git.git#0a
local@file:vendor/local
  uninstalled 1 -> nothing",
    );
}

#[test]
fn copies_of_a_release_share_the_first_line_and_any_hash() {
    let project = read(&disk(V3));
    let leaf = &project.graph.nodes[&NodeId::Registry("@s/leaf@1.0.0".parse().unwrap())];
    assert_eq!(project.format, Format::Npm(3));
    assert_eq!((leaf.line, leaf.integrity.as_deref()), (Some(5), Some("sha512-leaf")));
}

#[test]
fn version_1_takes_the_root_from_the_manifest() {
    check(
        &disk(V1),
        "
.
  git o/git -> git@github:o/git#0a
  old npm:leaf@1 -> leaf@1.0.0
  top ^1.0.0 -> top@1.2.0
leaf@1.0.0
leaf@2.0.0
top@1.2.0
  inner 1.0.0 -> inner@1.0.0
  leaf ^2.0.0 -> leaf@2.0.0
inner@1.0.0 inside top@1.2.0
git@github:o/git#0a",
    );
}

#[test]
fn the_locked_versions_that_npm_5_wrote_are_not_taken_for_ranges() {
    let graph = read(&edited(V1, LOCK, "^2.0.0", "2.0.0")).graph;
    assert!(outline(&graph).contains("leaf ? -> leaf@2.0.0"));
}

#[test]
fn a_lockfile_out_of_step_is_refused() {
    for (sample, path, from, to, expected) in [
        (V3, "package.json", r#""top""#, r#""new": "1", "top""#, "package.json needs `new`"),
        (
            V3,
            "package.json",
            "^1.0.0",
            "^1.3.0",
            "asks for `top@^1.3.0`, but `top@1.2.0` is locked",
        ),
        (V3, "package.json", "@s/leaf@", "other@", "asks for `old@npm:other@^1`"),
        (V3, "package.json", "github:o/git", "^1.0.0", "asks for `git@^1.0.0`"),
        (V3, "package.json", r#""absent""#, r#""new": "1", "absent""#, "needs `new`"),
        (V3, "packages/a/package.json", "^2", "^3", "packages/a/package.json asks for"),
        (V3, "packages/b/package.json", "", "{}", "the workspace `packages/b` is not locked"),
        (V3, "package.json", "packages/*", "none/*", "`packages/a` is locked, but is not in"),
        (V3, LOCK, r#"{"@s/leaf": "~"#, r#"{"lost": "~"#, "top@1.2.0 needs `lost`"),
        (V1, "package.json", "^1.0.0", "^2.0.0", "Run `npm install --package-lock-only`"),
        (V1, LOCK, r#"{"leaf": "^"#, r#"{"lost": "^"#, "top@1.2.0 needs `lost`"),
        (V3, LOCK, r#""1.2.0""#, r#""""#, "line 12: `top` has no version"),
        (V3, LOCK, ": 3,", ": 5,", "package-lock.json has format version 5"),
    ] {
        check_refused(&edited(sample, path, from, to), expected);
    }
}

#[test]
fn what_npm_ci_installs_is_accepted() {
    for (path, from, to, expected) in [
        ("package.json", "^1.0.0", "~1.2.0", "top ~1.2.0 -> top@1.2.0"),
        (
            "package.json",
            r#""dependencies": {"top": "^1.0.0""#,
            r#""overrides": {"top": "1.2.0"}, "dependencies": {"top": "1.0.0""#,
            "top 1.0.0 -> top@1.2.0",
        ),
        (
            LOCK,
            r#""dependencies": {"@s/leaf": "~"#,
            r#""optional": true, "dependencies": {"pruned": "~"#,
            "pruned ~1.0.0 -> nothing",
        ),
        (LOCK, r#""1.2.0""#, r#""=1.2.0""#, "top ^1.0.0 -> top@1.2.0"),
    ] {
        let graph = outline(&read(&edited(V3, path, from, to)).graph);
        assert!(graph.contains(expected), "{graph}");
    }
}

#[test]
fn what_the_project_itself_bundles_comes_from_the_registry() {
    let lock = r#"{"lockfileVersion": 3, "packages": {"": {"dependencies": {"a": "1"}},
      "node_modules/a": {"version": "1.0.0", "inBundle": true},
      "node_modules/a/node_modules/b": {"version": "1.0.0", "inBundle": true}}}"#;
    check(
        &disk(&[("package.json", r#"{"dependencies": {"a": "1"}}"#), (LOCK, lock)]),
        ".\n  a 1 -> a@1.0.0\na@1.0.0\nb@1.0.0",
    );
}

#[test]
fn patch_package_marks_the_releases_that_it_patches() {
    for (file, expected) in [
        ("@s+leaf+2.0.0.patch", &["@s/leaf@2.0.0"][..]),
        ("a++@s+leaf+1.0.0+001+why.dev.patch", &["@s/leaf@1.0.0"]),
        ("top+0.9.0.patch", &["top@1.2.0"]),
        ("top+1.2.0.txt", &[]),
    ] {
        let graph = read(&edited(V3, &format!("patches/{file}"), "", "")).graph;
        let patched = graph.nodes.iter().filter(|(_, node)| node.patched);
        assert_eq!(patched.map(|(id, _)| id.to_string()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_lockfile_that_holds_too_much_is_scanned_but_not_fixed() {
    let dropped = edited(V3, "package.json", r#""top": "^1.0.0","#, "");
    let survey = npm_graph::survey(&dropped, None).unwrap();
    assert_eq!(survey.project.graph.packages(), read(&disk(V3)).graph.packages());
    let message = npm_graph::read(&dropped, None).unwrap_err().to_string();
    assert!(message.contains("`top` is locked, but package.json does not"), "{message}");
}
