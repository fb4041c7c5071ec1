//! The packages of `pnpm-lock.yaml`, which has one entry for each release and set of peers.

use std::collections::{BTreeMap, HashMap};

use super::importers::{self, Context};
use super::{pnpm_importers, source};
use crate::builder::{Builder, Details, Handle};
use crate::files::follow;
use crate::spec::split_descriptor;
use crate::syntax::{Entry, Flaw, Value};
use crate::{EdgeKind, NodeId, Sealed, manifest};

pub(super) fn read(
    preamble: &[Value<'_>],
    lock: &Value<'_>,
    major: u32,
    context: Context<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    let packages = read_packages(lock, major, builder)?;
    pnpm_importers::read(lock, &packages, context, builder)?;
    for (member, copy) in &packages.injected {
        link_injected(*member, copy, &packages, context, builder);
    }
    for document in preamble {
        let packages = read_packages(document, major, builder)?;
        pnpm_importers::read_tools(document, &packages, builder);
    }
    Ok(())
}

/// What the references of one document lead to.
pub(super) struct Packages<'a> {
    by_key: HashMap<&'a str, Handle>,
    /// The importers, also by the folder that each publishes.
    pub by_folder: BTreeMap<String, Handle>,
    /// Each copy of a member that pnpm installs in place of a link to it.
    injected: Vec<(Handle, &'a Value<'a>)>,
}

impl Packages<'_> {
    /// The target of `name: reference`, as written in the importer at `folder`.
    pub(super) fn resolve(
        &self,
        folder: &str,
        (name, reference): (&str, &str),
        builder: &mut Builder,
    ) -> Option<Handle> {
        if let Some(path) = reference.strip_prefix("link:") {
            let folder = follow(folder, path);
            return self.by_folder.get(&folder).copied().or_else(|| {
                let id = builder.foreign(name, &format!("link:{folder}"));
                Some(builder.add(id, Details::default()))
            });
        }
        let find = |parts: &[&str]| self.by_key.get(parts.concat().as_str()).copied();
        find(&[name, "@", reference])
            .or_else(|| find(&["/", name, "@", reference]))
            .or_else(|| find(&["/", name, "/", reference]))
            .or_else(|| find(&[reference]))
    }
}

fn read_packages<'a>(
    lock: &'a Value<'a>,
    major: u32,
    builder: &mut Builder,
) -> Result<Packages<'a>, Flaw> {
    let mut packages =
        Packages { by_key: HashMap::new(), by_folder: BTreeMap::new(), injected: Vec::new() };
    pnpm_importers::add(lock, &mut packages, builder)?;
    let mut releases = HashMap::with_capacity(lock.get("packages").entries().len());
    // Each copy with what it was resolved to, and what its release declares.
    let mut copies = Vec::new();
    for entry in lock.section("packages")? {
        let folder = entry.value.get("resolution").get("directory").text();
        let member = folder.and_then(|folder| packages.by_folder.get(&follow("", folder)));
        let handle = match member {
            Some(&member) if matches!(builder.id(member), NodeId::Workspace(_)) => member,
            _ => add_package(entry, major, builder)?,
        };
        if major <= 6 {
            copies.push((entry, handle, &entry.value));
        } else {
            releases.insert(&*entry.key, (handle, &entry.value));
        }
    }
    for snapshot in lock.section("snapshots")? {
        let (key, suffix) = split_suffix(&snapshot.key);
        let release = releases.get(key).or_else(|| releases.get(&*snapshot.key));
        let (handle, release) = match (release, split_descriptor(key)) {
            (Some(release), _) => *release,
            // `turbo prune` may drop the entry of a folder, and keep its snapshots.
            (None, Some((_, origin))) if origin.starts_with("file:") => {
                (add_package(snapshot, major, builder)?, &Value::Null)
            }
            (None, _) => return Err(snapshot.flaw("is not under `packages`")),
        };
        if suffix.starts_with("(patch_hash=") {
            builder.mark_patched(handle);
        }
        copies.push((snapshot, handle, release));
    }
    packages.by_key.extend(copies.iter().map(|(copy, handle, _)| (&*copy.key, *handle)));
    for (copy, from, release) in copies {
        match builder.id(from) {
            NodeId::Workspace(_) => packages.injected.push((from, copy.map()?)),
            _ => link(from, copy.map()?, release, &packages, builder)?,
        }
    }
    Ok(packages)
}

/// An injected copy is the member itself, and may have resolved a dependency in another way.
/// Its peers are those of whoever depends on it.
fn link_injected(
    member: Handle,
    copy: &Value<'_>,
    packages: &Packages<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) {
    let NodeId::Workspace(folder) = builder.id(member) else { return };
    let declared = context.manifest(folder).map(manifest::declarations).unwrap_or_default();
    let sections = ["dependencies", "optionalDependencies"];
    for (name, reference) in sections.into_iter().flat_map(|section| copy.get(section).pairs()) {
        let Some(target) = packages.resolve("", (name, reference), builder) else {
            builder.unlocked(member, name);
            continue;
        };
        match importers::named(&declared, name).first() {
            Some(own) if matches!(own.kind, EdgeKind::Prod | EdgeKind::Optional) => {
                let spec = context.manifests.through_catalog(name, own.spec);
                builder.edge(member, (name, own.kind), Some(spec), Some(target));
            }
            Some(_) => {}
            None => builder.edge(member, (name, EdgeKind::Prod), None, Some(target)),
        }
    }
}

/// pnpm lists the peers that it found among the dependencies, and keeps only the peers' ranges.
fn link(
    from: Handle,
    copy: &Value<'_>,
    release: &Value<'_>,
    packages: &Packages<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    let mut peers: BTreeMap<_, _> = (manifest::declarations(release).into_iter())
        .filter(|it| it.kind.is_peer())
        .map(|it| (it.name, it))
        .collect();
    for (section, kind) in
        [("dependencies", EdgeKind::Prod), ("optionalDependencies", EdgeKind::Optional)]
    {
        for entry in copy.section(section)? {
            let name = &*entry.key;
            let reference = entry.value.text().ok_or_else(|| entry.flaw("has no version"))?;
            let target = packages.resolve("", (name, reference), builder);
            if target.is_none() {
                builder.unlocked(from, name);
            }
            match peers.remove(name) {
                Some(peer) => builder.allow(from, peer, target),
                None => builder.edge(from, (name, kind), None, target),
            }
        }
    }
    for peer in peers.into_values() {
        builder.allow(from, peer, None);
    }
    Ok(())
}

fn add_package(entry: &Entry<'_>, major: u32, builder: &mut Builder) -> Result<Handle, Flaw> {
    let package = entry.map()?;
    let resolution = package.get("resolution");
    let (key, suffix) = split_suffix(&entry.key);
    let resolved = resolution.get("tarball").text();
    // pnpm states both or neither.
    let stated_name = package.get("version").text().and(package.get("name").text());
    let is_repository = !resolution.get("commit").is_null();
    let (keyed_name, origin) = match major {
        ..=6 if is_repository => None,
        ..=6 => release_in_path(key).filter(|(name, _)| stated_name.is_none_or(|it| it == *name)),
        _ => split_descriptor(key),
    }
    .unwrap_or((key, key));
    let name = stated_name.unwrap_or(keyed_name);
    let is_version = origin.chars().next().is_none_or(|first| first.is_ascii_digit())
        && !source::is_place(origin);
    let id = match is_version.then_some(origin).or_else(|| source::tarball_version(resolved?, name))
    {
        Some(version) => NodeId::Registry(builder.release(name, version, entry.line)?),
        None => builder.foreign(package.get("name").text().unwrap_or(name), origin),
    };
    let bundled = package.get("bundledDependencies");
    if let Some(release) = id.package().filter(|_| bundled.is_true() || !bundled.items().is_empty())
    {
        let names = bundled.items().iter().filter_map(|name| name.text()?.parse().ok());
        builder.sealed.insert(Sealed::Bundle(release.clone(), names.collect()));
    }
    let integrity = resolution.get("integrity").text();
    let patched = package.get("patched").is_true() || suffix.starts_with("(patch_hash=");
    Ok(builder.add(id, Details { line: entry.line, resolved, integrity, patched }))
}

/// Splits off the parentheses that hold a copy's patch and peers.
fn split_suffix(key: &str) -> (&str, &str) {
    let (mut end, mut depth) = (key.len(), 0_usize);
    for (at, byte) in key.bytes().enumerate().rev() {
        match (byte, depth) {
            (b')', _) => depth += 1,
            (_, 0) => break,
            (b'(', 1) => (end, depth) = (at, 0),
            (b'(', _) => depth -= 1,
            _ => {}
        }
    }
    key.split_at(end)
}

/// The name and version in a key from before version 9: `/name/1.0.0_peers` or `/name@1.0.0`,
/// with a host in front if the registry is not the default one.
fn release_in_path(key: &str) -> Option<(&str, &str)> {
    let (_, path) = key.split_once('/').filter(|(host, _)| !host.contains([':', '@']))?;
    let scope = if path.starts_with('@') { path.find('/')? + 1 } else { 0 };
    let (name, rest) = path.split_at(scope + path[scope..].find(['/', '@'])?);
    let version = rest[1..].split('_').next()?;
    (!version.contains('/')).then_some((name, version))
}
