//! The `yarn.lock` of Yarn 2 and later, which is the same for every linker.

use std::collections::{BTreeMap, BTreeSet};

use super::descriptors::{Descriptors, bare};
use super::importers::{self, Context};
use super::source;
use crate::builder::{Builder, Details, Handle};
use crate::files::follow;
use crate::manifest::{self, Declared};
use crate::spec::split_descriptor;
use crate::syntax::{Entry, Flaw, Value};
use crate::{NodeId, Override};

pub(super) fn read(
    lock: &Value<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    let mut resolver = Resolver { context, locked: Descriptors::default() };
    let mut members = BTreeMap::new();
    let mut packages = Vec::with_capacity(lock.entries().len());
    for entry in lock.entries().iter().filter(|entry| entry.key != "__metadata") {
        let handle = add_package(entry, builder)?;
        resolver.locked.insert(&entry.key, handle);
        match builder.id(handle) {
            NodeId::Workspace(folder) => drop(members.insert(folder.clone(), &entry.value)),
            _ => packages.push((handle, manifest::dependencies(&entry.value))),
        }
    }
    context.compare_members(&members.keys().map(|it| &**it).collect(), builder);
    members.entry("".into()).or_insert(&Value::Null);
    for (folder, recorded) in &members {
        let current = context.manifest(folder).unwrap_or(recorded);
        let dependencies = compare(folder, recorded, current, context, builder);
        packages.push((builder.workspace(folder, 0), dependencies));
    }

    let mut provided = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (from, dependencies) in &packages {
        for declared in dependencies.iter().filter(|it| !it.kind.is_peer()) {
            let spec = context.manifests.through_catalog(declared.name, declared.spec);
            let declared = Declared { spec, ..*declared };
            let target = resolver.find(builder.id(*from), declared);
            builder.require(*from, declared, target);
            provided.entry(*from).or_default().extend(target.map(|it| (declared.name, it)));
        }
    }
    link_peers(&packages, &provided, builder);
    Ok(())
}

/// The lockfile leaves peers open: each is what the package's dependents have under that name.
fn link_peers(
    packages: &[(Handle, Vec<Declared<'_>>)],
    provided: &BTreeMap<Handle, BTreeMap<&str, Handle>>,
    builder: &mut Builder,
) {
    let mut providers = BTreeMap::<_, Vec<_>>::new();
    for siblings in provided.values() {
        for child in siblings.values() {
            providers.entry(*child).or_default().push(siblings);
        }
    }
    for (from, dependencies) in packages {
        for peer in dependencies.iter().filter(|it| it.kind.is_peer()) {
            let above = providers.get(from).into_iter().flatten();
            let targets: BTreeSet<_> = above.filter_map(|it| it.get(peer.name)).collect();
            if targets.is_empty() {
                builder.allow(*from, *peer, None);
            }
            for target in targets {
                builder.allow(*from, *peer, Some(*target));
            }
        }
    }
}

/// Berry records each workspace's requests, and an immutable install refuses any difference.
///
/// Returns the dependencies of `current`, each with the request that was locked for it.
fn compare<'a>(
    folder: &str,
    recorded: &Value<'_>,
    current: &'a Value<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) -> Vec<Declared<'a>> {
    let (mut before, now) = (manifest::declarations(recorded), manifest::declarations(current));
    before.retain(|it| !it.kind.is_peer());
    let mut dependencies = Vec::new();
    for same_name in now.chunk_by(|a, b| a.name == b.name) {
        let mut declared = same_name[0];
        let plain = |spec| bare(context.manifests.through_catalog(declared.name, spec));
        match importers::named(&before, declared.name) {
            _ if declared.kind.is_peer() => {}
            [] => {
                let from = builder.workspace(folder, 0);
                builder.unlocked(from, declared.name);
            }
            [old, ..] => match same_name.iter().find(|it| plain(it.spec) == plain(old.spec)) {
                Some(locked) => declared.spec = locked.spec,
                None if context.is_overridden(declared.name) => {}
                None => builder.drift(importers::changed(folder, declared, bare(old.spec))),
            },
        }
        dependencies.push(declared);
    }
    importers::note_undeclared(folder, &before, &now, builder);
    dependencies
}

fn add_package(entry: &Entry<'_>, builder: &mut Builder) -> Result<Handle, Flaw> {
    let package = entry.map()?;
    let resolution = package.get("resolution").text().and_then(split_descriptor);
    let (name, reference) = resolution.ok_or_else(|| entry.flaw("has no resolution"))?;
    let (reference, patched) = beneath_patches(reference);
    let (origin, bindings) = reference.split_once("::").unwrap_or((&reference, ""));
    let version = origin.strip_prefix("npm:").or_else(|| source::tarball_version(origin, name));
    let id = match (version, origin.strip_prefix("workspace:").map(|path| follow("", path))) {
        (Some(version), _) => NodeId::Registry(builder.release(name, version, entry.line)?),
        (None, Some(folder)) if !folder.starts_with("..") => NodeId::Workspace(folder.into()),
        (None, _) => builder.foreign(name, origin),
    };
    // A patch's checksum is that of the patched files, not of the release.
    let is_release = resolution.is_some_and(|(_, it)| !it.starts_with("patch:"));
    let integrity = package.get("checksum").text().filter(|_| is_release);
    // Berry records an address only where it is not the usual one at the configured registry.
    let address =
        bindings.split('&').find_map(|it| it.strip_prefix("__archiveUrl=")).map(unescaped);
    Ok(builder
        .add(id, Details { line: entry.line, resolved: address.as_deref(), integrity, patched }))
}

/// `text` with each `%XX` replaced by its byte.
fn unescaped(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// What a `patch:` reference applies to, and whether any of its patches is the project's own.
/// Yarn's built-in ones follow the package to whatever version it moves to.
fn beneath_patches(reference: &str) -> (String, bool) {
    const MAX_LAYERS: usize = 8;
    let (mut reference, mut patched) = (reference.to_owned(), false);
    for _ in 0..MAX_LAYERS {
        let Some(patch) = reference.strip_prefix("patch:") else { break };
        let (base, files) = patch.split_once('#').unwrap_or((patch, ""));
        patched |= bare(files).split('&').any(|file| !file.contains("builtin<"));
        let base = split_descriptor(base).map_or(base, |(_, reference)| reference);
        // Yarn escapes these three alone.
        reference = base.replace("%3A", ":").replace("%23", "#").replace("%25", "%");
    }
    (reference, patched)
}

struct Resolver<'a> {
    context: Context<'a>,
    locked: Descriptors<'a>,
}

impl Resolver<'_> {
    /// An entry lists what it declares, while the keys hold what `resolutions` made of that.
    fn find(
        &self,
        dependent: &NodeId,
        Declared { name, spec, .. }: Declared<'_>,
    ) -> Option<Handle> {
        let get = |spec: &str| {
            let respelled = || self.locked.any_placed(name).filter(|_| source::is_place(spec));
            self.locked.get(name, spec).or_else(respelled)
        };
        let resolutions = || self.context.overrides.of(name);
        let covers = |it: &&Override| {
            it.only.as_ref().is_none_or(|only| only.as_str() == bare(spec))
                && it.is_under_parent(dependent)
        };
        let resolved = |it: &Override| get(&it.spec.to_string());
        (resolutions().filter(covers).find_map(resolved))
            .or_else(|| get(spec))
            .or_else(|| resolutions().find_map(resolved))
            .or_else(|| self.locked.any(name).filter(|_| self.context.manifests.are_absent()))
    }
}
