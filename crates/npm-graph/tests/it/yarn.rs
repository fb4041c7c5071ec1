//! The lockfiles of Yarn 1 and Berry.

use npm_graph::{Format, NodeId};

use crate::{Sample, check, check_refused, disk, edited, outline, read};

const LOCK: &str = "yarn.lock";

pub(crate) const CLASSIC: Sample<'_> = &[
    (
        "package.json",
        r#"{"workspaces": {"packages": ["packages/*"]}, "resolutions": {"**/top/forced": "2.0.0"},
      "dependencies": {"top": ">=1 <2", "old": "npm:@s/leaf@1", "a": "^1.0.0", "git": "o/git"}}"#,
    ),
    (
        "packages/a/package.json",
        r#"{"name": "a", "version": "1.0.0", "devDependencies": {"local": "file:../../local"}}"#,
    ),
    ("packages/unnamed/package.json", r#"{"dependencies": {"ignored": "1"}}"#),
    (
        LOCK,
        r#"# yarn lockfile v1

"@s/leaf@^1.0.0", "old@npm:@s/leaf@1":
  version "1.0.0"
  resolved "https://registry.example/@s/leaf/-/leaf-1.0.0.tgz#0a"
  integrity sha512-l/+==

forced@2.0.0:
  "version" "2.0.0"

git@o/git:
  version "1.0.0"
  resolved "https://git.example/o/git/0a?token=hidden"

"local@file:local":
  version "1.0.0"

"top@>=1 <2":
  version "1.2.0"
  dependencies:
    "@s/leaf" "^1.0.0"
    forced "^1.0.0"
  optionalDependencies:
    absent latest
"#,
    ),
];

pub(crate) const BERRY: Sample<'_> = &[
    (
        "package.json",
        r#"{"name": "root", "workspaces": ["packages/*"],
      "resolutions": {"top/leaf": "patch:leaf@npm%3A2.0.0#./leaf.patch"},
      "dependencies": {"top": "^1.0.0", "old": "npm:leaf@^1"},
      "devDependencies": {"top": "^1.2.0", "typescript": "catalog:"}}"#,
    ),
    (".yarnrc.yml", "catalog:\n  typescript: ^5.0.0\n"),
    (
        "packages/a/package.json",
        r#"{"name": "a", "dependencies": {"local": "portal:../../local"}}"#,
    ),
    (
        LOCK,
        r#"# This file is generated.

__metadata:
  version: 8

"a@workspace:packages/a":
  resolution: "a@workspace:packages/a"
  dependencies:
    local: "portal:../../local"

"leaf@npm:2.0.0":
  resolution: "leaf@npm:2.0.0::__archiveUrl=https%3A%2F%2Fregistry.example%2Fleaf"
  checksum: 10c0/release

"leaf@patch:leaf@npm%3A2.0.0#./leaf.patch::locator=root%40workspace%3A.":
  resolution: "leaf@patch:leaf@npm%3A2.0.0#./leaf.patch::version=2.0.0&hash=0a"
  checksum: 10c0/patched

"local@portal:../../local::locator=a%40workspace%3Apackages%2Fa":
  resolution: "local@portal:../../local::locator=a%40workspace%3Apackages%2Fa"

"old@npm:leaf@^1, leaf@npm:^1.0.0":
  resolution: "leaf@npm:1.0.0"

"root@workspace:.":
  resolution: "root@workspace:."
  dependencies:
    old: "npm:leaf@^1"
    top: "npm:^1.2.0"
    typescript: "catalog:"

? "top@npm:^1.2.0"
:
  resolution: "top@npm:1.2.0"
  dependencies:
    leaf: ^1.0.0
  peerDependencies:
    host: "*"
    typescript: ">=4"

"typescript@npm:^5.0.0":
  resolution: "typescript@npm:5.1.0"

"typescript@patch:typescript@npm%3A^5.0.0#optional!builtin<compat/typescript>":
  resolution: "typescript@patch:typescript@npm%3A5.1.0#optional!builtin<compat/typescript>::version=5.1.0&hash=0a"
"#,
    ),
];

#[test]
fn yarn_1_resolves_by_request() {
    check(
        &disk(CLASSIC),
        "
.
  a ^1.0.0 -> packages/a
  git o/git -> git@https://git.example/o/git/0a
  old npm:@s/leaf@1 -> @s/leaf@1.0.0
  top >=1 <2 -> top@1.2.0
packages/a
  Dev local file:../../local -> local@file:local
@s/leaf@1.0.0
forced@2.0.0
top@1.2.0
  @s/leaf ^1.0.0 -> @s/leaf@1.0.0
  Optional absent latest -> nothing
  forced ^1.0.0 -> forced@2.0.0
git@https://git.example/o/git/0a
local@file:local",
    );
}

#[test]
fn berry_follows_resolutions_patches_and_peers() {
    check(
        &disk(BERRY),
        "
.
  old npm:leaf@^1 -> leaf@1.0.0
  top ^1.2.0 -> top@1.2.0
  Dev typescript ^5.0.0 -> typescript@5.1.0
packages/a
  local portal:../../local -> local@portal:../../local
leaf@1.0.0
leaf@2.0.0 patched
top@1.2.0
  Peer host * -> nothing
  leaf ^1.0.0 -> leaf@2.0.0
  Peer typescript >=4 -> typescript@5.1.0
typescript@5.1.0
local@portal:../../local",
    );
    let project = read(&disk(BERRY));
    let leaf = &project.graph.nodes[&NodeId::Registry("leaf@2.0.0".parse().unwrap())];
    assert_eq!(
        (project.format, leaf.integrity.as_deref()),
        (Format::YarnBerry(8), Some("10c0/release"))
    );
}

#[test]
fn a_lockfile_out_of_step_is_refused() {
    for (sample, path, from, to, expected) in [
        (CLASSIC, "package.json", ">=1 <2", "^1.0.0", "package.json needs `top`"),
        (CLASSIC, "package.json", "{", r#"{"optionalDependencies": {"new": "1"},"#, "needs `new`"),
        (CLASSIC, "packages/a/package.json", "1.0.0", "2.0.0", "package.json needs `a`"),
        (CLASSIC, LOCK, "\"@s/leaf@^1.0.0\", ", "", "top@1.2.0 needs `@s/leaf`"),
        (CLASSIC, LOCK, "lockfile v1", "lockfile v2", "yarn.lock has format version 2"),
        (CLASSIC, LOCK, "  version \"1.2.0\"\n", "", "line 18: `top` has no version"),
        (BERRY, "package.json", "leaf@^1", "leaf@^2", "asks for `old@npm:leaf@^2`"),
        (BERRY, "package.json", r#", "old": "npm:leaf@^1""#, "", "`old` is locked, but"),
        (BERRY, ".yarnrc.yml", "^5", "^6", "package.json needs `typescript`"),
        (BERRY, "packages/b/package.json", "", "{}", "the workspace `packages/b` is not locked"),
        (BERRY, LOCK, "    leaf: ^", "    lost: ^", "top@1.2.0 needs `lost`"),
        (BERRY, LOCK, "version: 8", "version: 99", "yarn.lock has format version 99"),
    ] {
        check_refused(&edited(sample, path, from, to), expected);
    }
}

#[test]
fn a_project_without_dependencies_has_only_a_header() {
    let disk = disk(&[("package.json", "{}"), (LOCK, "# yarn lockfile v1\n\n\n")]);
    assert_eq!(outline(&read(&disk).graph), ".\n");
}
