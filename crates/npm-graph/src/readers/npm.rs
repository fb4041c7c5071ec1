//! `package-lock.json` and `npm-shrinkwrap.json`, which map places in `node_modules` to packages.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::importers::Context;
use super::{npm_legacy, source};
use crate::builder::{Builder, Details, Handle};
use crate::manifest;
use crate::syntax::{Entry, Flaw, Value};
use crate::{EdgeKind, NodeId, Sealed};

pub(super) fn read(
    lock: &Value<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    // As in npm, the layout decides, whatever version the file states.
    if lock.get("packages").entries().is_empty() {
        lock.section("packages")?;
        return npm_legacy::read(lock, context, builder);
    }
    let mut entries: Vec<_> = lock.section("packages")?.iter().collect();
    // A package then comes before those inside it.
    entries.sort_by_key(|entry| &entry.key);
    let declared: Vec<_> = entries.iter().map(|it| manifest::dependencies(&it.value)).collect();
    let specs = declared.iter().flatten().map(|it| it.spec);
    let addresses = specs.filter(|spec| source::is_web(spec)).collect();
    let patterns = manifest::member_patterns(lock.get("packages").get(""));

    let mut tree = Tree::default();
    let mut members = BTreeMap::from([("", &Value::Null)]);
    let mut handles = Vec::with_capacity(entries.len());
    for entry in &entries {
        let (place, package) = (&*entry.key, entry.map()?);
        let is_member = patterns.cover(place) && !package.get("extraneous").is_true();
        let handle = if package.get("link").is_true() {
            None
        } else if place.is_empty() || is_member || context.manifest(place).is_some() {
            members.insert(place, package);
            Some(builder.workspace(place, entry.line))
        } else {
            Some(add_package(entry, &addresses, &mut tree, builder)?)
        };
        tree.places.extend(handle.map(|handle| (Cow::Borrowed(place), handle)));
        handles.push(handle);
    }
    for link in entries.iter().filter(|entry| entry.value.get("link").is_true()) {
        let folder = link.value.get("resolved").text().unwrap_or_default();
        let known = tree.places.get(folder).copied();
        let handle = known.unwrap_or_else(|| {
            let id = builder.foreign(name_at(&link.key), &format!("file:{folder}"));
            builder.add(id, Details { line: link.line, ..Details::default() })
        });
        tree.places.insert(Cow::Borrowed(&link.key), handle);
    }

    context.compare_members(&members.keys().copied().collect(), builder);
    for (folder, recorded) in members {
        context.link_by_place(folder, Some(recorded), |name| tree.resolve(folder, name), builder);
    }
    for ((entry, handle), declared) in entries.iter().zip(handles).zip(declared) {
        let Some(from) = handle else { continue };
        // npm does not install for a linked folder, nor complete a bundle, and it prunes the
        // dependencies of optional packages that are for other platforms.
        let is_complete = match builder.id(from) {
            NodeId::Workspace(_) => continue,
            NodeId::Bundled { .. } => false,
            NodeId::Registry(_) | NodeId::Foreign { .. } => {
                is_installed(&entry.key) && !entry.value.get("optional").is_true()
            }
        };
        for dependency in declared {
            let target = tree.resolve(&entry.key, dependency.name);
            match (dependency.kind, target) {
                (EdgeKind::Dev, None) => {}
                (_, None) if is_complete && !is_bundled(&entry.value, dependency.name) => {
                    builder.require(from, dependency, None);
                }
                _ => builder.allow(from, dependency, target),
            }
        }
    }
    Ok(())
}

fn add_package<'a>(
    entry: &'a Entry<'_>,
    addresses: &HashSet<&str>,
    tree: &mut Tree<'a>,
    builder: &mut Builder,
) -> Result<Handle, Flaw> {
    let (place, package) = (&*entry.key, &entry.value);
    let name = package.get("name").text().unwrap_or_else(|| name_at(place));
    let version = package.get("version").text().unwrap_or_default();
    let resolved = package.get("resolved").text().filter(|it| !matches!(*it, "" | "false"));
    let id = match resolved {
        _ if !is_installed(place) => builder.foreign(name, &format!("file:{place}")),
        Some(source) if source::is_foreign(source, name, version, addresses.contains(source)) => {
            builder.foreign(name, source)
        }
        // npm leaves such a stub for an optional package that it could not fetch.
        _ if version.is_empty()
            && (package.get("optional").is_true() || package.get("extraneous").is_true()) =>
        {
            builder.foreign(name, "an entry without a version")
        }
        _ => {
            let release = builder.release(name, version, entry.line)?;
            let in_bundle = package.get("inBundle").is_true();
            // What the project itself bundles is marked alike, yet comes from the registry.
            if !in_bundle || !package.get("bundleDependencies").is_null() {
                tree.bundlers.insert(Cow::Borrowed(place));
            }
            if package.get("hasShrinkwrap").is_true() {
                builder.sealed.insert(Sealed::Shrinkwrap(release.clone()));
                tree.shrinkwrapped.insert(place);
            }
            let is_sealed = in_bundle || tree.is_in_shrinkwrap(place);
            tree.identify(place, release, is_sealed, builder)
        }
    };
    let integrity = package.get("integrity").text();
    // Only the project's own code could tell what its `.npm-extension` makes of another release.
    let patched = ["patched", "npmExtensionApplied"].iter().any(|it| !package.get(it).is_null());
    Ok(builder.add(id, Details { line: entry.line, resolved, integrity, patched }))
}

fn is_bundled(package: &Value<'_>, name: &str) -> bool {
    let bundled = package.get("bundleDependencies");
    bundled.is_true() || bundled.items().iter().any(|item| item.text() == Some(name))
}

fn is_installed(place: &str) -> bool {
    place.starts_with("node_modules/") || place.contains("/node_modules/")
}

fn name_at(place: &str) -> &str {
    match place.rsplit_once("node_modules/") {
        Some((_, name)) => name,
        None => place.rsplit('/').next().unwrap_or(place),
    }
}

/// What is installed where.
#[derive(Default)]
pub(super) struct Tree<'a> {
    pub places: HashMap<Cow<'a, str>, Handle>,
    /// The places of packages whose tarball may hold others.
    pub bundlers: HashSet<Cow<'a, str>>,
    /// The places of packages that ship a shrinkwrap.
    shrinkwrapped: HashSet<&'a str>,
}

impl Tree<'_> {
    /// Finds `name` from `place` as Node does: in the nearest `node_modules` that has it.
    pub(super) fn resolve(&self, mut place: &str, name: &str) -> Option<Handle> {
        let mut candidate = String::with_capacity(place.len() + name.len() + 16);
        loop {
            candidate.clear();
            candidate.extend([
                place,
                if place.is_empty() { "" } else { "/" },
                "node_modules/",
                name,
            ]);
            if let Some(handle) = self.places.get(candidate.as_str()) {
                return Some(*handle);
            }
            if place.is_empty() || place == ".." || place.ends_with("/..") {
                return None;
            }
            let above = place.rsplit_once('/').map_or("", |(above, _)| above);
            place = above.strip_suffix("node_modules").map_or(above, |it| it.trim_end_matches('/'));
        }
    }

    /// A shrinkwrap fixes the copies below its package as a bundle does, so no move reaches them.
    fn is_in_shrinkwrap(&self, place: &str) -> bool {
        let mut above = place.match_indices("/node_modules/").map(|(at, _)| &place[..at]);
        above.any(|above| self.shrinkwrapped.contains(above))
    }

    /// The node of the release at `place`, whose parent is already in the tree.
    pub(super) fn identify(
        &self,
        place: &str,
        package: model::PackageId,
        in_bundle: bool,
        builder: &Builder,
    ) -> NodeId {
        let above = place.rsplit_once("/node_modules/").filter(|_| in_bundle).map(|(it, _)| it);
        let inside = above.and_then(|above| match builder.id(*self.places.get(above)?) {
            NodeId::Bundled { inside, .. } => Some(inside.clone()),
            NodeId::Registry(it) if self.bundlers.contains(above) => Some(Arc::new(it.clone())),
            _ => None,
        });
        match inside {
            Some(inside) => NodeId::Bundled { package, inside },
            None => NodeId::Registry(package),
        }
    }
}
