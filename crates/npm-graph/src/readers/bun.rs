//! `bun.lock`, which keys each package by the chain of names that it is installed under.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::importers::Context;
use super::source;
use crate::builder::{Builder, Details, Handle};
use crate::files::{follow, join};
use crate::spec::split_descriptor;
use crate::syntax::{Entry, Flaw, Value};
use crate::{EdgeKind, NodeId, manifest};

pub(super) fn read(
    lock: &Value<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    let mut entries: Vec<_> = lock.section("packages")?.iter().collect();
    // A package then comes before those inside it.
    entries.sort_by_key(|entry| &entry.key);
    let patched = lock.section("patchedDependencies")?.iter().map(|it| &*it.key).collect();
    let mut tree = Tree(HashMap::with_capacity(entries.len()));
    let mut member_places = BTreeMap::new();
    let mut handles = Vec::with_capacity(entries.len());
    for entry in &entries {
        let handle = add_package(entry, &patched, &tree, builder)?;
        if let NodeId::Workspace(folder) = builder.id(handle) {
            member_places.entry(folder.clone()).or_insert(&*entry.key);
        }
        tree.0.insert(&entry.key, handle);
        handles.push(handle);
    }

    let workspaces = lock.section("workspaces")?.iter().filter(|it| !it.key.starts_with(".."));
    let mut members: BTreeMap<_, _> =
        workspaces.map(|it| (&*it.key, (it.line, &it.value))).collect();
    members.entry("").or_insert((0, &Value::Null));
    context.compare_members(&members.keys().copied().collect(), builder);
    for (folder, (line, recorded)) in members {
        builder.workspace(folder, line);
        let place = member_places.get(folder).copied().or(recorded.get("name").text());
        let place = place.filter(|_| !folder.is_empty()).unwrap_or_default();
        context.link_by_place(folder, Some(recorded), |name| tree.resolve(place, name), builder);
    }
    for (entry, from) in entries.iter().zip(handles) {
        let is_complete = match builder.id(from) {
            NodeId::Workspace(_) => continue,
            NodeId::Registry(_) => true,
            NodeId::Bundled { .. } | NodeId::Foreign { .. } => false,
        };
        for declared in manifest::dependencies(info(entry)) {
            let target = tree.resolve(&entry.key, declared.name);
            if is_complete {
                builder.require(from, declared, target);
            } else if declared.kind != EdgeKind::Dev {
                builder.allow(from, declared, target);
            }
        }
    }
    Ok(())
}

/// The one map in an entry's tuple, whose position depends on the kind of package.
fn info<'a>(entry: &'a Entry<'a>) -> &'a Value<'a> {
    entry.value.items().iter().find(|item| matches!(item, Value::Map(_))).unwrap_or(&Value::Null)
}

fn add_package(
    entry: &Entry<'_>,
    patched: &BTreeSet<&str>,
    tree: &Tree<'_>,
    builder: &mut Builder,
) -> Result<Handle, Flaw> {
    let text_at = |at: usize| entry.value.items().get(at)?.text().filter(|it| !it.is_empty());
    let locator = text_at(0).unwrap_or_default();
    let (name, origin) = split_descriptor(locator)
        .or_else(|| locator.strip_prefix('@').map(|origin| ("", origin)))
        .ok_or_else(|| entry.flaw("does not start with `name@version`"))?;
    let version = source::tarball_version(origin, name).unwrap_or(origin);
    let id = match origin.strip_prefix("workspace:").map(|path| follow("", path)) {
        Some(folder) if !folder.starts_with("..") => NodeId::Workspace(folder.into()),
        _ if origin == "root:" => NodeId::Workspace("".into()),
        _ if source::is_place(version) || version.strip_suffix(".tgz").is_some() => {
            builder.foreign(name, origin)
        }
        _ => {
            let package = builder.release(name, version, entry.line)?;
            let above = tree.0.get(parent(&entry.key)).map(|above| builder.id(*above));
            match above {
                Some(NodeId::Bundled { inside, .. }) => {
                    NodeId::Bundled { package, inside: inside.clone() }
                }
                Some(NodeId::Registry(inside)) if info(entry).get("bundled").is_true() => {
                    NodeId::Bundled { package, inside: inside.clone().into() }
                }
                _ => NodeId::Registry(package),
            }
        }
    };
    let (resolved, integrity, patched) = (text_at(1), text_at(3), patched.contains(locator));
    Ok(builder.add(id, Details { line: entry.line, resolved, integrity, patched }))
}

/// What is installed where.
struct Tree<'a>(HashMap<&'a str, Handle>);

impl Tree<'_> {
    fn resolve(&self, place: &str, name: &str) -> Option<Handle> {
        std::iter::successors(Some(place), |place| (!place.is_empty()).then(|| parent(place)))
            .find_map(|place| self.0.get(join(place, name).as_str()).copied())
    }
}

/// `place` without its last name, which takes two parts if it has a scope.
fn parent(place: &str) -> &str {
    let above = place.rsplit_once('/').map_or("", |(above, _)| above);
    let (rest, last) = above.rsplit_once('/').unwrap_or(("", above));
    if last.starts_with('@') { rest } else { above }
}
