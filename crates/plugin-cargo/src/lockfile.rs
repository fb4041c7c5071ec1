//! `Cargo.lock` as a graph. It is pure.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use cargo_lock::{Checksum, SourceId};
use model::PackageId;

use crate::error::Error;
use crate::plugin::ECOSYSTEM;

pub(crate) const NAME: &str = "Cargo.lock";
const MOST_BYTES: usize = 8 << 20;

/// One entry of a lockfile.
#[derive(Debug, Clone)]
pub(crate) struct Locked {
    pub(crate) id: PackageId,
    /// Its version, for Cargo's requirements.
    pub(crate) semver: semver::Version,
    /// A package in a local folder has none.
    pub(crate) source: Option<SourceId>,
    pub(crate) checksum: Option<[u8; 32]>,
    pub(crate) line: Option<u32>,
    /// Whether `[replace]` puts other code in its place.
    is_replaced: bool,
    dependencies: Vec<usize>,
}

impl Locked {
    /// The registry that its code comes from, if any does.
    pub(crate) fn registry(&self) -> Option<&SourceId> {
        self.source.as_ref().filter(|source| source.is_registry() && !self.is_replaced)
    }

    /// Whether it is `id`, or another release of the same compatible line.
    pub(crate) fn is_in_line_of(&self, id: &PackageId) -> bool {
        self.id.name == id.name && self.id.version.is_compatible_with(&id.version)
    }
}

impl PartialEq for Locked {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.source == other.source
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Lockfile {
    pub(crate) text: String,
    pub(crate) packages: Vec<Locked>,
    format: cargo_lock::ResolveVersion,
}

impl Lockfile {
    pub(crate) fn parse(text: String) -> Result<Self, Error> {
        if text.len() > MOST_BYTES {
            return Err(Error::malformed(NAME, "it is over the limit of 8 MiB"));
        }
        if text.lines().any(|line| line.starts_with("<<<<<<<")) {
            return Err(Error::malformed(NAME, "it has an unresolved merge conflict"));
        }
        let cargo_lock::Lockfile { version, packages, root, .. } = decode(&text)?;
        let entries: Vec<_> = packages.iter().chain(&root).collect();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (at, entry) in entries.iter().enumerate() {
            by_name.entry(&entry.name).or_default().push(at);
        }
        let find = |wanted: &cargo_lock::Dependency| {
            let named = by_name.get(&wanted.name).into_iter().flatten().copied();
            let equal = named.filter(|&at| entries[at].version == wanted.version);
            let found = equal.min_by_key(|&at| entries[at].source != wanted.source);
            found
                .ok_or_else(|| Error::malformed(NAME, format_args!("it has no entry for {wanted}")))
        };
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| line.trim() == "[[package]]");
        let locked = |entry: &&cargo_lock::Package| {
            Ok(Locked {
                id: id_of(entry.name.as_str(), &entry.version)
                    .map_err(|it| Error::malformed(NAME, it))?,
                semver: entry.version.clone(),
                source: entry.source.clone(),
                checksum: entry.checksum.as_ref().and_then(Checksum::as_sha256),
                line: lines.next().map(|(number, _)| number + 1),
                is_replaced: entry.replace.is_some(),
                dependencies: entry
                    .dependencies
                    .iter()
                    .chain(&entry.replace)
                    .map(find)
                    .collect::<Result<_, _>>()?,
            })
        };
        let packages = entries.iter().map(locked).collect::<Result<Vec<_>, Error>>()?;
        if packages.is_empty() {
            return Err(Error::malformed(NAME, "it lists no package"));
        }
        Ok(Self { text, packages, format: version })
    }

    /// Its packages that come from a registry.
    pub(crate) fn releases(&self) -> impl Iterator<Item = &Locked> {
        self.packages.iter().filter(|it| it.registry().is_some())
    }

    pub(crate) fn ids(&self) -> BTreeSet<&PackageId> {
        self.releases().map(|it| &it.id).collect()
    }

    pub(crate) fn dependencies<'a>(&'a self, of: &'a Locked) -> impl Iterator<Item = &'a Locked> {
        of.dependencies.iter().map(|&at| &self.packages[at])
    }

    pub(crate) fn dependents<'a>(&'a self, of: &'a Locked) -> impl Iterator<Item = &'a Locked> {
        self.packages.iter().filter(move |it| self.dependencies(it).any(|it| it == of))
    }

    /// Its packages that `other` lacks.
    pub(crate) fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Locked> {
        self.packages.iter().filter(|it| !other.packages.contains(it))
    }

    /// For each package, a shortest path to it from a package that `is_start`, by the edges that
    /// are `followed`. It is empty if there is none.
    pub(crate) fn paths(
        &self,
        is_start: impl Fn(&Locked) -> bool,
        followed: impl Fn(&Locked, &Locked) -> bool,
    ) -> Vec<Vec<&Locked>> {
        let start = |it| if is_start(it) { vec![it] } else { Vec::new() };
        let mut paths: Vec<_> = self.packages.iter().map(start).collect();
        let mut pending: VecDeque<_> =
            (0..paths.len()).filter(|&at| !paths[at].is_empty()).collect();
        while let Some(at) = pending.pop_front() {
            for &next in &self.packages[at].dependencies {
                if paths[next].is_empty() && followed(&self.packages[at], &self.packages[next]) {
                    paths[next] = [&paths[at][..], &[&self.packages[next]]].concat();
                    pending.push_back(next);
                }
            }
        }
        paths
    }

    /// Each package of `before` with each that has taken its place, in its line or under a dependent.
    pub(crate) fn successors<'a>(&'a self, before: &'a Self) -> Vec<(&'a Locked, &'a Locked)> {
        let mut pairs = Vec::new();
        for old in before.beyond(self) {
            pairs.extend(
                self.beyond(before).filter(|it| it.is_in_line_of(&old.id)).map(|new| (old, new)),
            );
        }
        for parent in &before.packages {
            let kept = self.packages.iter().find(|it| *it == parent);
            let heirs = self.packages.iter().filter(|it| {
                kept.map_or_else(
                    || it.id.name == parent.id.name && !before.packages.contains(it),
                    |kept| kept == *it,
                )
            });
            let had: Vec<_> = before.dependencies(parent).collect();
            for heir in heirs {
                let has: Vec<_> = self.dependencies(heir).collect();
                for &old in had.iter().filter(|it| !has.contains(it)) {
                    let new =
                        has.iter().filter(|it| it.id.name == old.id.name && !had.contains(it));
                    pairs.extend(new.map(|&new| (old, new)));
                }
            }
        }
        pairs.sort_by_key(|(old, new)| (&old.id, &new.id));
        pairs.dedup();
        pairs
    }

    /// Its text with the format version, heading and line endings of `original`.
    ///
    /// Cargo writes its newest format whenever it changes a lockfile, and has no flag against that.
    pub(crate) fn text_like(&self, original: &Self) -> Result<String, Error> {
        let mut text = self.text.clone();
        if self.format != original.format {
            let mut lockfile = cargo_lock::Lockfile { version: original.format, ..decode(&text)? };
            // Cargo names a git dependency's commit in its own entry only.
            let edges = lockfile.packages.iter_mut().flat_map(|it| &mut it.dependencies);
            for source in edges.filter_map(|it| it.source.as_mut()) {
                *source = source.with_precise(None);
            }
            // The first format also says that such a dependency has no checksum.
            let metadata = decode(&original.text)?.metadata.into_iter();
            lockfile.metadata.extend(metadata.filter(|(_, value)| value.as_ref() == "<none>"));
            text = lockfile.to_string();
        }
        let ending = if original.text.contains("\r\n") { "\r\n" } else { "\n" };
        let body = split_heading(&text).1.lines().flat_map(|line| [line, ending]);
        Ok([split_heading(&original.text).0].into_iter().chain(body).collect())
    }
}

pub(crate) fn id_of(
    name: &str,
    version: &semver::Version,
) -> Result<PackageId, vocab::InvalidValue> {
    Ok(PackageId {
        name: ECOSYSTEM.package_name(name)?,
        version: ECOSYSTEM.version(&version.to_string())?,
    })
}

fn decode(text: &str) -> Result<cargo_lock::Lockfile, Error> {
    toml::from_str(text)
        .map_err(|it| Error::malformed(NAME, it.to_string().trim_start_matches("parse error: ")))
}

/// The comments and blank lines at the top, and the rest.
fn split_heading(text: &str) -> (&str, &str) {
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
    }
    text.split_at(text.len() - rest.len())
}
