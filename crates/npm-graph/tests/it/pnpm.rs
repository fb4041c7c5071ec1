//! pnpm's lockfiles.

use crate::{Sample, check, check_refused, disk, edited, outline, read};

const LOCK: &str = "pnpm-lock.yaml";
const WORKSPACE: &str = "pnpm-workspace.yaml";

pub(crate) const V9: Sample<'_> = &[
    (
        "package.json",
        r#"{"dependencies": {"top": "catalog:", "old": "npm:@s/leaf@1", "a": "workspace:*"},
      "devDependencies": {"git": "github:o/git"}}"#,
    ),
    ("packages/a/package.json", r#"{"name": "a", "peerDependencies": {"host": "^3"}}"#),
    ("packages/bare/package.json", "{}"),
    (WORKSPACE, "packages:\n- 'packages/*' # all\ncatalog:\n  top: &top ^1.0.0\n  twin: *top\n"),
    (
        LOCK,
        "---
lockfileVersion: '9.0'
importers:
  .:
    packageManagerDependencies:
      pnpm:
        specifier: 12.0.0
        version: 12.0.0
packages:
  pnpm@12.0.0:
    resolution: {integrity: sha512-p}
snapshots:
  pnpm@12.0.0: {}
---
lockfileVersion: '9.0'
catalogs:
  default:
    top:
      specifier: ^1.0.0
      version: 1.2.0
importers:
  .:
    dependencies:
      a:
        specifier: workspace:*
        version: link:packages/a
      old:
        specifier: npm:@s/leaf@1
        version: '@s/leaf@1.0.0'
      top:
        specifier: 'catalog:'
        version: 1.2.0(patch_hash=0a)(host@3.0.0(@s/leaf@1.0.0))
    devDependencies:
      git:
        specifier: github:o/git
        version: https://codeload.example/o/git/tar.gz/0a
  packages/a:
    dependencies:
      host:
        specifier: ^3
        version: 3.0.0(@s/leaf@1.0.0)
packages:
  '@s/leaf@1.0.0':
    resolution: {integrity: sha512-l, tarball: https://registry.example/x/0a}
    deprecated: |-
      Two lines: one
      # and another
  git@https://codeload.example/o/git/tar.gz/0a:
    resolution: {tarball: https://codeload.example/o/git/tar.gz/0a}
    version: 1.0.0
  host@3.0.0:
    resolution:
      {
        integrity: sha512-h,
      }
    os: [darwin, \"linux\"]
  top@1.2.0:
    resolution: {integrity: sha512-t}
    peerDependencies:
      extra: '*'
      host: '>=3'
    peerDependenciesMeta:
      extra:
        optional: true
snapshots:
  '@s/leaf@1.0.0': {}
  git@https://codeload.example/o/git/tar.gz/0a: {}
  host@3.0.0(@s/leaf@1.0.0): {}
  ? top@1.2.0(patch_hash=0a)(host@3.0.0(@s/leaf@1.0.0))
  : dependencies:
      host: 3.0.0(@s/leaf@1.0.0)
    optionalDependencies:
      '@s/leaf': 1.0.0
",
    ),
];

const OLD_MANIFEST: (&str, &str) =
    ("package.json", r#"{"dependencies": {"@s/top": "^1.0.0", "git": "o/git"}}"#);

pub(crate) const V6: Sample<'_> = &[
    OLD_MANIFEST,
    (
        LOCK,
        "lockfileVersion: '6.0'
dependencies:
  '@s/top':
    specifier: ^1.0.0
    version: 1.2.0(@s/host@3.0.0)
  git:
    specifier: o/git
    version: git.example/o/git/0a
packages:
  /@s/top@1.2.0(@s/host@3.0.0):
    dependencies:
      far: registry.example/far_away@2.0.0
    patched: true
  git.example/o/git/0a:
    name: git
    version: 1.0.0
  registry.example/far_away@2.0.0:
    name: far_away
    version: 2.0.0
",
    ),
];

pub(crate) const V5: Sample<'_> = &[
    OLD_MANIFEST,
    (
        LOCK,
        "lockfileVersion: 5.4
specifiers:
  '@s/top': ^1.0.0
  git: o/git
dependencies:
  '@s/top': 1.2.0_@s+host@3.0.0
  git: git.example/o/git/0a
packages:
  /@s/top/1.2.0_@s+host@3.0.0:
    dependencies:
      far: registry.example/far_away/2.0.0
    patched: true
  git.example/o/git/0a:
    name: git
    version: 1.0.0
  registry.example/far_away/2.0.0:
",
    ),
];

#[test]
fn version_9_is_read_from_both_documents() {
    check(
        &disk(V9),
        "
.
  a workspace:* -> packages/a
  Dev git github:o/git -> git@https://codeload.example/o/git/tar.gz/0a
  old npm:@s/leaf@1 -> @s/leaf@1.0.0
  Dev pnpm packageManagerDependencies:12.0.0 -> pnpm@12.0.0
  top ^1.0.0 -> top@1.2.0
packages/a
  Peer host ^3 -> host@3.0.0
packages/bare
@s/leaf@1.0.0
host@3.0.0
pnpm@12.0.0
top@1.2.0 patched
  Optional @s/leaf ? -> @s/leaf@1.0.0
  OptionalPeer extra * -> nothing
  Peer host >=3 -> host@3.0.0
git@https://codeload.example/o/git/tar.gz/0a",
    );
}

#[test]
fn versions_5_and_6_spell_one_graph_in_two_ways() {
    for sample in [V5, V6] {
        check(
            &disk(sample),
            "
.
  @s/top ^1.0.0 -> @s/top@1.2.0
  git o/git -> git@git.example/o/git/0a
@s/top@1.2.0 patched
  far ? -> far_away@2.0.0
far_away@2.0.0
git@git.example/o/git/0a",
        );
    }
}

#[test]
fn a_repository_is_no_release_whatever_its_key_looks_like() {
    for (key, resolution) in [
        ("git@git.example+o/git/0a", "{}"),
        ("git.example+2222/git/0a", "{commit: 0a, repo: r, type: git}"),
    ] {
        let mut disk = disk(V6);
        let lock = disk.get_mut(LOCK).unwrap();
        *lock = (lock.replace("git.example/o/git/0a", key))
            .replace("    name: git\n", &format!("    resolution: {resolution}\n    name: git\n"));
        let graph = outline(&read(&disk).graph);
        assert!(graph.contains(&format!("git o/git -> git@{key}")), "{graph}");
    }
}

#[test]
fn a_lockfile_out_of_step_is_refused() {
    for (sample, path, from, to, expected) in [
        (V9, WORKSPACE, "^1.0.0", "^1.1.0", "asks for `top@^1.1.0`, but `^1.0.0` is locked"),
        (V9, "package.json", r#""top""#, r#""new": "1", "top""#, "package.json needs `new`"),
        (V9, "package.json", "{", r#"{"optionalDependencies": {"new": "1"},"#, "needs `new`"),
        (V9, "package.json", r#""top": "catalog:","#, "", "`top` is locked, but package.json"),
        (V9, "packages/bare/package.json", "{}", OLD_MANIFEST.1, "`packages/bare` is not locked"),
        (V9, WORKSPACE, "packages/*", "packages/bare", "`packages/a` is locked, but is not in"),
        (V9, LOCK, "'@s/leaf': 1.0.0", "'@s/leaf': 1.0.1", "top@1.2.0 needs `@s/leaf`"),
        (V9, LOCK, "  host@3.0.0:", "  host@3.0.1:", "is not under `packages`"),
        (V9, "package.json", "github:o/git", "o/git#next", "asks for `git@o/git#next`"),
        (V9, "package.json", "github:o/git", "gitlab:o/git", "asks for `git@gitlab:o/git`"),
        (V6, "package.json", "^1.0.0", "^1.1.0", "Run `pnpm install --lockfile-only`"),
        (V5, "package.json", "^1.0.0", "^1.1.0", "asks for `@s/top@^1.1.0`"),
        (V6, LOCK, "6.0", "10.0", "pnpm-lock.yaml has format version 10.0"),
    ] {
        check_refused(&edited(sample, path, from, to), expected);
    }
}

#[test]
fn what_pnpm_itself_rewrote_or_left_out_is_accepted() {
    let specifier = "dependencies:\n  '@s/top':\n    specifier: ^1.0.0";
    let overridden =
        "overrides:\n  '@s/top@1': 1.2.0\ndependencies:\n  '@s/top':\n    specifier: 1.2.0";
    let runtime = "    devDependencies:\n      node: {specifier: runtime:22, version: link:node}\n";
    let mut hooked = edited(V6, "package.json", r#", "git": "o/git""#, "");
    hooked.insert(".pnpmfile.cjs".into(), String::new());
    for (disk, expected) in [
        (edited(V6, LOCK, specifier, overridden), "@s/top ^1.0.0 -> @s/top@1.2.0"),
        (edited(V9, LOCK, "catalogs:", "unknown:"), "top ^1.0.0 -> top@1.2.0"),
        (edited(V6, "package.json", r#""git""#, r#""l": "link:../l", "git""#), "-> l@link:../l"),
        (edited(V5, LOCK, "/@s/top/1.2.0_", "/@s/top@1.2.0_"), "-> @s/top@1.2.0"),
        (hooked, "git o/git -> git@"),
        (edited(V9, "package.json", "github:o/git", "git+https://github.com/o/git.git"), "-> git@"),
        (edited(V9, LOCK, "    devDependencies:\n", runtime), "node runtime:22 -> node@link:node"),
        (edited(V9, LOCK, "  pnpm@12.0.0: {}", "  pnpm@12.0.0: {}\n  b@file:b: {}"), "b@file:b"),
    ] {
        let graph = outline(&read(&disk).graph);
        assert!(graph.contains(expected), "{graph}");
    }
}
