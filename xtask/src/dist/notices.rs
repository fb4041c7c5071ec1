//! The licences of the libraries that are linked into the binary.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use cargo_metadata::{DependencyKind, Metadata, Package};

use super::NAME;

const PREFIXES: [&str; 4] = ["LICENSE", "LICENCE", "COPYING", "NOTICE"];

/// Every library with its licence, then each distinct licence text with the libraries that ship it.
pub(super) fn gather(metadata: &Metadata) -> Result<String> {
    let mut lines = vec![format!("{NAME} is built from these libraries.\n")];
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for library in libraries(metadata)? {
        let name = format!("{} {}", library.name, library.version);
        lines.push(format!("{name}: {}", library.license.as_deref().unwrap_or("see below")));
        for entry in fs_err::read_dir(library.manifest_path.with_file_name(""))? {
            let entry = entry?;
            let file = entry.file_name().to_string_lossy().to_uppercase();
            if PREFIXES.iter().any(|prefix| file.starts_with(prefix)) && entry.path().is_file() {
                let text = String::from_utf8_lossy(&fs_err::read(entry.path())?).trim().to_owned();
                texts.entry(text).or_default().insert(name.clone());
            }
        }
    }
    for (text, names) in texts {
        lines.push(format!("\n======== {}\n\n{text}", Vec::from_iter(names).join(", ")));
    }
    Ok(lines.join("\n") + "\n")
}

/// The packages from outside the workspace that the binary's normal dependencies reach.
fn libraries(metadata: &Metadata) -> Result<Vec<&Package>> {
    let binary = metadata.workspace_packages().into_iter().find(|it| it.name.as_str() == NAME);
    let resolve = metadata.resolve.as_ref().context("cargo resolved no dependencies")?;
    let mut pending = vec![&binary.context("this is not lockmend's workspace")?.id];
    let mut reached = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            let linked = (resolve[id].deps.iter())
                .filter(|edge| edge.dep_kinds.iter().any(|it| it.kind == DependencyKind::Normal));
            pending.extend(linked.map(|edge| &edge.pkg));
        }
    }
    Ok(reached.into_iter().map(|id| &metadata[id]).filter(|it| it.source.is_some()).collect())
}
