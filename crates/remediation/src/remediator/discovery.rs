//! Finds the projects of a repository that has several lockfiles, of one ecosystem or more.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use advisories::{Advisories, Source};
use ignore::WalkBuilder;
use model::PackageName;

use super::{FixRequest, Remediator};
use crate::{Error, Files, ManagerName, Registered, Unchecked};

/// A project in or below one of these is a test's input.
const FIXTURES: [&str; 8] = [
    "fixture",
    "fixtures",
    "__fixtures__",
    "__mocks__",
    "__testfixtures__",
    "test-fixtures",
    "test_fixtures",
    "testdata",
];
/// So is a project below one of these. The folder itself may be a suite with its own dependencies.
const TESTS: [&str; 4] = ["test", "tests", "__tests__", "spec"];

/// A project. One folder may hold one for each plugin.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    root: PathBuf,
    /// Its plugin's place in the list.
    plugin: usize,
}

impl Remediator {
    /// The real folders of the projects that `folder` stands for. There is at least one.
    ///
    /// That is the project that it is in and, if `is_recursive` or there is none, every project
    /// below it that is not in an ignored folder or a test's fixture.
    pub fn projects(
        &self,
        folder: &Path,
        manager: Option<&ManagerName>,
        is_recursive: bool,
    ) -> Result<Vec<PathBuf>, Error> {
        let found = self.find(folder, manager, is_recursive)?.into_iter();
        Ok(Vec::from_iter(found.map(|it| it.root).collect::<BTreeSet<_>>()))
    }

    /// `request` once for each of its folder's [projects](Self::projects). There is at least one.
    ///
    /// If the local advisories are for some of their ecosystems only, the other projects are named
    /// as not checked.
    pub fn requests(
        &self,
        request: &FixRequest,
        is_recursive: bool,
    ) -> Result<Vec<FixRequest>, Error> {
        let manager = request.selection.manager.as_ref();
        let found = self.find(&request.folder, manager, is_recursive)?;
        let mut taken = self.with_advisories(&found);
        // Whoever asks for every project means at least those of the first plugin.
        taken.extend(found.iter().filter(|it| is_recursive && it.plugin == 0).cloned());
        let mut requests: Vec<_> = taken.iter().map(|it| self.request_for(it, request)).collect();
        if found.len() > 1 {
            let folder = fs_err::canonicalize(&request.folder)?;
            let top = found.iter().map(|it| &it.root).find(|it| folder.starts_with(it));
            let top = top.unwrap_or(&folder);
            let mut others =
                if is_recursive { found.clone() } else { self.within(&folder, manager) };
            others.retain(|it| !taken.contains(it));
            let entry = |it: &Found| self.entry(it, top, found.contains(it));
            // The first project names them for all.
            let mut left_out = others.iter().filter_map(entry).collect();
            for request in &mut requests {
                request.left_out = Some(std::mem::take(&mut left_out));
                if taken.len() > 1 {
                    request.together = taken.iter().map(|it| it.root.clone()).collect();
                }
            }
        }
        Ok(requests)
    }

    /// The nearest project around `folder`, with its plugin. Of equally near ones, it is the first.
    pub(super) fn detect(
        &self,
        folder: &Path,
        manager: Option<&ManagerName>,
    ) -> Result<(&Registered, PathBuf), Error> {
        let real = fs_err::canonicalize(folder).unwrap_or_default();
        let rank = |(at, (plugin, found)): &(usize, (&Registered, Result<PathBuf, Error>))| {
            let manifest = || real.ancestors().find(|it| plugin.has_manifest_in(it));
            match found {
                // A project that cannot be read must not be passed over for another plugin's.
                Err(error) if !error.is_no_project() => (0, Reverse(0), false),
                Ok(root) => (1, Reverse(root.iter().count()), false),
                // Nor may a later plugin's project stand in for a nearer one that lacks a lockfile.
                Err(_) => match manifest() {
                    Some(folder) if *at == 0 => (1, Reverse(folder.iter().count()), true),
                    other => (2, Reverse(0), other.is_none()),
                },
            }
        };
        let found =
            self.plugins_with(manager)?.into_iter().map(|it| (it, it.operations.detect(folder)));
        let (_, (plugin, root)) =
            found.enumerate().min_by_key(rank).expect("there is at least one plugin");
        Ok((plugin, root?))
    }

    /// The projects in and below `root` that `request` is not for.
    pub(super) fn left_out(
        &self,
        plugin: &Registered,
        root: &Path,
        request: &FixRequest,
    ) -> Vec<Unchecked> {
        // Whatever is worked on together was found in this same way.
        if request.left_out.is_some() || !request.together.is_empty() {
            return request.left_out.clone().unwrap_or_default();
        }
        let mut others = self.within(root, None);
        others.retain(|it| it.root != root || self.plugins[it.plugin].name != plugin.name);
        let unlocked = self
            .plugins
            .iter()
            .filter(|it| it.has_manifest_in(root) && it.operations.detect(root).is_err());
        let unlocked = unlocked.filter_map(|it| PackageName::of_folder(it.manifest?));
        let unlocked = unlocked.map(|name| Unchecked::new(name, "it has no lockfile"));
        others.iter().filter_map(|it| self.entry(it, root, false)).chain(unlocked).collect()
    }

    /// What the projects that are worked on together with the one in `root` may change.
    ///
    /// That is their folders and, since ecosystems share folders, each file of another ecosystem.
    pub(super) fn siblings(
        &self,
        plugin: &Registered,
        root: &Path,
        request: &FixRequest,
    ) -> Vec<PathBuf> {
        let mut siblings: Vec<_> =
            request.together.iter().filter(|it| *it != root).cloned().collect();
        let projects: BTreeSet<_> =
            request.together.iter().flat_map(|it| self.at(it, None)).collect();
        for Found { root, plugin: other } in projects {
            let (other, files) = (&self.plugins[other], Files::for_scan(&root));
            if other.name != plugin.name
                && let Ok(project) = other.operations.read(files, None)
            {
                siblings.extend(project.outputs().iter().map(|it| root.join(it)));
            }
        }
        siblings
    }

    fn find(
        &self,
        folder: &Path,
        manager: Option<&ManagerName>,
        is_recursive: bool,
    ) -> Result<BTreeSet<Found>, Error> {
        let below = || Ok::<_, Error>(self.within(&fs_err::canonicalize(folder)?, manager));
        let own = match self.detect(folder, manager) {
            Ok((plugin, root)) => Found { root, plugin: self.place_of(plugin) },
            Err(error) if error.is_no_project() => {
                return Some(below()?).filter(|it| !it.is_empty()).ok_or(error);
            }
            Err(error) => return Err(error),
        };
        let mut found = BTreeSet::new();
        if is_recursive {
            found.extend(below()?.into_iter().chain(self.at(&own.root, manager)));
        } else if manager.is_none() && own.plugin > 0 {
            // A later plugin must not hide what an earlier one would find by itself.
            let has_none = |plugin: usize| self.plugins[plugin].operations.detect(folder).is_err();
            found.extend(
                below()?.into_iter().filter(|it| it.plugin < own.plugin && has_none(it.plugin)),
            );
        }
        found.insert(own);
        Ok(found)
    }

    fn place_of(&self, plugin: &Registered) -> usize {
        self.plugins.iter().take_while(|it| it.name != plugin.name).count()
    }

    /// Those of `found` whose ecosystem has advisories, or all if none has.
    fn with_advisories(&self, found: &BTreeSet<Found>) -> BTreeSet<Found> {
        let source = self.config.advisory_source();
        let mut plugins: BTreeSet<_> = found.iter().map(|it| it.plugin).collect();
        if plugins.len() > 1 && !matches!(source, Source::Api(_)) {
            plugins.retain(|&at| {
                let mut settings =
                    advisories::Settings::new(&self.config.cache_dir, net::Client::default());
                settings.ecosystem = self.plugins[at].ecosystem;
                let content = Advisories::new(source.clone(), settings).content_digest();
                !content.is_err_and(|error| error.is_absence())
            });
        }
        found
            .iter()
            .filter(|it| plugins.is_empty() || plugins.contains(&it.plugin))
            .cloned()
            .collect()
    }

    /// `request`, naming the manager of a project that its folder alone does not lead to.
    fn request_for(&self, found: &Found, request: &FixRequest) -> FixRequest {
        let mut request = FixRequest { folder: found.root.clone(), ..request.clone() };
        let (plugin, manager) = (&self.plugins[found.plugin], &mut request.selection.manager);
        if manager.is_none() && self.is_second(plugin, &found.root) {
            *manager = plugin.managers().first().and_then(|it| it.parse().ok());
        }
        request
    }

    /// Whether an earlier plugin has a project in `root` too.
    pub(super) fn is_second(&self, plugin: &Registered, root: &Path) -> bool {
        let mut earlier = self.plugins.iter().take(self.place_of(plugin));
        earlier.any(|it| {
            it.operations.detect(root).map_or_else(|error| !error.is_no_project(), |it| it == root)
        })
    }

    /// Says why a project in or below `top` is not checked.
    fn entry(&self, found: &Found, top: &Path, lacks_advisories: bool) -> Option<Unchecked> {
        let (plugin, folder) = (&self.plugins[found.plugin], found.root.strip_prefix(top).ok()?);
        let lockfile = plugin.lockfiles.iter().find(|it| found.root.join(it).exists());
        let name = if found.root == top { (*lockfile?).into() } else { folder.to_string_lossy() };
        let shown = vocab::plain_line(&name);
        let reason = if lacks_advisories {
            format!("the advisories have no {} records", plugin.ecosystem.osv_name())
        } else if found.root == top {
            format!(
                "{shown} is another ecosystem's lockfile, which `--recursive` or `--manager` takes"
            )
        } else {
            format!("{shown} is a project with its own lockfile, which `--recursive` takes")
        };
        Some(Unchecked::new(PackageName::of_folder(&name)?, reason))
    }

    /// The projects whose lockfile is in `folder`.
    fn at(&self, folder: &Path, manager: Option<&ManagerName>) -> Vec<Found> {
        let root_of = |plugin: &Registered| match plugin.operations.detect(folder) {
            Ok(root) if manager.is_some() => {
                let read = plugin.operations.read(Files::on_disk(&root), manager);
                read.err().is_none_or(|it| !it.is_no_project()).then_some(root)
            }
            Ok(root) => Some(root),
            // One that cannot be read fails in its turn.
            Err(error) => (!error.is_no_project()).then(|| folder.to_owned()),
        };
        let plugins = self.plugins_with(manager).unwrap_or_default().into_iter();
        plugins
            .filter(|it| it.lockfiles.iter().any(|name| folder.join(name).exists()))
            .filter_map(|it| Some(Found { root: root_of(it)?, plugin: self.place_of(it) }))
            .collect()
    }

    /// The projects in and below `top`.
    fn within(&self, top: &Path, manager: Option<&ManagerName>) -> BTreeSet<Found> {
        let installs: Vec<_> = self.plugins.iter().flat_map(|it| it.install_folders).collect();
        let own = [&self.config.state_dir, &self.config.cache_dir]
            .map(|it| fs_err::canonicalize(it).ok());
        let is_wanted = move |entry: &ignore::DirEntry| {
            let is_named = |name: &OsStr, names: &[&str]| names.iter().any(|it| name == *it);
            let (name, parent) =
                (entry.file_name(), entry.path().parent().and_then(Path::file_name));
            let is_skipped = is_named(name, &FIXTURES)
                || installs.iter().any(|it| name == **it)
                || name == ".git"
                || (entry.depth() > 1 && parent.is_some_and(|it| is_named(it, &TESTS)))
                || own.iter().flatten().any(|it| it == entry.path());
            // Build tools tag their output so.
            let is_cache = || entry.path().join("CACHEDIR.TAG").exists();
            entry.file_type().is_some_and(|kind| kind.is_dir()) && !is_skipped && !is_cache()
        };
        let mut walk = WalkBuilder::new(top);
        walk.hidden(false).ignore(false).git_global(false).filter_entry(is_wanted);
        // Outside a repository its own `.gitignore` files still count, and those above it do not.
        let is_in_git = top.ancestors().any(|folder| folder.join(".git").exists());
        walk.require_git(is_in_git).parents(is_in_git);
        walk.build().flatten().flat_map(|folder| self.at(folder.path(), manager)).collect()
    }
}
