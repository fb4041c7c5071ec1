//! Overrides in each manager's notation.

use npm_graph::Project;

use crate::{Disk, disk, edited, npm, pnpm, read, yarn};

/// The edges that some override applies to.
fn overridden(project: &Project) -> Vec<String> {
    let edges =
        project.graph.nodes.iter().flat_map(|(id, it)| it.edges.iter().map(move |it| (id, it)));
    edges
        .filter(|(id, edge)| project.overrides.iter().any(|it| it.applies(id, edge)))
        .map(|(id, edge)| format!("{id}>{}", edge.name))
        .collect()
}

#[track_caller]
fn check(disk: &Disk, expected: &[&str]) {
    assert_eq!(overridden(&read(disk)), expected);
}

#[test]
fn npm_selectors_nest() {
    let with = |it| edited(npm::V3, "package.json", "{", &format!(r#"{{"overrides": {it},"#));
    let (in_member, in_top) = ("packages/a>@s/leaf", "top@1.2.0>@s/leaf");
    check(&with(r#"{"@s/leaf": "1.0.0", "//": "a comment"}"#), &[in_member, in_top]);
    check(&with(r#"{"@s/leaf@2": "2.0.0"}"#), &[in_member]);
    check(&with(r#"{"top": {".": "$top", "@s/leaf": "1.0.0"}}"#), &[".>top", in_top]);
    check(&with(r#"{"top@2": {"@s/leaf": "1.0.0"}}"#), &[]);
    let project = read(&with(r#"{"a": {"b": {"top": "$top"}}}"#));
    let only = &project.overrides[0];
    assert_eq!((only.selector.as_str(), only.reference()), ("a>b>top", Some("top")));
    assert_eq!(project.spec_of(only).to_string(), "^1.0.0");
    assert_eq!(only.parent, Some(("b".parse().unwrap(), None)));
}

#[test]
fn pnpm_reads_the_place_that_its_version_does() {
    let with = |fields: &str| {
        let mut disk = edited(pnpm::V9, "package.json", "{", &format!("{{{fields}"));
        let settings = disk.get_mut("pnpm-workspace.yaml").unwrap();
        settings.push_str("overrides:\n  top@>=1>@s/leaf@>0.1: 1.0.0\n");
        disk
    };
    let in_manifest = r#""pnpm": {"overrides": {"top": "catalog:"}},"#;
    check(&with(""), &["top@1.2.0>@s/leaf"]);
    check(&with(r#""packageManager": "pnpm@9.0.0","#), &[]);
    check(&with(in_manifest), &[".>top"]);
    check(
        &with(&format!(r#"{in_manifest} "packageManager": "pnpm@12.0.0","#)),
        &["top@1.2.0>@s/leaf"],
    );
}

#[test]
fn yarn_selectors_are_paths() {
    check(&disk(yarn::CLASSIC), &["top@1.2.0>forced"]);
    check(&disk(yarn::BERRY), &["top@1.2.0>leaf"]);
    let scoped = r#""resolutions": {"top/@s/leaf": "1.0.0", "@s/other/old": "1","#;
    let disk = edited(yarn::CLASSIC, "package.json", r#""resolutions": {"#, scoped);
    check(&disk, &["top@1.2.0>@s/leaf", "top@1.2.0>forced"]);
}
