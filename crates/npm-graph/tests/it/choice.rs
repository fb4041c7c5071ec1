//! Which lockfile is read, and with what beside it.

use npm_graph::{Manager, survey};

use crate::{SAMPLES, disk, edited, explain, npm, read, yarn};

#[track_caller]
fn check(lockfiles: &[&str], manifest: &str, choice: Option<&str>, expected: &str) {
    let mut disk = disk(&[("package.json", manifest)]);
    for name in lockfiles {
        let text =
            if *name == "yarn.lock" { "# yarn lockfile v1" } else { r#"{"lockfileVersion": 1}"# };
        disk.insert((*name).into(), text.into());
    }
    let outcome = match npm_graph::read(&disk, choice.map(|it| it.parse().expect("a manager"))) {
        Ok(it) => format!("{} by {} {:?}", it.lockfile, it.manager(), it.pinned_manager),
        Err(error) => explain(&error),
    };
    assert!(outcome.contains(expected), "{outcome}");
}

#[test]
fn the_choice_beats_the_manifest_which_beats_nothing() {
    let both = &["package-lock.json", "yarn.lock"];
    let pinned = r#"{"packageManager": "yarn@1.22.22+sha512.0a"}"#;
    check(both, "{}", None, "several package managers: package-lock.json, yarn.lock. Choose");
    check(both, pinned, None, "yarn.lock by yarn Some(1.22.22)");
    check(both, pinned, Some("NPM"), "package-lock.json by npm None");
    check(both, "{}", Some("pnpm"), "found no pnpm-lock.yaml. Run `pnpm install");
    check(&["package-lock.json"], pinned, None, "package-lock.json by npm None");
    check(&["package-lock.json", "npm-shrinkwrap.json"], "{}", None, "npm-shrinkwrap.json by npm");
    check(&["bun.lockb", "bun.lock"], "{}", None, "bun.lock by bun");
    check(&["bun.lockb"], "{}", None, "bun install --save-text-lockfile");
    check(&[], "{}", None, "found no lockfile. Name the project's folder, or create");
    assert!("cargo".parse::<Manager>().is_err());
}

#[test]
fn a_lockfile_alone_can_be_scanned_but_not_fixed() {
    for sample in SAMPLES {
        let whole = read(&disk(sample));
        let mut alone = disk(sample);
        alone.retain(|path, _| path == whole.lockfile);
        let refusal = explain(&npm_graph::read(&alone, None).unwrap_err());
        assert!(refusal.contains("but no package.json"), "{refusal}");
        let mut with_stub = alone.clone();
        with_stub.insert("package.json".into(), r#"{"name": "stub"}"#.into());
        for disk in [alone, with_stub] {
            let survey = survey(&disk, None).unwrap();
            assert!(survey.lockfile_alone && survey.project.workspaces.is_empty());
            assert_eq!(survey.project.graph.packages(), whole.graph.packages());
        }
        assert!(!survey(&disk(sample), None).unwrap().lockfile_alone);
    }
}

#[test]
fn a_lockfile_alone_names_what_it_lacks() {
    let mut disk = edited(yarn::CLASSIC, "yarn.lock", "forced \"^1.0.0\"", "lost \"1\"");
    disk.retain(|path, _| path == "yarn.lock");
    let gaps: Vec<_> = survey(&disk, None).unwrap().gaps.iter().map(ToString::to_string).collect();
    assert_eq!(gaps, ["top@1.2.0 needs `lost`, which is not locked"]);
}

#[test]
fn a_workspace_keeps_its_name_scripts_and_engine() {
    let fields = r#"{"name": "app", "scripts": {"test": "node t"}, "engines": {"node": ">=20"},"#;
    let project = read(&edited(npm::V1, "package.json", "{", fields));
    let root = &project.workspaces[""];
    assert_eq!((root.name.as_deref(), root.scripts["test"].as_str()), (Some("app"), "node t"));
    assert_eq!(root.node, ">=20".parse().ok());
}
