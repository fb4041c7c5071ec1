//! Checks that the public API still has every fact that `golden/api.txt` pins.
//!
//! The file lists each item that the stable crates export or their signatures reach. Its facts are
//! worded so that a breaking change loses one, and an addition does not.

mod describe;
mod rustdoc;

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use self::describe::{EXHAUSTIVE, REQUIRED};
use crate::Root;
use crate::violation::{self, Violations};

const STABLE: [&str; 4] = ["sut-contract", "plugin-npm", "remediation", "workflow"];
const SNAPSHOT: &str = "golden/api.txt";
/// Starts the line that lists an item's plain traits, each of which is a fact.
const TRAITS: &str = "is ";

/// The facts about each item, by its public path.
type Facts = BTreeMap<String, BTreeSet<String>>;

#[derive(Args)]
pub(crate) struct Api {
    #[command(flatten)]
    root: Root,
    /// If nothing broke, pin what was added too
    #[arg(long)]
    update: bool,
}

impl Api {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let workspace = self.root.load()?;
        let file = workspace.root.join(SNAPSHOT);
        let is_first = self.update && !file.exists();
        let text = if is_first { String::new() } else { fs_err::read_to_string(&file)? };
        let pinned = parse(&text);
        let now = describe::reachable(&rustdoc::Crates::document(&workspace)?, &pinned);

        let mut found = Violations::under(&workspace.root);
        for (name, problem, remedy) in breaks(&pinned, &now).into_iter().filter(|_| !is_first) {
            let line = text.lines().position(|line| line == name).unwrap_or(0) + 1;
            found.add(&file, line, format!("`{name}` {problem}"), remedy);
        }
        let exit = violation::report("api", found);
        if self.update && exit == ExitCode::SUCCESS {
            fs_err::write(file, print(&now))?;
        }
        Ok(exit)
    }
}

/// Each broken item's name, with its problem and the remedy.
fn breaks<'a>(pinned: &'a Facts, now: &'a Facts) -> Vec<(&'a str, String, &'static str)> {
    let mut found = Vec::new();
    for (name, then) in pinned {
        let mut add = |problem, remedy| found.push((name.as_str(), problem, remedy));
        let Some(now) = now.get(name) else {
            add("is gone".to_owned(), "keep it, or re-export it under this path");
            continue;
        };
        for fact in then.difference(now).filter(|fact| !fact.starts_with(REQUIRED)) {
            add(format!("lost `{fact}`"), "keep it as it was, and add beside it");
        }
        for fact in now.difference(then).filter(|fact| fact.starts_with(REQUIRED)) {
            add(format!("now {fact}"), "give it a default");
        }
    }
    for (name, facts) in now.iter().filter(|(name, _)| !pinned.contains_key(*name)) {
        if facts.iter().any(|fact| fact.starts_with(EXHAUSTIVE)) {
            let remedy = "mark it `#[non_exhaustive]`, or give it a private field";
            found.push((name, "is new and exhaustive".to_owned(), remedy));
        }
    }
    found
}

fn parse(text: &str) -> Facts {
    let items = text.split_terminator("\n\n").filter_map(|item| item.split_once('\n'));
    let facts = |line: &str| match line.strip_prefix(TRAITS) {
        Some(traits) => traits.split(" + ").map(|name| format!("{TRAITS}{name}")).collect(),
        None => vec![line.to_owned()],
    };
    items
        .map(|(name, body)| (name.into(), body.lines().map(str::trim).flat_map(facts).collect()))
        .collect()
}

fn print(facts: &Facts) -> String {
    let item = |(name, facts): (&String, &BTreeSet<String>)| {
        let traits: Vec<_> = facts.iter().filter_map(|fact| fact.strip_prefix(TRAITS)).collect();
        let traits = (!traits.is_empty()).then(|| format!("{TRAITS}{}", traits.join(" + ")));
        let others = facts.iter().filter(|fact| !fact.starts_with(TRAITS));
        let lines = [name].into_iter().chain(others).chain(&traits);
        lines.map(String::as_str).collect::<Vec<_>>().join("\n  ") + "\n"
    };
    facts.iter().map(item).collect::<Vec<_>>().join("\n")
}
