//! Lists what a download really put in a copy, whatever the lockfile says.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use model::PackageId;
use regex::Regex;
use serde::Deserialize;

use super::package::MODULES;
use super::{InstalledPackage, PackageManager};
use crate::{Error, files};

const MANIFEST: &str = "package.json";
const PNP_FILES: [&str; 3] = [".pnp.cjs", ".pnp.data.json", ".pnp.js"];
const LARGEST_MANIFEST: u64 = 16 << 20;

/// A package's place in the PnP data of Berry, pnpm or Yarn 1.
static PNP_LOCATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"packageLocation"?: ?(?:path\.resolve\(__dirname, )?"([^"]+)""#)
        .expect("the pattern is a constant")
});

/// One package on disk, as its own manifest names it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct InstalledCopy {
    /// Its name and version.
    pub package: PackageId,
    /// The packages whose folders it lies in, nearest first.
    pub above: Vec<PackageId>,
}

impl PackageManager {
    /// Every package that [`download`](Self::download) has put in `copy`, for any linker.
    ///
    /// Call it before any script has run, since scripts can rewrite the tree.
    pub fn installed(&self, copy: &Path) -> Result<BTreeSet<InstalledCopy>, Error> {
        let packages = self.walk(copy)?;
        let copies = packages.iter().map(|(folder, package)| {
            let above = folder.ancestors().skip(1).filter_map(|it| packages.get(it));
            InstalledCopy { package: package.clone(), above: above.cloned().collect() }
        });
        Ok(copies.collect())
    }

    /// The same packages, each with its folder.
    pub fn packages(&self, copy: &Path) -> Result<Vec<InstalledPackage>, Error> {
        let packages = self.walk(copy)?.into_iter();
        Ok(packages.map(|(folder, release)| InstalledPackage { release, folder }).collect())
    }

    fn walk(&self, copy: &Path) -> io::Result<BTreeMap<PathBuf, PackageId>> {
        let copy = fs_err::canonicalize(copy)?;
        let pending = self.workspaces.iter().map(|it| copy.join(&**it).join(MODULES)).collect();
        let (seen, packages) = Default::default();
        let cache = self.cache.path();
        let mut walk = Walk { roots: [&copy, &cache], pending, seen, packages };
        for file in PNP_FILES {
            let data = files::text_or_empty(&copy.join(file));
            for location in PNP_LOCATION.captures_iter(&data) {
                match location[1].split_once(".zip/") {
                    Some((archive, _)) => walk.archive(&copy.join(format!("{archive}.zip")))?,
                    None => walk.package(&copy.join(&location[1]))?,
                }
            }
        }
        while let Some(modules) = walk.pending.pop() {
            walk.modules(&modules)?;
        }
        Ok(walk.packages)
    }
}

struct Walk<'a> {
    /// The walk runs unconfined, so it follows no link out of these folders.
    roots: [&'a Path; 2],
    /// The `node_modules` folders still to list.
    pending: Vec<PathBuf>,
    seen: BTreeSet<PathBuf>,
    /// By real folder. An archive counts as a folder.
    packages: BTreeMap<PathBuf, PackageId>,
}

impl Walk<'_> {
    /// The real path of `path`, if it is within bounds and has not been seen.
    fn enter(&mut self, path: &Path) -> Option<PathBuf> {
        let real = fs_err::canonicalize(path).ok()?;
        let is_within = self.roots.iter().any(|root| real.starts_with(root));
        (is_within && self.seen.insert(real.clone())).then_some(real)
    }

    /// Lists a `node_modules` folder, or a scope's folder in one.
    fn modules(&mut self, folder: &Path) -> io::Result<()> {
        let Some(folder) = self.enter(folder).filter(|it| it.is_dir()) else { return Ok(()) };
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            match entry.file_name().as_encoded_bytes().first() {
                // A linker's store is reached through the links into it.
                Some(b'.') => {}
                Some(b'@') => self.pending.push(entry.path()),
                _ => self.package(&entry.path())?,
            }
        }
        Ok(())
    }

    fn package(&mut self, folder: &Path) -> io::Result<()> {
        let Some(folder) = self.enter(folder) else { return Ok(()) };
        self.pending.push(folder.join(MODULES));
        // A folder outside every `node_modules` is the project's own, and no release.
        let inner = self.roots.iter().find_map(|root| folder.strip_prefix(root).ok());
        if !inner.is_some_and(|it| it.iter().any(|part| part == MODULES)) {
            return Ok(());
        }
        // Linkers with a store keep a package's dependencies beside it.
        let beside = folder.ancestors().skip(1).take(2).find(|it| it.ends_with(MODULES));
        self.pending.push(beside.map_or_else(|| folder.with_file_name(MODULES), Path::to_owned));
        let manifest = files::read_bounded(&folder.join(MANIFEST), npm_graph::MAX_FILE_BYTES)?;
        self.packages.extend(manifest.and_then(|it| identify(&it)).map(|it| (folder, it)));
        Ok(())
    }

    /// Reads one of Berry's archives, which holds a package under `node_modules`.
    fn archive(&mut self, file: &Path) -> io::Result<()> {
        let Some(file) = self.enter(file) else { return Ok(()) };
        let mut archive = zip::ZipArchive::new(io::BufReader::new(fs_err::File::open(&file)?))?;
        for index in 0..archive.len() {
            let name = archive.name_for_index(index).transpose()?.unwrap_or_default().into_owned();
            let Some(folder) = name.strip_suffix(MANIFEST).filter(|it| is_package_folder(it))
            else {
                continue;
            };
            let mut manifest = Vec::new();
            archive.by_index(index)?.take(LARGEST_MANIFEST).read_to_end(&mut manifest)?;
            self.packages.extend(
                identify(&manifest)
                    .map(|package| (file.join(folder.trim_end_matches('/')), package)),
            );
        }
        Ok(())
    }
}

/// Whether `path` is `node_modules/NAME/`, once or more. Others hold a package's own fixtures.
fn is_package_folder(path: &str) -> bool {
    static NESTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("^(?:node_modules/(?:@[^/]+/)?[^/]+/)+$").expect("the pattern is a constant")
    });
    NESTED.is_match(path)
}

fn identify(manifest: &[u8]) -> Option<PackageId> {
    #[derive(Deserialize)]
    struct Identity {
        name: String,
        version: String,
    }
    let Identity { name, version } = serde_json::from_str(&files::text(manifest)).ok()?;
    // The registry drops a leading `v` and any build metadata.
    let version = version.trim().trim_start_matches(['v', '=']).split('+').next()?;
    Some(PackageId { name: name.parse().ok()?, version: version.parse().ok()? })
}
