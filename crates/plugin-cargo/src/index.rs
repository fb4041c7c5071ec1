//! The releases of crates, read from the index files that Cargo has fetched.
//!
//! Cargo knows every kind of registry, replacement and login, so nothing here makes a request.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use cargo_lock::SourceId;
use jiff::Timestamp;
use model::{PackageId, PackageName};
use semver::{Version, VersionReq};
use tame_index::index::cache::ValidCacheEntry;
use tame_index::krate::DependencyKind;
use tame_index::{IndexKrate, IndexVersion, KrateName};

use crate::lockfile::{Locked, id_of};
use crate::manifest::rust_version;

#[derive(Debug, Clone)]
pub(crate) struct Release {
    pub(crate) id: PackageId,
    pub(crate) semver: Version,
    pub(crate) is_yanked: bool,
    pub(crate) rust_version: Option<Version>,
    /// Whether it links a native library, of which a project can have only one copy.
    pub(crate) has_links: bool,
    /// Not every registry says.
    pub(crate) published: Option<Timestamp>,
    /// Without those for development.
    dependencies: Vec<Dependency>,
}

#[derive(Debug, Clone)]
struct Dependency {
    /// The crate's real name.
    name: String,
    range: VersionReq,
    is_optional: bool,
}

impl Release {
    fn new(entry: &IndexVersion) -> Option<Self> {
        let semver = entry.version.parse().ok()?;
        let needed = entry.dependencies().iter().filter(|it| it.kind() != DependencyKind::Dev);
        let dependencies = needed.filter_map(|it| {
            let (name, range) = (it.crate_name().to_owned(), it.req.parse().ok()?);
            Some(Dependency { name, range, is_optional: it.is_optional() })
        });
        Some(Self {
            id: id_of(&entry.name, &semver).ok()?,
            semver,
            is_yanked: entry.is_yanked(),
            rust_version: entry.rust_version().and_then(rust_version),
            has_links: entry.links().is_some(),
            published: entry.pubtime.as_ref().and_then(|it| it.parse().ok()),
            dependencies: dependencies.collect(),
        })
    }

    pub(crate) fn requirements_on(&self, name: &PackageName) -> impl Iterator<Item = &VersionReq> {
        self.dependencies.iter().filter(|it| it.name == name.as_str()).map(|it| &it.range)
    }

    /// Whether it depends on `name` whatever its features are.
    pub(crate) fn always_needs(&self, name: &PackageName) -> bool {
        self.dependencies.iter().any(|it| it.name == name.as_str() && !it.is_optional)
    }
}

/// The releases of the crates that have been looked up, oldest first.
#[derive(Default)]
pub(crate) struct Catalog {
    releases: BTreeMap<Key, Vec<Release>>,
    /// The crates whose index file this run has asked the registry for.
    fresh: BTreeSet<Key>,
}

type Key = (Option<SourceId>, PackageName);

impl Catalog {
    /// Every known release of the crate of `package`.
    pub(crate) fn releases(&self, package: &Locked) -> &[Release] {
        self.releases.get(&key(package)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn release(&self, package: &Locked) -> Option<&Release> {
        self.releases(package).iter().find(|it| it.id == package.id)
    }

    pub(crate) fn insert(&mut self, package: &Locked, mut releases: Vec<Release>) {
        releases.sort_by(|a, b| a.semver.cmp(&b.semver));
        self.releases.insert(key(package), releases);
    }

    pub(crate) fn is_fresh(&self, package: &Locked) -> bool {
        self.fresh.contains(&key(package))
    }

    pub(crate) fn mark_fresh(&mut self, package: &Locked) {
        self.fresh.insert(key(package));
    }
}

fn key(package: &Locked) -> Key {
    (package.source.clone(), package.id.name.clone())
}

/// Where Cargo keeps index files.
pub(crate) struct Folders {
    /// It has a folder for each remote registry.
    pub(crate) caches: PathBuf,
    pub(crate) local: Vec<PathBuf>,
}

impl Folders {
    /// The releases of the crate of `package`. Its checksum tells which registry's file is the one.
    pub(crate) fn read(&self, package: &Locked) -> Option<Vec<Release>> {
        let path =
            KrateName::cargo(package.id.name.as_str()).ok()?.relative_path(None).to_lowercase();
        let caches = fs_err::read_dir(&self.caches).into_iter().flatten().flatten();
        let mut files: Vec<_> = caches.map(|it| it.path().join(".cache").join(&path)).collect();
        // Another release of Cargo may have left an older copy under another name.
        files.sort_by_key(|it| {
            std::cmp::Reverse(fs_err::metadata(it).and_then(|it| it.modified()).ok())
        });
        let remote = files.into_iter().filter_map(|file| {
            ValidCacheEntry::read(&fs_err::read(file).ok()?).ok()?.to_krate(None).ok()?
        });
        let local = self.local.iter().filter_map(|folder| {
            IndexKrate::from_slice(&fs_err::read(folder.join(&path)).ok()?).ok()
        });
        let is_it = |it: &IndexVersion| package.checksum.is_none_or(|sum| sum == *it.checksum());
        let found = local.chain(remote).find(|it| it.versions.iter().any(is_it))?;
        Some(found.versions.iter().filter_map(Release::new).collect())
    }
}
