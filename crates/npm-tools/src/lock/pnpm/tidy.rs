//! Undoes what pnpm changed for reasons of its own: its version's habits, and the registry's news.

use std::collections::BTreeMap;

use model::PackageId;
use npm_graph::{EdgeKind, NodeId};

use super::outline::Block;
use super::{Holds, Keys, importer_path, split_documents};
use crate::lock::diff::{LockDiff, is_peer, target};
use crate::lock::seed::Inputs;

/// The fields that describe a release and not its place in the graph.
const DESCRIPTIVE: [&str; 12] = [
    "resolution",
    "id",
    "name",
    "version",
    "engines",
    "cpu",
    "os",
    "libc",
    "deprecated",
    "hasBin",
    "prepare",
    "requiresBuild",
];
/// The fields that say what a package is installed for.
const FLAGS: [&str; 2] = ["dev", "optional"];
const EDGES: [&str; 2] = ["dependencies", "optionalDependencies"];

pub(in crate::lock) fn tidy(
    inputs: &Inputs<'_>,
    written: &str,
    major: u32,
    holds: &Holds,
) -> String {
    let (preamble, original) = split_documents(inputs.original);
    let (original, mut lock) = (&Block::parse(original), Block::parse(split_documents(written).1));
    let tidier = Tidier { diff: inputs.diff, keys: Keys(major), original };
    holds.release(inputs.diff, &mut lock, original);
    // Every minor version of a format reads the others. Another major is for the gate to refuse.
    if lock.at(&["lockfileVersion"]).is_some_and(|it| it.value().starts_with(&format!("{major}.")))
    {
        lock.restore(original, &["lockfileVersion"]);
    }
    // Early releases of a format did not record these.
    let has_raised_catalog = inputs.raised.iter().any(|raised| raised.catalog.is_some());
    for section in ["settings"].into_iter().chain((!has_raised_catalog).then_some("catalogs")) {
        if original.at(&[section]).is_none() {
            lock.restore(original, &[section]);
        }
    }
    tidier.keep_unserved(&mut lock);
    tidier.keep_descriptions(&mut lock);
    tidier.keep_flags(&mut lock);
    lock.space_like(original, 2);
    format!("{preamble}{lock}")
}

struct Tidier<'a> {
    diff: LockDiff<'a>,
    keys: Keys,
    original: &'a Block,
}

impl<'a> Tidier<'a> {
    fn keep_descriptions(&self, lock: &mut Block) {
        let old = self.original.under(&["packages"]).iter();
        let old: BTreeMap<_, _> =
            old.filter_map(|it| Some((self.keys.package(it.key())?, it))).collect();
        let is_descriptive = |field: &&Block| DESCRIPTIVE.contains(&field.key());
        for entry in lock.child_mut("packages").into_iter().flat_map(|it| &mut it.children) {
            let Some(old) = self.keys.package(entry.key()).and_then(|it| old.get(&it)) else {
                continue;
            };
            let placed = entry.children.iter().filter(|field| !is_descriptive(field));
            entry.children =
                old.children.iter().filter(is_descriptive).chain(placed).cloned().collect();
        }
    }

    /// Keeps the flags of the releases whose role no move can have changed.
    fn keep_flags(&self, lock: &mut Block) {
        let (section, disturbed) = (self.keys.graph_section(), self.diff.disturbed());
        let old = by_key(self.original.under(&[section]));
        for entry in lock.child_mut(section).into_iter().flat_map(|it| &mut it.children) {
            let is_still =
                self.keys.package(entry.key()).is_some_and(|it| !disturbed.contains(&it));
            let Some(old) = old.get(entry.key()).filter(|_| is_still) else { continue };
            for flag in FLAGS {
                entry.restore(old, &[flag]);
            }
            if entry.children.is_empty() {
                entry.clone_from(old);
            }
        }
    }

    /// Puts back the optional packages that pnpm dropped because the registry lacks them, as
    /// mirrors lack those of other platforms.
    fn keep_unserved(&self, lock: &mut Block) {
        let section = self.keys.graph_section();
        let optional: BTreeMap<_, _> = (self.original.under(&[section]).iter())
            .filter(|entry| entry.at(&["optional"]).is_some())
            .filter_map(|entry| Some((self.keys.package(entry.key())?, entry.key())))
            .collect();
        let mut pending = Vec::new();
        for entry in lock.child_mut(section).into_iter().flat_map(|it| &mut it.children) {
            pending.extend(self.relink(entry, &optional));
        }
        for folder in self.diff.before.workspaces.keys() {
            let id = NodeId::Workspace(folder.clone());
            let importer = importer_path(self.original.at(&["importers"]).is_some(), folder);
            for edge in self.diff.edges_of(&id).iter().filter(|it| !self.diff.alters(&id, it)) {
                let Some(key) = target(edge).and_then(|it| optional.get(it)) else { continue };
                let path = |section| [&importer[..], &[section, edge.name.as_str()]].concat();
                if lock.at(&path("optionalDependencies")).is_none() {
                    lock.restore(self.original, &path("optionalDependencies"));
                    lock.restore(self.original, &path("specifiers"));
                    pending.push(*key);
                }
            }
        }
        self.restore_entries(lock, pending);
    }

    /// Gives `entry` its planned edges to `optional` releases back, and returns the keys of those.
    fn relink(&self, entry: &mut Block, optional: &BTreeMap<PackageId, &'a str>) -> Vec<&'a str> {
        let member = Keys::folder(entry.key()).map(|folder| NodeId::Workspace(folder.into()));
        let Some(id) = member.or_else(|| self.keys.package(entry.key()).map(NodeId::Registry))
        else {
            return Vec::new();
        };
        let mut keys = Vec::new();
        for edge in
            self.diff.edges_of(&id).iter().filter(|it| !is_peer(it) && it.kind != EdgeKind::Dev)
        {
            let name = edge.name.as_str();
            let is_lost = EDGES.iter().all(|section| entry.at(&[section, name]).is_none());
            let key = target(edge).and_then(|it| optional.get(it));
            let Some(key) = key.filter(|_| is_lost) else { continue };
            let section = EDGES[usize::from(edge.kind == EdgeKind::Optional)];
            if entry.at(&[section]).is_none() {
                let later = [
                    "optionalDependencies",
                    "transitivePeerDependencies",
                    "dev",
                    "optional",
                    "patched",
                ];
                entry.insert(Block::line(2, section, ""), |other| later.contains(&other));
            }
            if let Some(edges) = entry.child_mut(section) {
                edges.insert(Block::line(3, name, self.keys.reference(key, &edge.name)), |it| {
                    it > name
                });
            }
            keys.push(*key);
        }
        keys
    }

    /// Copies these entries of the original, and all that they lead to, where `lock` lacks them.
    fn restore_entries(&self, lock: &mut Block, mut pending: Vec<&'a str>) {
        let section = self.keys.graph_section();
        let old = by_key(self.original.under(&[section]));
        while let Some(key) = pending.pop() {
            if lock.at(&[section, key]).is_some() {
                continue;
            }
            lock.restore(self.original, &[section, key]);
            if section != "packages" {
                lock.restore(self.original, &["packages", key.split('(').next().unwrap_or(key)]);
            }
            for edge in EDGES.iter().flat_map(|section| old[key].under(&[section])) {
                let (name, to) = (edge.key(), edge.value());
                let spellings = [
                    format!("{name}@{to}"),
                    format!("/{name}@{to}"),
                    format!("/{name}/{to}"),
                    to.into(),
                ];
                pending.extend(spellings.iter().find_map(|key| Some(old.get(key.as_str())?.key())));
            }
        }
    }
}

fn by_key(entries: &[Block]) -> BTreeMap<&str, &Block> {
    entries.iter().map(|entry| (entry.key(), entry)).collect()
}
