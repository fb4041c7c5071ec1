//! The importers of `pnpm-lock.yaml`, which are the project's own packages.

use std::collections::{BTreeMap, BTreeSet};

use super::importers::{self, Context};
use super::pnpm::Packages;
use super::source::is_same_request;
use crate::builder::{Builder, Details, Handle};
use crate::files::follow;
use crate::manifest::{self, Declared};
use crate::named_ranges::NamedRanges;
use crate::overrides::ByName;
use crate::syntax::{Flaw, Value};
use crate::{EdgeKind, overrides};

/// A direct dependency as the lockfile has it.
struct Recorded<'a> {
    declared: Declared<'a>,
    reference: &'a str,
}

/// Each importer's folder, line and entry. Before version 9 a lone root is the file's top level.
fn importers<'a>(lock: &'a Value<'a>) -> Result<Vec<(String, u32, &'a Value<'a>)>, Flaw> {
    let mut all = Vec::new();
    for entry in lock.section("importers")? {
        all.push((follow("", &entry.key), entry.line, entry.map()?));
    }
    if !all.iter().any(|(folder, ..)| folder.is_empty()) {
        all.push((String::new(), 0, lock));
    }
    Ok(all)
}

/// Adds a node for each importer, so that links can lead to it.
pub(super) fn add(
    lock: &Value<'_>,
    packages: &mut Packages<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    for (folder, line, importer) in importers(lock)? {
        let handle = if folder.starts_with("..") {
            let name = folder.rsplit('/').next().unwrap_or_default();
            let id = builder.foreign(name, &format!("link:{folder}"));
            builder.add(id, Details { line, ..Details::default() })
        } else {
            builder.workspace(&folder, line)
        };
        if let Some(published) = importer.get("publishDirectory").text() {
            packages.by_folder.entry(follow(&folder, published)).or_insert(handle);
        }
        packages.by_folder.insert(folder, handle);
    }
    Ok(())
}

pub(super) fn read(
    lock: &Value<'_>,
    packages: &Packages<'_>,
    context: Context<'_>,
    builder: &mut Builder,
) -> Result<(), Flaw> {
    let importers = importers(lock)?;
    let mut members: BTreeSet<_> = importers.iter().map(|(folder, ..)| folder.as_str()).collect();
    members.retain(|folder| !folder.starts_with(".."));
    // pnpm does not ask for an importer that would be empty.
    for (folder, manifest) in &context.manifests.by_folder {
        if manifest::dependencies(manifest).iter().all(|it| it.kind.is_peer()) {
            members.insert(folder);
            builder.workspace(folder, 0);
        }
    }
    context.compare_members(&members, builder);
    let overrides = overrides::in_pnpm_lockfile(lock.get("overrides"));
    let (overrides, catalogs) = (ByName::new(&overrides), NamedRanges::read(&[lock]));
    let linker = Linker { lock, packages, context, overrides, catalogs };
    for (folder, _, importer) in &importers {
        linker.link(packages.by_folder[folder], folder, recorded(importer)?, builder);
    }
    Ok(())
}

/// Hangs pnpm itself and its plugins from the root, under specs that no move may change.
pub(super) fn read_tools(lock: &Value<'_>, packages: &Packages<'_>, builder: &mut Builder) {
    let root = builder.workspace("", 0);
    for section in lock.get("importers").get(".").entries() {
        for tool in section.value.entries() {
            let Some(version) = tool.value.get("version").text() else { continue };
            let target = packages.resolve("", (&tool.key, version), builder);
            let spec = format!("{}:{version}", section.key);
            builder.require(
                root,
                Declared { name: &tool.key, kind: EdgeKind::Dev, spec: &spec },
                target,
            );
        }
    }
}

fn recorded<'a>(importer: &'a Value<'_>) -> Result<BTreeMap<&'a str, Recorded<'a>>, Flaw> {
    let specifiers: BTreeMap<_, _> = importer.get("specifiers").pairs().collect();
    let mut all = BTreeMap::new();
    for (section, kind) in [
        ("devDependencies", EdgeKind::Dev),
        ("dependencies", EdgeKind::Prod),
        ("optionalDependencies", EdgeKind::Optional),
    ] {
        for entry in importer.section(section)? {
            let (name, value) = (&*entry.key, &entry.value);
            let reference = value.text().or_else(|| value.get("version").text());
            let reference = reference.ok_or_else(|| entry.flaw("has no version"))?;
            let spec = value.get("specifier").text().or_else(|| specifiers.get(name).copied());
            let declared = Declared { name, kind, spec: spec.unwrap_or_default() };
            all.insert(name, Recorded { declared, reference });
        }
    }
    Ok(all)
}

struct Linker<'a> {
    lock: &'a Value<'a>,
    packages: &'a Packages<'a>,
    context: Context<'a>,
    /// Those that were in force, and that replaced or removed the specifiers that they cover.
    overrides: ByName<'a>,
    /// As they were when the lockfile was written.
    catalogs: NamedRanges,
}

impl Linker<'_> {
    fn link(
        &self,
        from: Handle,
        folder: &str,
        mut recorded: BTreeMap<&str, Recorded<'_>>,
        builder: &mut Builder,
    ) {
        let manifest = self.context.manifest(folder);
        let now = manifest.map(manifest::declarations).unwrap_or_default();
        for same_name in now.chunk_by(|a, b| a.name == b.name) {
            let Declared { name, kind, spec } = same_name[0];
            let spec = self.context.manifests.through_catalog(name, spec);
            let declared = Declared { name, kind, spec };
            match recorded.remove(name) {
                Some(old) => {
                    let locked = self.through_catalog(old.declared);
                    let through = |spec| self.context.manifests.through_catalog(name, spec);
                    // Some releases of pnpm leave the catalogs out, and then only the version can tell.
                    let mut is_served = || {
                        let target = self.packages.resolve(folder, (name, old.reference), builder);
                        target.is_some_and(|it| {
                            importers::serves(builder.id(it), name, spec) != Some(false)
                        })
                    };
                    let is_same =
                        same_name.iter().any(|it| is_same_request(through(it.spec), locked))
                            || (manifest::catalog_of(locked).is_some() && is_served());
                    // A hook may rewrite a range, but so may a person: believe it only while the range holds.
                    let is_rewritten = self.overrides.has(name) || (self.has_hook() && is_served());
                    if !is_same && !kind.is_peer() && !is_rewritten {
                        builder.drift(importers::changed(folder, declared, locked));
                    }
                    self.follow(from, folder, declared, old.reference, builder);
                }
                // `excludeLinksFromLockfile` leaves these out.
                None if spec.starts_with("link:") => {
                    self.follow(from, folder, declared, spec, builder);
                }
                None if self.may_be_removed(name) => {}
                None => {
                    if kind == EdgeKind::Optional && self.locks_every_optional() {
                        builder.unlocked(from, name);
                    }
                    builder.require(from, declared, None);
                }
            }
        }
        let may_be_extended =
            self.has_hook() || !self.lock.get("packageExtensionsChecksum").is_null();
        for old in recorded.into_values() {
            // pnpm makes a dependency of the runtime that `engines` or `devEngines` asks for.
            let is_runtime = old.declared.spec.starts_with("runtime:");
            if manifest.is_some() && !may_be_extended && !is_runtime {
                importers::note_undeclared(folder, &[old.declared], &[], builder);
            }
            let declared = Declared { spec: self.through_catalog(old.declared), ..old.declared };
            self.follow(from, folder, declared, old.reference, builder);
        }
    }

    fn follow(
        &self,
        from: Handle,
        folder: &str,
        declared: Declared<'_>,
        reference: &str,
        builder: &mut Builder,
    ) {
        let target = self.packages.resolve(folder, (declared.name, reference), builder);
        if target.is_none() {
            builder.unlocked(from, declared.name);
        }
        builder.allow(from, declared, target);
    }

    /// What a recorded specifier stood for when it was locked.
    fn through_catalog<'s>(&'s self, Declared { name, spec, .. }: Declared<'s>) -> &'s str {
        self.catalogs.resolve(name, spec)
    }

    /// Version 5 has a table of `specifiers`, and keeps there alone what it could not install.
    fn locks_every_optional(&self) -> bool {
        let is_old = self.lock.get("lockfileVersion").text().is_some_and(|it| it.starts_with('5'));
        !is_old && self.lock.get("ignoredOptionalDependencies").is_null()
    }

    fn has_hook(&self) -> bool {
        self.context.manifests.has_pnpmfile || !self.lock.get("pnpmfileChecksum").is_null()
    }

    fn may_be_removed(&self, name: &str) -> bool {
        self.overrides.of(name).any(|it| it.spec.to_string() == "-")
    }
}
