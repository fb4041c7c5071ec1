//! bun's text lockfile.

use crate::{Sample, check, check_refused, disk, edited};

pub(crate) const SAMPLE: Sample<'_> = &[
    (
        "package.json",
        r#"{"workspaces": {"packages": ["packages/*"], "catalogs": {"next": {"@s/leaf": "^2.0.0"}}},
      "dependencies": {"@s/top": "^1.0.0", "old": "npm:@s/leaf@1", "git": "o/git"}}"#,
    ),
    (
        "packages/a/package.json",
        r#"{"name": "@s/a", "devDependencies": {"@s/leaf": "catalog:next"}}"#,
    ),
    (
        "bun.lock",
        r#"{
  "lockfileVersion": 1,
  "workspaces": {
    "": { "dependencies": { "@s/top": "^1.0.0", "old": "npm:@s/leaf@1", "git": "o/git", }, },
    "packages/a": { "name": "@s/a", "devDependencies": { "@s/leaf": "catalog:next", }, },
  },
  "patchedDependencies": { "@s/leaf@2.0.0": "patches/leaf.patch", },
  "packages": {
    "@s/a": ["@s/a@workspace:packages/a"],
    "@s/leaf": ["@s/leaf@1.0.0", "", {}, "sha512-1"],
    "@s/top": ["@s/top@1.2.0", "", { "dependencies": { "inner": "1" }, "peerDependencies": { "extra": "*" }, "optionalPeers": ["extra"] }, "sha512-t"],
    "git": ["git@github:o/git#0a", {}, "o-git-0a"],
    "old": ["@s/leaf@1.0.0", "", {}, "sha512-1"],
    "@s/a/@s/leaf": ["@s/leaf@2.0.0", "", {}, "sha512-2"],
    "@s/top/inner": ["inner@1.0.0", "", { "dependencies": { "@s/leaf": "1" }, "bundled": true }, "sha512-i"],
  }
}"#,
    ),
];

#[test]
fn packages_resolve_by_their_chain_of_names() {
    check(
        &disk(SAMPLE),
        "
.
  @s/top ^1.0.0 -> @s/top@1.2.0
  git o/git -> git@github:o/git#0a
  old npm:@s/leaf@1 -> @s/leaf@1.0.0
packages/a
  Dev @s/leaf ^2.0.0 -> @s/leaf@2.0.0
@s/leaf@1.0.0
@s/leaf@2.0.0 patched
@s/top@1.2.0
  OptionalPeer extra * -> nothing
  inner 1 -> inner@1.0.0
inner@1.0.0 inside @s/top@1.2.0
  @s/leaf 1 -> @s/leaf@1.0.0
git@github:o/git#0a",
    );
}

#[test]
fn a_lockfile_out_of_step_is_refused() {
    for (path, from, to, expected) in [
        ("package.json", "^2.0.0", "^3.0.0", "packages/a/package.json asks for `@s/leaf@^3.0.0`"),
        ("package.json", r#""git""#, r#""new": "1", "git""#, "Run `bun install --lockfile-only`"),
        ("packages/b/package.json", "", "{}", "the workspace `packages/b` is not locked"),
        ("bun.lock", r#""inner": "1""#, r#""lost": "1""#, "@s/top@1.2.0 needs `lost`"),
        ("bun.lock", r#"["git@github:o/git#0a", "#, "[", "line 12: `git` does not start with"),
        ("bun.lock", ": 1,", ": 99,", "bun.lock has format version 99"),
    ] {
        check_refused(&edited(SAMPLE, path, from, to), expected);
    }
}
