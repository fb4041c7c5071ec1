//! What holds for any graph that a lockfile spells, and for any damage to a file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{Disk, SAMPLES, disk, explain, read};

/// For each package, the packages that it depends on. The root depends on them all.
type Shape = Vec<BTreeSet<usize>>;

const PACKAGES: usize = 6;

fn name(n: usize) -> String {
    if n.is_multiple_of(2) { format!("p_{n}.js") } else { format!("@s/p-{n}") }
}

fn version(n: usize) -> String {
    if n.is_multiple_of(3) { format!("{n}.0.0-rc.1") } else { format!("{n}.0.0") }
}

fn requests<'a>(targets: impl IntoIterator<Item = &'a usize>) -> Value {
    targets.into_iter().map(|&n| (name(n), version(n))).collect()
}

/// Writes `shape` as each manager would.
fn spellings(shape: &Shape) -> Vec<Disk> {
    let root = json!({ "dependencies": requests(&(0..PACKAGES).collect::<Vec<_>>()) });
    let mut npm = json!({ "lockfileVersion": 3, "packages": { "": root } });
    let mut legacy = json!({ "lockfileVersion": 1 });
    let mut bun = json!({ "lockfileVersion": 1, "workspaces": { "": root } });
    let [mut classic, mut berry, mut berry_root, mut importer, mut releases, mut snapshots] =
        [const { String::new() }; 6];
    let [mut pnpm_5, mut pnpm_6] = [const { String::new() }; 2];
    for (n, targets) in shape.iter().enumerate() {
        let (id, declared) = (format!("{}@{}", name(n), version(n)), requests(targets));
        let lines = |indent: &str, between: &str| {
            let line = |&n| format!("{indent}\"{}\"{between}{}\n", name(n), version(n));
            targets.iter().map(line).collect::<Vec<_>>().concat()
        };
        let (name, version) = (name(n), version(n));
        npm["packages"][format!("node_modules/{name}")] =
            json!({ "version": version, "dependencies": declared });
        legacy["dependencies"][&name] = json!({ "version": version, "requires": declared });
        bun["packages"][&name] = json!([id, "", { "dependencies": declared }, ""]);
        let _ = write!(
            classic,
            "\"{id}\":\n  version {version}\n  dependencies:\n{}",
            lines("    ", " ")
        );
        let locator = format!("\"{name}@npm:{version}\"");
        let _ = write!(
            berry,
            "{locator}:\n  resolution: {locator}\n  dependencies:\n{}",
            lines("    ", ": ")
        );
        let _ = writeln!(berry_root, "    \"{name}\": {version}");
        let _ = writeln!(importer, "      '{name}': {{specifier: {version}, version: {version}}}");
        let _ = writeln!(releases, "  '{id}': {{}}");
        let _ = write!(snapshots, "  '{id}':\n    dependencies:\n{}", lines("      ", ": "));
        let below = format!("    dependencies:\n{}", lines("      ", ": "));
        let _ = write!(pnpm_5, "  /{name}/{version}:\n{below}");
        let _ = write!(pnpm_6, "  /{id}:\n{below}");
    }
    let older = |version, packages| {
        format!("lockfileVersion: {version}\ndependencies:\n{importer}packages:\n{packages}")
    };
    let berry_head = "__metadata:\n  version: 8\nr@workspace:.:\n  resolution: r@workspace:.";
    let pnpm_head = "lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:";
    [
        ("package-lock.json", npm.to_string()),
        ("package-lock.json", format!("{legacy:#}")),
        ("bun.lock", bun.to_string()),
        ("yarn.lock", classic),
        ("pnpm-lock.yaml", older("5.4", pnpm_5)),
        ("pnpm-lock.yaml", older("'6.0'", pnpm_6)),
        ("yarn.lock", format!("{berry_head}\n  dependencies:\n{berry_root}{berry}")),
        (
            "pnpm-lock.yaml",
            format!("{pnpm_head}\n{importer}packages:\n{releases}snapshots:\n{snapshots}"),
        ),
    ]
    .map(|(lockfile, text)| disk(&[("package.json", &root.to_string()), (lockfile, &text)]))
    .into()
}

const SPLINTERS: &[&str] = &[
    "",
    "\n",
    " ",
    "\t",
    "\r",
    ":",
    ": ",
    "- ",
    "? ",
    "#",
    "\"",
    "'",
    "\\",
    "\\u",
    "{",
    "}",
    "[",
    "]",
    ",",
    "(",
    ")",
    "@",
    "/",
    "*",
    "&",
    "|",
    "é",
    "\n---\n",
    "..",
    "npm:",
    "link:",
    "patch:",
    "workspace:",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_reader_finds_the_graph_that_was_written(
        shape in vec(btree_set(0..PACKAGES, 0..4), PACKAGES),
    ) {
        let id = |n| format!("{}@{}", name(n), version(n));
        let mut expected: BTreeMap<_, BTreeSet<_>> = (shape.iter().enumerate())
            .map(|(n, targets)| (id(n), targets.iter().copied().map(id).collect()))
            .collect();
        expected.insert(".".into(), (0..PACKAGES).map(id).collect());
        for disk in spellings(&shape) {
            let found: BTreeMap<_, BTreeSet<_>> = (read(&disk).graph.nodes.iter())
                .map(|(id, node)| {
                    let targets = node.edges.iter().filter_map(|edge| edge.target.as_ref());
                    (id.to_string(), targets.map(ToString::to_string).collect())
                })
                .collect();
            prop_assert_eq!(&found, &expected);
        }
    }

    #[test]
    fn damage_gives_a_whole_graph_or_a_plain_message(
        file: Index,
        cuts in vec((any::<Index>(), 0..8_usize, select(SPLINTERS)), 1..4),
    ) {
        for sample in SAMPLES {
            let mut disk = disk(sample);
            let text = disk.get_mut(file.get(sample).0).expect("the sample's own file");
            for (at, length, splinter) in &cuts {
                let start = text.floor_char_boundary(at.index(text.len() + 1));
                text.replace_range(start..text.floor_char_boundary(start + length), splinter);
            }
            match npm_graph::survey(&disk, None).map(|survey| survey.project.graph) {
                Err(error) => prop_assert!(!explain(&error).contains(char::is_control)),
                Ok(graph) => {
                    let edges = graph.nodes.values().flat_map(|node| &node.edges);
                    let mut targets = edges.filter_map(|edge| edge.target.as_ref());
                    prop_assert!(targets.all(|target| graph.nodes.contains_key(target)));
                }
            }
        }
    }
}
