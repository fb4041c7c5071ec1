//! `cargo xtask tidy`: short documented files, lean manifests and a manual that matches the tree.

mod manual;
mod markdown;
mod members;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use cargo_metadata::DependencyKind;

use crate::source::Source;
use crate::violation::Violations;
use crate::workspace::{Crate, Workspace, files_under, manifest_keys};

const MAX_LINES: usize = 500;

pub(crate) fn check(workspace: &Workspace) -> Result<Violations> {
    let mut found = Violations::under(&workspace.root);
    let files = files_under(&workspace.root, |_| false)?;
    let ending = |wanted: &'static str| {
        let files = files.iter().map(AsRef::<Path>::as_ref);
        files.filter(move |file| file.extension().is_some_and(|extension| extension == wanted))
    };
    for file in ending("rs") {
        check_rust_file(file, &mut found)?;
    }
    for krate in workspace.members() {
        check_dependencies(workspace, krate, &mut found)?;
    }
    check_shared_dependencies(workspace, &mut found)?;
    members::check(workspace, &mut found)?;
    manual::check(&workspace.root, &ending("md").collect::<Vec<_>>(), &mut found)?;
    Ok(found)
}

fn check_rust_file(file: &Path, found: &mut Violations) -> Result<()> {
    let text = fs_err::read_to_string(file)?;
    let lines = text.lines().count();
    if lines > MAX_LINES {
        let problem = format!("{lines} lines, and the ceiling is {MAX_LINES}");
        found.add(file, MAX_LINES + 1, problem, "split it into files with one job each");
    }
    let first = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    if first.strip_prefix("//!").is_none_or(|doc| doc.trim().is_empty()) {
        found.add(
            file,
            1,
            "no module doc",
            "start with a `//!` line that says what the file is for",
        );
    }
    Ok(())
}

fn check_dependencies(workspace: &Workspace, krate: &Crate, found: &mut Violations) -> Result<()> {
    let source = Source::read(krate)?;
    for dependency in &krate.package.dependencies {
        let identifier = workspace.identifier_of(dependency);
        let named = source.mentions.iter().filter(|mention| mention.path[0] == identifier);
        let mut uses = named.filter(|mention| source.crate_named(mention).is_some()).peekable();
        let (problem, remedy) = if uses.peek().is_none() {
            ("is unused", "remove it")
        } else if dependency.kind == DependencyKind::Normal
            && uses.all(|mention| mention.place.is_test)
        {
            ("is used only by tests", "move it to [dev-dependencies]")
        } else {
            continue;
        };
        let problem = format!("the dependency `{}` {problem}", dependency.name);
        found.add(krate.manifest(), krate.line_of(dependency)?, problem, remedy);
    }
    Ok(())
}

fn check_shared_dependencies(workspace: &Workspace, found: &mut Violations) -> Result<()> {
    let dependencies = workspace.members().flat_map(|krate| &krate.package.dependencies);
    let used: BTreeSet<&String> =
        dependencies.map(|it| it.rename.as_ref().unwrap_or(&it.name)).collect();
    let manifest = workspace.root.join("Cargo.toml");
    for (line, key) in manifest_keys(&fs_err::read_to_string(&manifest)?) {
        if let [table, subtable, name] = &key[..]
            && [table, subtable] == ["workspace", "dependencies"]
            && !used.contains(name)
        {
            found.add(
                &manifest,
                line,
                format!("no member uses the dependency `{name}`"),
                "remove it",
            );
        }
    }
    Ok(())
}
