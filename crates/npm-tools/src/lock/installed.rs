//! The package caches and loaders that a project may commit, and that must follow its lockfile.
//!
//! A copy holds nothing that git ignores, so whatever of them is there counts as committed.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use model::PackageId;
use npm_graph::{Format, Project};
use vocab::Digest;
use walkdir::WalkDir;

use super::published::Releases;
use crate::config::{Place, Reach};
use crate::files::{self, read_bounded};
use crate::{BadConfig, Error, Invocation, PackageManager};

const LOADERS: [&str; 3] = [".pnp.cjs", ".pnp.js", ".pnp.loader.mjs"];
/// Far above the loader of the largest workspace.
const MAX_LOADER_BYTES: usize = 1 << 30;

/// What one copy held of them before the manager ran.
pub(super) struct Installed<'a> {
    manager: &'a PackageManager,
    copy: PathBuf,
    loaders: BTreeMap<PathBuf, Digest>,
    /// Yarn 1's offline mirror, or Berry's cache.
    archives: Option<Folder>,
    /// The packages that Berry unpacks, and may have built.
    unplugged: Option<Folder>,
}

/// A committed folder, whose entries are named after what they hold.
struct Folder {
    origin: String,
    setting: &'static str,
    path: PathBuf,
    /// How the names that count end.
    suffix: &'static str,
    names: BTreeSet<String>,
}

impl<'a> Installed<'a> {
    /// Fails if the project commits a cache that cannot be given the `arrivals`.
    pub(super) fn in_copy(
        manager: &'a PackageManager,
        copy: &Path,
        arrivals: &Releases,
    ) -> Result<Self, Error> {
        let copy = fs_err::canonicalize(copy)?;
        let place = |setting, usual: &str| {
            manager.place(setting).unwrap_or_else(|| Place {
                origin: ".yarnrc.yml".to_owned(),
                setting,
                reach: Reach::Inside(usual.into()),
            })
        };
        let folder = |place, suffix| Folder::find(place, suffix, &copy, arrivals);
        let (mut loaders, mut archives, mut unplugged) = (BTreeMap::new(), None, None);
        match manager.format() {
            Format::YarnClassic => {
                check_no_store(
                    manager.place("cache-folder").filter(|_| !arrivals.is_empty()),
                    &copy,
                )?;
                if let Some(mirror) = manager.place("yarn-offline-mirror") {
                    archives = folder(mirror, "")?;
                }
            }
            Format::YarnBerry(_) => {
                archives = folder(place("cacheFolder", ".yarn/cache"), ".zip")?;
                unplugged = folder(place("pnpUnpluggedFolder", ".yarn/unplugged"), "")?;
                let data = match place("pnpDataPath", ".pnp.data.json").reach {
                    Reach::Inside(path) => Some(path),
                    Reach::Beside(_) | Reach::Elsewhere => None,
                };
                for path in LOADERS.into_iter().map(PathBuf::from).chain(data) {
                    loaders.extend(hash_file(&copy.join(&path))?.map(|digest| (path, digest)));
                }
            }
            _ if arrivals.is_empty() => {}
            Format::Npm(_) | Format::Bun(_) => check_no_store(manager.place("cache"), &copy)?,
            Format::Pnpm(..) => check_no_store(manager.place("store-dir"), &copy)?,
        }
        Ok(Self { manager, copy, loaders, archives, unplugged })
    }

    /// The command that locks, in place of the `plain` one. Only an install brings a loader and a
    /// cache up to date.
    pub(super) fn invocation(&self, plain: Invocation) -> Invocation {
        let is_berry = matches!(self.manager.format(), Format::YarnBerry(_));
        let is_installed = self.archives.is_some() || !self.loaders.is_empty();
        let invocation = if is_berry && is_installed && self.manager.version().major() >= 3 {
            Invocation::new(["install", "--mode=skip-build"])
        } else {
            plain
        };
        let Some(archives) = &self.archives else { return invocation };
        // The setting may be the user's, or lead to the real project and not to the copy.
        let folder = self.copy.join(&archives.path).display().to_string();
        if is_berry {
            let local = invocation.env("YARN_CACHE_FOLDER", &folder);
            let local = local.env("YARN_ENABLE_IMMUTABLE_CACHE", "false");
            if self.manager.asks_for_global_cache() {
                local
            } else {
                local.env("YARN_ENABLE_GLOBAL_CACHE", "false")
            }
        } else {
            invocation.env("YARN_YARN_OFFLINE_MIRROR", &folder)
        }
    }

    /// The paths that the manager changed. Fails if it left a committed folder short.
    pub(super) fn changes(
        &self,
        arrivals: &Releases,
        lockfile: &str,
    ) -> Result<Vec<String>, Error> {
        let mut paths = Vec::new();
        for (path, before) in &self.loaders {
            paths
                .extend((hash_file(&self.copy.join(path))? != Some(*before)).then(|| path.clone()));
        }
        if let Some(archives) = &self.archives {
            let now = names(&self.copy.join(&archives.path), archives.suffix)?;
            if self.manager.format() == Format::YarnClassic {
                let locked = arrivals.iter().filter(|(_, it)| lockfile.contains(&it.dist.tarball));
                for (package, release) in locked {
                    let file = release.dist.tarball.rsplit('/').next().unwrap_or_default();
                    let file = file.split(['?', '#']).next().unwrap_or(file);
                    if !now.iter().any(|name| name.ends_with(file)) {
                        return Err(archives.lacks(package, "Yarn did not put it there"));
                    }
                }
            }
            let changed = archives.names.symmetric_difference(&now);
            paths.extend(changed.map(|name| archives.path.join(name)));
        }
        if let Some(unplugged) = &self.unplugged {
            let is_unplugged = |package: &&PackageId| {
                let start = format!("{}-npm-", package.name.as_str().replace('/', "-"));
                unplugged.names.iter().any(|name| name.starts_with(&start))
            };
            if let Some(package) = arrivals.keys().find(is_unplugged) {
                return Err(unplugged.lacks(package, "it would have to be built"));
            }
        }
        Ok(paths.iter().map(|path| path.to_string_lossy().into_owned()).collect())
    }
}

impl Folder {
    /// The folder at `place`, if the project commits it.
    fn find(
        Place { origin, setting, reach }: Place,
        suffix: &'static str,
        copy: &Path,
        arrivals: &Releases,
    ) -> Result<Option<Self>, Error> {
        let (path, is_inside) = match reach {
            Reach::Inside(path) => (path, true),
            Reach::Beside(path) => (path, false),
            Reach::Elsewhere => return Ok(None),
        };
        let folder =
            Self { names: names(&copy.join(&path), suffix)?, origin, setting, path, suffix };
        match arrivals.keys().next() {
            _ if folder.names.is_empty() => Ok(None),
            _ if is_inside => Ok(Some(folder)),
            Some(package) => Err(folder.lacks(package, "it lies outside the project")),
            None => Ok(None),
        }
    }

    fn lacks(&self, package: &PackageId, why: &str) -> Error {
        let (setting, path) = (self.setting, self.path.display());
        let problem = format!(
            "an offline install would fail, since {package} cannot be added to `{setting}` \
             ({path}): {why}"
        );
        BadConfig::new(&self.origin, problem).into()
    }
}

/// A committed `node_modules` is what runs, and a patch of the lockfile would leave it flawed.
pub(super) fn check_no_modules(
    project: &Project,
    copy: &Path,
    arrivals: &Releases,
) -> Result<(), Error> {
    let modules = copy.join("node_modules");
    let is_there = |it: &PackageId| modules.join(it.name.as_str()).join("package.json").exists();
    if arrivals.is_empty()
        || !modules.is_dir()
        || !project.graph.packages().into_iter().any(is_there)
    {
        return Ok(());
    }
    let problem = "it is committed, and would keep the flawed releases: have git stop tracking it, \
                   and install it again after the fix";
    Err(BadConfig::new("node_modules", problem).into())
}

/// The managers index their caches by time and by machine, so no patch can update one.
fn check_no_store(place: Option<Place>, copy: &Path) -> Result<(), Error> {
    let Some(Place { origin, setting, reach: Reach::Inside(path) }) = place else { return Ok(()) };
    let entries = WalkDir::new(copy.join(&path)).min_depth(2).into_iter().flatten();
    if path.as_os_str().is_empty() || !entries.into_iter().any(|it| it.file_type().is_file()) {
        return Ok(());
    }
    let problem = format!(
        "an offline install would fail, since `{setting}` keeps packages in {}, which lockmend \
         cannot bring up to date: have git ignore that folder, or remove it and fill it after the fix",
        path.display()
    );
    Err(BadConfig::new(&origin, problem).into())
}

/// The visible entries of `folder` whose names end in `suffix`.
fn names(folder: &Path, suffix: &str) -> io::Result<BTreeSet<String>> {
    let entries = match fs_err::read_dir(folder) {
        Err(error) if files::is_absence(&error) => return Ok(BTreeSet::new()),
        entries => entries?,
    };
    let mut names = BTreeSet::new();
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        names.extend((name.ends_with(suffix) && !name.starts_with('.')).then_some(name));
    }
    Ok(names)
}

fn hash_file(file: &Path) -> io::Result<Option<Digest>> {
    Ok(read_bounded(file, MAX_LOADER_BYTES)?.map(|bytes| Digest::of(&bytes)))
}
