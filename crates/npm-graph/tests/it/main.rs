//! Projects in memory, read through the public API.

mod bun;
mod choice;
mod input;
mod members;
mod notations;
mod npm;
mod overrides;
mod paths;
mod pnpm;
mod properties;
mod specs;
mod yarn;

use std::collections::BTreeMap;
use std::fmt::Write;

use npm_graph::{EdgeKind, Graph, NodeId, Project, ReadError};
use vocab::Hint;

type Sample<'a> = &'a [(&'a str, &'a str)];
type Disk = BTreeMap<String, String>;

/// One project for each reader, which between them use every feature.
const SAMPLES: [Sample<'static>; 8] =
    [npm::V1, npm::V3, pnpm::V5, pnpm::V6, pnpm::V9, yarn::CLASSIC, yarn::BERRY, bun::SAMPLE];

fn disk(files: Sample<'_>) -> Disk {
    files.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned())).collect()
}

/// `files` with the first `from` in the file at `path` replaced. A new file starts empty.
#[track_caller]
fn edited(files: Sample<'_>, path: &str, from: &str, to: &str) -> Disk {
    let mut disk = disk(files);
    let text = disk.entry(path.to_owned()).or_default();
    assert!(text.contains(from), "{path} lacks {from}");
    *text = text.replacen(from, to, 1);
    disk
}

#[track_caller]
fn read(disk: &Disk) -> Project {
    npm_graph::read(disk, None).unwrap_or_else(|error| panic!("{error}"))
}

/// Each node on a line, and each of its edges below it.
fn outline(graph: &Graph) -> String {
    let mut text = String::new();
    for (id, node) in &graph.nodes {
        let inside = match id {
            NodeId::Bundled { inside, .. } => format!(" inside {inside}"),
            _ => String::new(),
        };
        let _ = writeln!(text, "{id}{inside}{}", if node.patched { " patched" } else { "" });
        for edge in &node.edges {
            let kind = if edge.kind == EdgeKind::Prod {
                String::new()
            } else {
                format!("{:?} ", edge.kind)
            };
            let spec = edge.spec.as_ref().map_or("?".into(), ToString::to_string);
            let target = edge.target.as_ref().map_or("nothing".into(), ToString::to_string);
            let _ = writeln!(text, "  {kind}{} {spec} -> {target}", edge.name);
        }
    }
    text
}

#[track_caller]
fn check(disk: &Disk, expected: &str) {
    let actual = outline(&read(disk).graph);
    assert!(actual.trim() == expected.trim(), "the graph is:\n{actual}");
}

fn explain(error: &ReadError) -> String {
    format!("{error}. {}", error.hint().expect("every error has a remedy"))
}

/// Neither a fix nor a scan may take the project.
#[track_caller]
fn check_refused(disk: &Disk, expected: &str) {
    let for_scan = npm_graph::survey(disk, None).map(|survey| survey.project);
    for result in [npm_graph::read(disk, None), for_scan] {
        let message = explain(&result.expect_err("the project should be refused"));
        assert!(message.contains(expected), "the message is: {message}");
    }
}
