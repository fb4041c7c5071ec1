//! npm's lockfile version 1, which nests its entries and does not record the root.

use std::borrow::Cow;
use std::collections::BTreeMap;

use model::Version;

use super::importers::Context;
use super::npm::Tree;
use super::source::{is_foreign, tarball_version};
use crate::builder::{Builder, Details, Handle};
use crate::files::{follow, join};
use crate::spec::split_descriptor;
use crate::syntax::{Entry, Flaw, Value};
use crate::{EdgeKind, NodeId};

pub(super) fn read(
    lock: &Value<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    let mut entries = Vec::new();
    flatten(lock, "", &mut entries)?;
    let mut tree = Tree::default();
    let mut members = BTreeMap::from([(String::new(), "")]);
    let mut handles = Vec::with_capacity(entries.len());
    for (place, entry) in &entries {
        let linked = entry.value.get("version").text().and_then(|it| it.strip_prefix("file:"));
        let handle = match linked.map(|path| follow("", path)) {
            Some(folder) if context.manifest(&folder).is_some() => {
                let handle = builder.workspace(&folder, entry.line);
                members.entry(folder).or_insert(place);
                handle
            }
            _ => add_package(place, entry, &mut tree, builder)?,
        };
        tree.places.insert(Cow::Borrowed(place), handle);
        handles.push(handle);
    }

    context.compare_members(&members.keys().map(String::as_str).collect(), builder);
    for (folder, place) in &members {
        context.link_by_place(folder, None, |name| tree.resolve(place, name), builder);
    }
    // npm 5 wrote the locked version in place of each range.
    let mut specs = entries.iter().flat_map(|(_, entry)| entry.value.get("requires").pairs());
    let has_ranges = specs.any(|(_, spec)| !spec.contains(':') && spec.parse::<Version>().is_err());
    for ((place, entry), from) in entries.iter().zip(handles) {
        let is_complete = match builder.id(from) {
            NodeId::Workspace(_) => continue,
            NodeId::Registry(_) => !entry.value.get("optional").is_true(),
            NodeId::Bundled { .. } | NodeId::Foreign { .. } => false,
        };
        for (name, spec) in entry.value.get("requires").pairs() {
            let target = tree.resolve(place, name);
            if target.is_none() && is_complete {
                builder.unlocked(from, name);
            }
            builder.edge(from, (name, EdgeKind::Prod), has_ranges.then_some(spec), target);
        }
    }
    Ok(())
}

/// Lists each entry with its place, before those inside it.
fn flatten<'a>(
    package: &'a Value<'a>,
    place: &str,
    entries: &mut Vec<(String, &'a Entry<'a>)>,
) -> Result<(), Flaw> {
    const MAX_NAME_BYTES: usize = 256;
    for entry in package.section("dependencies")? {
        if entry.key.len() > MAX_NAME_BYTES {
            return Err(entry.flaw("is not a package name"));
        }
        let inner = join(place, &format!("node_modules/{}", entry.key));
        entries.push((inner.clone(), entry));
        flatten(entry.map()?, &inner, entries)?;
    }
    Ok(())
}

fn add_package<'a>(
    place: &'a str,
    entry: &Entry<'_>,
    tree: &mut Tree<'a>,
    builder: &mut Builder,
) -> Result<Handle, Flaw> {
    let package = &entry.value;
    let stated = package.get("version").text().unwrap_or_default();
    let alias = stated.strip_prefix("npm:").and_then(split_descriptor);
    let (name, version) = alias.unwrap_or((&entry.key, stated));
    // npm sometimes wrote the address of the tarball in place of the version.
    let version = tarball_version(version, name).unwrap_or(version);
    let resolved = package.get("resolved").text().filter(|it| !matches!(*it, "" | "false"));
    let id = match resolved {
        _ if version.contains([':', '/']) => builder.foreign(name, version),
        Some(source) if is_foreign(source, name, version, false) => builder.foreign(name, source),
        _ if version.is_empty() && package.get("optional").is_true() => {
            builder.foreign(name, "an entry without a version")
        }
        _ => {
            let release = builder.release(name, version, entry.line)?;
            tree.bundlers.insert(Cow::Borrowed(place));
            tree.identify(
                place,
                release,
                package.get("bundled").is_true() && resolved.is_none(),
                builder,
            )
        }
    };
    let integrity = package.get("integrity").text();
    Ok(builder.add(id, Details { line: entry.line, resolved, integrity, patched: false }))
}
