//! Which folders are workspace members.

use npm_graph::is_member;

use crate::{Disk, disk, edited, pnpm, read};

const FOLDERS: [&str; 7] =
    ["a/.hidden", "a/node_modules/x", "a/x", "a/x/deep", "a/y1", "b/x", "with space/é"];

fn project(patterns: &str) -> Disk {
    let manifest = format!(r#"{{"workspaces": {patterns}}}"#);
    let mut disk = disk(&[("package.json", &manifest), ("yarn.lock", "# yarn lockfile v1")]);
    for folder in FOLDERS {
        let member = format!(r#"{{"name": "{folder}", "version": "1.0.0"}}"#);
        disk.insert(format!("{folder}/package.json"), member);
    }
    disk
}

#[test]
fn finding_members_and_asking_about_one_agree() {
    for (patterns, expected) in [
        (r#"["a/*"]"#, &["a/x", "a/y1"][..]),
        (r#"["./a/*/", "!a/y*"]"#, &["a/x"]),
        (r#"["a/**", "!**/deep/**"]"#, &["a/x", "a/y1"]),
        (r#"["**/x"]"#, &["a/x", "b/x"]),
        (r#"["{a,b}/x", "a/.hidden"]"#, &["a/.hidden", "a/x", "b/x"]),
        (r#"["a/?[0-9]", "@(b|c)/[!y]"]"#, &["a/y1", "b/x"]),
        (r#"["with space/*"]"#, &["with space/é"]),
        (r#"["../*", ".", "none/*"]"#, &[]),
    ] {
        let disk = project(patterns);
        let found = read(&disk).workspaces;
        assert_eq!(
            found.keys().skip(1).map(|it| &**it).collect::<Vec<_>>(),
            expected,
            "{patterns}"
        );
        for folder in FOLDERS {
            assert_eq!(is_member(&disk, folder).unwrap(), expected.contains(&folder), "{folder}");
        }
    }
}

#[test]
fn a_member_has_a_manifest() {
    assert!(is_member(&disk(pnpm::V9), "packages/a").unwrap());
    assert!(!is_member(&disk(pnpm::V9), "packages/empty").unwrap());
}

#[test]
fn a_pnpm_member_with_a_lockfile_of_its_own_is_another_project() {
    let mut disk = edited(pnpm::V9, "packages/own/pnpm-lock.yaml", "", "");
    disk.insert("packages/own/package.json".into(), r#"{"dependencies": {"x": "1"}}"#.into());
    assert!(!read(&disk).workspaces.contains_key("packages/own"));
}

#[test]
fn patterns_made_to_explode_end_quickly() {
    for pattern in ["{a,b}".repeat(200), "**/".repeat(200) + "z", "*a".repeat(200)] {
        assert_eq!(read(&project(&format!(r#"["{pattern}"]"#))).workspaces.len(), 1);
    }
}
