//! `pnpm-lock.yaml`. The seed only points each edge at its release. pnpm then resolves in full,
//! which keeps every locked version that still fits, and works out peers and the other fields.

mod holds;
mod outline;
mod tidy;
mod young;

use std::collections::BTreeMap;

pub(super) use holds::Holds;
use model::{PackageId, PackageName};
use npm_graph::{EdgeKind, NodeId, Override};
pub(super) use tidy::tidy;
pub(super) use young::exempt_young;

use super::Refusal;
use super::diff::{LockDiff, successor, target};
use super::document::{self, Fields, Mapping, Value};
use super::manifests::manifest_of;
use super::published::{integrity, list_of, present, registry_in};
use super::ranges::{Raised, catalog_in, declarations};
use super::seed::Inputs;
use crate::Manifest;

const INSTALLED: [&str; 3] = ["dependencies", "devDependencies", "optionalDependencies"];

pub(super) fn seed(inputs: &Inputs<'_>, major: u32) -> Result<String, Refusal> {
    let (preamble, project) = split_documents(inputs.original);
    let mut lock = document::parse(inputs.file(), project)?;
    let mut seeder = Seeder { inputs, keys: Keys(major), by_package: BTreeMap::new() };
    seeder.packages(&mut lock);
    for folder in inputs.diff.before.workspaces.keys() {
        seeder.importer(&mut lock, folder)?;
    }
    inputs.overrides.iter().for_each(|written| written.record_in(&mut lock));
    // A setting that differs from the project's makes every pnpm resolve in full.
    lock.put("packageExtensionsChecksum", "stale");
    print(inputs.file(), preamble, &lock)
}

fn print(file: &str, preamble: &str, lock: &Mapping) -> Result<String, Refusal> {
    let text = yaml_serde::to_string(lock).map_err(|it| Refusal::malformed(file, it))?;
    Ok(format!("{preamble}{text}"))
}

/// The document that locks pnpm itself, if there is one, and the project's.
fn split_documents(text: &str) -> (&str, &str) {
    const SEPARATOR: &str = "\n---\n";
    text.split_at(text.rfind(SEPARATOR).map_or(0, |at| at + SEPARATOR.len()))
}

/// Where the workspace in `folder` is listed. Before version 9 a lone root is the top level.
fn importer_path(has_importers: bool, folder: &str) -> Vec<&str> {
    match (has_importers, folder) {
        (false, _) => Vec::new(),
        (true, "") => vec!["importers", "."],
        (true, folder) => vec!["importers", folder],
    }
}

/// How a lockfile of this major version names a release.
#[derive(Clone, Copy)]
struct Keys(u32);

impl Keys {
    /// The section whose entries hold the edges.
    fn graph_section(self) -> &'static str {
        if self.0 >= 7 { "snapshots" } else { "packages" }
    }

    fn of(self, package: &PackageId) -> String {
        match self.0 {
            ..=5 => format!("/{}/{}", package.name, package.version),
            6 => format!("/{package}"),
            _ => package.to_string(),
        }
    }

    /// `key` up to its version, and the version with its peers and patch.
    fn split(self, key: &str) -> Option<(&str, &str)> {
        let bare = key.split('(').next()?;
        let at = bare.rfind(if self.0 <= 5 { '/' } else { '@' })?;
        Some((key[..at].trim_start_matches('/'), &key[at + 1..]))
    }

    /// How a dependent that calls it `name` refers to the entry `key`.
    fn reference<'k>(self, key: &'k str, name: &PackageName) -> &'k str {
        let version = self.split(key).filter(|(real, _)| *real == name.as_str());
        version.map_or(key, |(_, version)| version)
    }

    /// The folder of the project that the entry `key` is a copy of.
    fn folder(key: &str) -> Option<&str> {
        Some(key.split('(').next()?.split_once("file:")?.1)
    }

    fn package(self, key: &str) -> Option<PackageId> {
        let (name, version) = self.split(key)?;
        format!("{name}@{}", version.split(['(', '_']).next()?).parse().ok()
    }
}

struct Seeder<'a> {
    inputs: &'a Inputs<'a>,
    keys: Keys,
    /// One key of each release that stays or arrives.
    by_package: BTreeMap<PackageId, String>,
}

impl Seeder<'_> {
    fn diff(&self) -> LockDiff<'_> {
        self.inputs.diff
    }

    /// An entry from another registry than the default states its name and version.
    fn identify(&self, key: &str, entry: &Mapping) -> Option<NodeId> {
        let stated = entry.text("name").zip(entry.text("version"));
        let stated = stated.and_then(|(name, version)| format!("{name}@{version}").parse().ok());
        let known = &self.diff().before.graph.nodes;
        let release = self.keys.package(key).or(stated).map(NodeId::Registry);
        let folder = entry.at(&["resolution", "directory"]).and_then(Value::as_str);
        let member = folder.or(Keys::folder(key)).map(|it| NodeId::Workspace(it.into()));
        member.into_iter().chain(release).find(|id| known.contains_key(id)).or_else(|| {
            let is_named = |name: &PackageName| match entry.text("name") {
                Some(stated) => stated == name.as_str(),
                None => key.starts_with(&format!("{name}@")),
            };
            let mut ids = known.keys();
            ids.find(|id| matches!(id, NodeId::Foreign { name, .. } if is_named(name))).cloned()
        })
    }

    fn packages(&mut self, lock: &mut Mapping) {
        let section = self.keys.graph_section();
        let mut entries = Vec::new();
        for (key, entry) in lock.child(section).into_iter().flat_map(Fields::children) {
            let id = self.identify(key, entry);
            if let Some(NodeId::Registry(package)) = &id {
                if self.diff().drops(package) {
                    continue;
                }
                self.by_package.entry(package.clone()).or_insert_with(|| key.to_owned());
            }
            entries.push((key.to_owned(), id, entry.clone()));
        }
        let with_tarball: Vec<_> = (lock.child("packages").into_iter().flat_map(Fields::children))
            .filter(|(_, entry)| entry.at(&["resolution", "tarball"]).is_some())
            .filter_map(|(key, _)| Some(self.keys.package(key)?.name))
            .collect();
        if let Some(packages) = lock.child_mut("packages") {
            packages.retain(|key, _| {
                let package = key.as_str().and_then(|key| self.keys.package(key));
                !package.is_some_and(|package| self.diff().drops(&package))
            });
        }
        for (package, release) in self.inputs.releases {
            let key = self.keys.of(package);
            let stub = stub(package, release, with_tarball.contains(&package.name));
            lock.put_at(&["packages", &key], stub.clone());
            self.by_package.insert(package.clone(), key.clone());
            let entry = if section == "packages" { stub } else { Mapping::new() };
            entries.push((key, Some(NodeId::Registry(package.clone())), entry));
        }
        let entries = entries.into_iter().map(|(key, id, mut entry)| {
            if let Some(id) = id {
                self.redirect(&id, &mut entry);
            }
            (key.into(), entry.into())
        });
        lock.put(section, entries.collect::<Mapping>());
    }

    /// Points the references in one package's entry at their planned releases.
    fn redirect(&self, id: &NodeId, entry: &mut Mapping) {
        let is_new = !self.diff().before.graph.nodes.contains_key(id);
        for edges in self.diff().edges_of(id).chunk_by(|a, b| a.name == b.name) {
            let name = &edges[0].name;
            let section = INSTALLED.into_iter().find(|it| entry.at(&[it, name.as_str()]).is_some());
            let is_optional = edges.iter().any(|edge| edge.kind == EdgeKind::Optional);
            let usual = if is_optional { "optionalDependencies" } else { "dependencies" };
            let Some(section) = section.or(is_new.then_some(usual)) else { continue };
            let path = [section, name.as_str()];
            match self.reference(id, name, entry.at(&path).and_then(Value::as_str)) {
                Some(reference) => entry.put_at(&path, reference),
                None if edges.iter().all(|edge| edge.target.is_none()) => entry.remove_at(&path),
                None => {}
            }
        }
    }

    /// What `from` should refer to as `name`, where it referred to `old`.
    fn reference(&self, from: &NodeId, name: &PackageName, old: Option<&str>) -> Option<String> {
        let edges = self.diff().edges_of(from).iter().filter(|edge| edge.name == *name);
        let targets: Vec<_> = edges.filter_map(target).collect();
        let held = old.and_then(|old| {
            let separator = if self.keys.0 <= 5 { '/' } else { '@' };
            self.keys.package(&format!("{name}{separator}{old}")).or_else(|| self.keys.package(old))
        });
        let heir = held.as_ref().and_then(|held| successor(&held.version, targets.iter().copied()));
        let package = heir.or(targets.iter().copied().max())?;
        if held.as_ref() == Some(package) {
            return old.map(str::to_owned);
        }
        Some(self.keys.reference(self.by_package.get(package)?, name).to_owned())
    }

    /// Brings one workspace's specifiers and references, and its catalog entries, up to date.
    fn importer(&self, lock: &mut Mapping, folder: &std::sync::Arc<str>) -> Result<(), Refusal> {
        let id = NodeId::Workspace(folder.clone());
        let base = importer_path(lock.contains_key("importers"), folder);
        for edge in self.diff().edges_of(&id).iter().filter(|it| self.diff().alters(&id, it)) {
            let (name, Some(package)) = (edge.name.as_str(), target(edge)) else { continue };
            let mut places = INSTALLED.iter().map(|section| [&base[..], &[section, name]].concat());
            let Some(place) = places.find(|place| lock.at(place).is_some()) else { continue };
            let (specifier, version) = match self.keys.0 {
                ..=5 => ([&base[..], &["specifiers", name]].concat(), place),
                _ => ([&place[..], &["specifier"]].concat(), [&place[..], &["version"]].concat()),
            };
            let old = lock.at(&version).and_then(Value::as_str);
            if let Some(reference) = self.reference(&id, &edge.name, old) {
                lock.put_at(&version, reference);
            }

            let manifest = self.inputs.manifests.read(&manifest_of(folder))?;
            let Some(&(_, declared)) = declarations(&manifest, name).first() else { continue };
            let mut overrides = self.diff().before.overrides.iter();
            let replaces = |it: &Override| {
                it.applies(&id, edge)
                    && it.reference().is_none()
                    && !self.diff().pruned.contains(it)
            };
            if overrides.any(replaces) {
                continue;
            }
            lock.put_at(&specifier, declared);
            if let Some(catalog) = catalog_in(declared) {
                let is_it = |it: &&Raised<'_>| {
                    it.edit.name == edge.name && it.catalog.as_deref() == Some(catalog)
                };
                let raised = self.inputs.raised.iter().find(is_it).map(|it| it.spec.clone());
                if let Some(spec) = raised.or_else(|| edge.spec.as_ref().map(ToString::to_string)) {
                    lock.put_at(&["catalogs", catalog, name, "specifier"], spec);
                    lock.put_at(
                        &["catalogs", catalog, name, "version"],
                        package.version.to_string(),
                    );
                }
            }
        }
        Ok(())
    }
}

/// The entry of a new release, with the fields that pnpm takes from a lockfile on trust.
fn stub(package: &PackageId, release: &Manifest, with_tarball: bool) -> Mapping {
    let mut resolution = Mapping::new();
    if let Some(integrity) = integrity(release) {
        resolution.put("integrity", integrity);
    }
    if with_tarball
        || resolution.is_empty()
        || registry_in(&release.dist.tarball, package).is_none()
    {
        resolution.put("tarball", release.dist.tarball.as_str());
    }
    present([
        ("resolution", Some(resolution.into())),
        ("libc", list_of(&release.libc)),
        ("deprecated", release.deprecated.as_deref().map(Value::from)),
        ("hasBin", (!release.bin.is_empty()).then_some(true.into())),
    ])
}
