//! `package-lock.json` and `npm-shrinkwrap.json`. npm checks the tree, and works out each flag.

mod entry;
mod extensions;
mod tidy;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use extensions::keep_extended;
use npm_graph::{Format, NodeId};
pub(super) use tidy::tidy;

use self::entry::{Layout, identify};
use super::Refusal;
use super::diff::LockDiff;
use super::document::{self, Fields, Mapping};
use super::manifests::MANIFEST;
use super::seed::Inputs;
use super::tree::{Entry, Occupant, Tree};

pub(super) fn seed(inputs: &Inputs<'_>) -> Result<String, Refusal> {
    let mut lock = document::parse(inputs.file(), inputs.original)?;
    let mut old = BTreeMap::new();
    let layout = if inputs.diff.before.format == Format::Npm(1) || lock.child("packages").is_none()
    {
        flatten(&lock, "", &mut old);
        Layout::Nested
    } else {
        let packages = lock.child("packages").into_iter().flat_map(Fields::children);
        old.extend(packages.map(|(key, entry)| (key.to_owned(), entry.clone())));
        Layout::Flat
    };

    let manifest = inputs.manifests.read(MANIFEST)?;
    let mut entries = BTreeMap::new();
    let mut copies = BTreeMap::new();
    let tree = tree_of(&old, inputs.diff, |package, key| _ = copies.insert(package, &old[key]));
    for (key, planned) in tree.arrange(inputs.diff) {
        let entry = match planned {
            Entry::Kept => old.get(&key).cloned(),
            Entry::New(name, package) => {
                let entry = if let Some(release) = inputs.releases.get(&package) {
                    // A nested package that seems wrong makes npm open the tarball, and list what
                    // it bundles or shrinkwraps.
                    let shrinkwrapped = release
                        .dependencies
                        .keys()
                        .filter(|_| release.has_shrinkwrap && layout == Layout::Flat);
                    for name in release.bundled.iter().chain(shrinkwrapped) {
                        entries.insert(key_of(&key, name), layout.unread_bundle());
                    }
                    let entry = layout.entry(&package, release, &inputs.diff.before.graph);
                    Some(extensions::extend(entry, &package, inputs.diff, &manifest))
                } else {
                    copies.get(&package).map(|copy| (*copy).clone())
                };
                entry.map(|entry| layout.named(entry, &name, &package))
            }
        };
        entries.extend(entry.map(|entry| (key, entry)));
    }

    match layout {
        Layout::Nested => lock.put("dependencies", nest(entries)),
        Layout::Flat => {
            for raised in inputs.raised {
                if let Some(member) = entries.get_mut(&*raised.edit.workspace) {
                    member.put_at(&[raised.section, raised.edit.name.as_str()], &*raised.spec);
                }
            }
            let packages = entries.into_iter().map(|(key, entry)| (key.into(), entry.into()));
            lock.put("packages", packages.collect::<Mapping>());
        }
    }
    document::print_json(inputs.file(), &lock, inputs.original)
}

fn key_of(parent: &str, name: &str) -> String {
    let separator = if parent.is_empty() { "" } else { "/" };
    format!("{parent}{separator}node_modules/{name}")
}

/// The parent's key and the name in a key, unless it is a folder of the project.
fn split_key(key: &str) -> Option<(&str, &str)> {
    key.rsplit_once("/node_modules/").or_else(|| Some(("", key.strip_prefix("node_modules/")?)))
}

/// The locked folders. `on_release` is told where each registry release is.
fn tree_of(
    entries: &BTreeMap<String, Mapping>,
    diff: LockDiff<'_>,
    mut on_release: impl FnMut(model::PackageId, &str),
) -> Tree {
    let locked = &diff.before.graph.nodes;
    let folder = |path: &str| {
        let mut ids = locked.keys().filter(|id| match id {
            NodeId::Workspace(folder) => &**folder == path,
            NodeId::Foreign { source, .. } => source.rsplit(':').next() == Some(path),
            _ => false,
        });
        ids.next().cloned()
    };
    let sealed = locked.keys().filter(|id| matches!(id, NodeId::Bundled { .. }));
    let sealed: BTreeSet<_> = sealed.filter_map(NodeId::package).collect();
    let mut tree = Tree::new(key_of);
    for (key, entry) in entries.iter().filter(|(key, _)| !key.is_empty()) {
        let Some((parent, name)) = split_key(key) else {
            let mut above = key.rmatch_indices('/').map(|(at, _)| &key[..at]);
            let outermost = if key.starts_with("../") { ".." } else { "" };
            let parent = above.find(|above| tree.contains(above)).unwrap_or(outermost);
            tree.add(key, parent, None, Occupant::Project(folder(key)));
            continue;
        };
        let package = identify(name, entry);
        let is_bundled = entry.is_set("inBundle") || entry.is_set("bundled");
        let is_git = entry.text("resolved").is_some_and(|from| from.starts_with("git"));
        let member = entry.text("version").and_then(|it| folder(it.strip_prefix("file:")?));
        let occupant = match package {
            _ if entry.is_set("link") || member.is_some() => Occupant::Project(member),
            _ if is_bundled && !parent.is_empty() && entry.text("resolved").is_none() => {
                Occupant::Bundled(package)
            }
            Some(package) if !is_git && locked.contains_key(&NodeId::Registry(package.clone())) => {
                on_release(package.clone(), key);
                Occupant::Registry(package)
            }
            Some(package) if !is_git && sealed.contains(&package) => {
                Occupant::Bundled(Some(package))
            }
            _ if is_bundled => Occupant::Bundled(package),
            _ => Occupant::Foreign,
        };
        tree.add(key, parent, Some(name), occupant);
    }
    tree
}

/// Gives the nested entries of lockfile 1 the keys of later versions.
fn flatten(holder: &Mapping, parent: &str, entries: &mut BTreeMap<String, Mapping>) {
    for (name, entry) in holder.child("dependencies").into_iter().flat_map(Fields::children) {
        let key = key_of(parent, name);
        flatten(entry, &key, entries);
        let mut entry = entry.clone();
        entry.shift_remove("dependencies");
        entries.insert(key, entry);
    }
}

fn nest(entries: BTreeMap<String, Mapping>) -> Mapping {
    let mut root = Mapping::new();
    for (key, entry) in entries {
        let names = key.strip_prefix("node_modules/").unwrap_or(&key).split("/node_modules/");
        let path: Vec<_> = names.flat_map(|name| ["dependencies", name]).skip(1).collect();
        root.put_at(&path, entry);
    }
    root
}
