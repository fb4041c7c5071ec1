//! Yarn 1's `yarn.lock`, which records no workspace and no peer.

use std::collections::BTreeMap;

use model::Version;

use super::descriptors::{self, Descriptors};
use super::importers::Context;
use super::source;
use crate::builder::{Builder, Details, Handle};
use crate::files::follow;
use crate::manifest::{self, Declared};
use crate::spec::split_descriptor;
use crate::syntax::{Entry, Flaw, Value};
use crate::{NodeId, Spec};

pub(super) fn read(
    lock: &Value<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    let mut resolver =
        Resolver { context, locked: Descriptors::default(), members: BTreeMap::new() };
    for (folder, manifest) in &context.manifests.by_folder {
        let handle = builder.workspace(folder, 0);
        let version = manifest.get("version").text().and_then(|it| it.parse().ok());
        resolver.members.extend(manifest.get("name").text().map(|name| (name, (handle, version))));
    }
    let mut handles = Vec::with_capacity(lock.entries().len());
    for entry in lock.entries() {
        let handle = add_package(entry, builder)?;
        resolver.locked.insert(&entry.key, handle);
        handles.push(handle);
    }
    for (folder, manifest) in &context.manifests.by_folder {
        let from = builder.workspace(folder, 0);
        for declared in manifest::dependencies(manifest) {
            // Yarn joins name and spec before it reads them, so `"old@npm:new": "1"` is an alias.
            let request = format!("{}@{}", declared.name, declared.spec);
            let (name, spec) = split_descriptor(&request).unwrap_or((declared.name, declared.spec));
            let declared = Declared { name, spec, ..declared };
            let target = resolver.find_for(folder, declared, builder);
            // Yarn locks a workspace's optional dependencies for every platform.
            if target.is_none() && !declared.kind.is_peer() {
                builder.unlocked(from, declared.name);
            }
            builder.allow(from, declared, target);
        }
    }
    for (entry, from) in lock.entries().iter().zip(handles) {
        for declared in manifest::dependencies(&entry.value) {
            let target = resolver.find_for("", declared, builder);
            builder.require(from, declared, target);
        }
    }
    Ok(())
}

fn add_package(entry: &Entry<'_>, builder: &mut Builder) -> Result<Handle, Flaw> {
    let package = entry.map()?;
    let requests = || descriptors::in_key(&entry.key);
    let version = package.get("version").text().unwrap_or_default();
    let resolved = package.get("resolved").text();
    let name = requests().find_map(|(_, spec)| alias_target(spec));
    let name = name.or_else(|| requests().next().map(|(name, _)| name)).unwrap_or_default();
    let place = requests().map(|(_, spec)| spec).find(|spec| source::is_place(spec));
    let id = match resolved.or(place) {
        Some(from) if source::is_foreign(from, name, version, place.is_some()) => {
            builder.foreign(name, from)
        }
        _ => NodeId::Registry(builder.release(name, version, entry.line)?),
    };
    let integrity = package.get("integrity").text();
    Ok(builder.add(id, Details { line: entry.line, resolved, integrity, patched: false }))
}

/// The package that `npm:name@range` or `npm:name` stands for.
fn alias_target(spec: &str) -> Option<&str> {
    let target = spec.strip_prefix("npm:")?;
    match split_descriptor(target) {
        Some((name, _)) => Some(name),
        None => Spec::parse(target).range().is_none().then_some(target),
    }
}

struct Resolver<'a> {
    context: Context<'a>,
    locked: Descriptors<'a>,
    members: BTreeMap<&'a str, (Handle, Option<Version>)>,
}

impl Resolver<'_> {
    fn find_for(
        &self,
        folder: &str,
        declared: Declared<'_>,
        builder: &mut Builder,
    ) -> Option<Handle> {
        let Declared { name, kind, spec } = declared;
        if kind.is_peer() {
            return None;
        }
        let overridden = || {
            let mut overrides = self.context.overrides.of(name);
            overrides.find_map(|it| self.find("", name, &it.spec.to_string()))
        };
        self.find(folder, name, spec).or_else(overridden).or_else(|| {
            let link = builder.foreign(name, spec);
            spec.starts_with("link:").then(|| builder.add(link, Details::default()))
        })
    }

    fn find(&self, folder: &str, name: &str, spec: &str) -> Option<Handle> {
        self.locked.get(name, spec).or_else(|| self.member(name, spec)).or_else(|| {
            let (protocol, path) = spec.split_once(':').unwrap_or(("file", spec));
            let is_local = matches!(protocol, "file" | "link") && source::is_place(spec);
            let rebased = is_local.then(|| format!("{protocol}:{}", follow(folder, path)))?;
            self.locked.get(name, &rebased).or_else(|| self.locked.any_placed(name))
        })
    }

    /// The workspace that answers a request, which then has no entry.
    fn member(&self, name: &str, spec: &str) -> Option<Handle> {
        let (handle, version) = self.members.get(name)?;
        let fits = match (Spec::parse(spec).range(), version) {
            (Some(range), Some(version)) => range.admits(version) || version.is_prerelease(),
            _ => true,
        };
        fits.then_some(*handle)
    }
}
