//! A project as the loop sees it, and its snapshot.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

use model::{AdvisorySet, Dependencies, Gate, PackageId, PackageName, Reach};
use worktree::{Capture, RelativePath, Snapshot};

use crate::stored::Sighting;
use crate::{Config, Error, ManagerName, Unchecked};

/// Where a project's files are read from.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Files<'a> {
    /// The project's real folder.
    pub root: &'a Path,
    /// What to read in place of that folder.
    pub snapshot: Option<&'a Snapshot>,
    /// Whether the project is only to be scanned, so that it need not be fit to fix.
    pub is_for_scan: bool,
}

impl<'a> Files<'a> {
    /// The files in the real folder `root`.
    pub fn on_disk(root: &'a Path) -> Self {
        Self { root, snapshot: None, is_for_scan: false }
    }

    pub(crate) fn for_scan(root: &'a Path) -> Self {
        Self { root, snapshot: None, is_for_scan: true }
    }

    pub(crate) fn in_snapshot(root: &'a Path, snapshot: &'a Snapshot) -> Self {
        Self { root, snapshot: Some(snapshot), is_for_scan: false }
    }

    /// The bytes of the file at `path`, which must exist.
    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let Some(snapshot) = self.snapshot else { return fs_err::read(self.root.join(path)) };
        let missing = || io::Error::new(io::ErrorKind::NotFound, format!("there is no {path}"));
        snapshot.read(path).map(<[u8]>::to_vec).ok_or_else(missing)
    }

    /// The names of the files and folders directly in `folder`. A missing folder has none.
    pub fn list(&self, folder: &str) -> BTreeSet<String> {
        let text = |name: &OsStr| name.to_str().map(str::to_owned);
        let Some(snapshot) = self.snapshot else {
            let entries = fs_err::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
            return entries.filter_map(|entry| text(&entry.file_name())).collect();
        };
        snapshot.list(folder).into_iter().filter_map(text).collect()
    }
}

/// Where a release stands in a project.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Place {
    /// Whether only development dependencies lead to it.
    pub dev: bool,
    /// One shortest path, from the project's own package to the release.
    pub path: Vec<String>,
    /// The line of its entry in the lockfile.
    pub line: Option<u32>,
}

/// What a project's manifests and lockfile say.
pub trait Project: Send + Sync + 'static {
    /// Its package manager, which is one of [`Plugin::MANAGERS`](crate::Plugin::MANAGERS).
    fn manager(&self) -> ManagerName;
    /// The lockfile's path in the project.
    fn lockfile(&self) -> &str;
    /// What a person types to install a changed lockfile.
    fn install_command(&self) -> &str;
    /// The releases that advisories are matched against.
    fn packages(&self) -> BTreeSet<&PackageId>;
    /// The place of each of `packages`, in their order.
    fn locate(&self, packages: &[&PackageId]) -> Vec<Place>;

    /// Its own name, if it has one besides its folder's.
    fn name(&self) -> Option<&str> {
        None
    }

    /// Whether [`reach`](Self::reach) needs the project's file at `path`.
    fn shows_usage(&self, _path: &Path) -> bool {
        false
    }

    /// How the project's own `sources` reach each of `packages`, in their order. It only ranks.
    fn reach(&self, _sources: &Snapshot, packages: &[&PackageId]) -> io::Result<Vec<Reach>> {
        Ok(vec![Reach::default(); packages.len()])
    }

    /// Its dependency graph, for a bill of materials.
    fn dependencies(&self) -> Dependencies {
        Dependencies::new()
    }

    /// The commands that `gate` runs where no setting says, as a person would type them.
    fn commands(&self, _gate: Gate) -> Vec<String> {
        Vec::new()
    }

    /// Each lockfile that holds the release of `sighting`, with the line of its entry.
    fn entries(&self, sighting: &report::Sighting) -> Vec<(String, Option<u32>)> {
        vec![(self.lockfile().to_owned(), sighting.line)]
    }

    /// The manifests and lockfiles. A snapshot has them even if git ignores them, and a branch
    /// needs them committed.
    fn inputs(&self) -> Vec<RelativePath> {
        RelativePath::new(self.lockfile()).into_iter().collect()
    }

    /// The files and folders that a fix may change. A branch that it shares with a project of
    /// another ecosystem keeps them apart by these.
    fn outputs(&self) -> Vec<RelativePath> {
        self.inputs()
    }

    /// The other files of `snapshot` that the lockfile must agree with.
    fn locked_settings(&self, _snapshot: &Snapshot) -> Vec<RelativePath> {
        Vec::new()
    }

    /// Whether it overrides the version of any dependency.
    fn has_overrides(&self) -> bool {
        false
    }

    /// The dependencies that no advisory can be matched against.
    fn unchecked(&self) -> Vec<Unchecked> {
        Vec::new()
    }

    /// The dependencies that only a [download](crate::Plugin::download) shows.
    fn unseen(&self) -> Vec<Unchecked> {
        Vec::new()
    }

    /// Each release of `before` with each release that has taken its place.
    fn successors<'a>(&'a self, _before: &'a Self) -> Vec<(&'a PackageId, &'a PackageId)>
    where
        Self: Sized,
    {
        Vec::new()
    }

    /// Tells `capture` what a snapshot leaves out or must have, beyond what git says.
    fn shape_snapshot<'a>(&self, capture: Capture<'a>) -> Capture<'a> {
        capture
    }

    /// Whether a copy must lack this file of a folder above the project, since the package manager
    /// would take that folder for the project's root.
    fn is_rival_root(&self, _path: &Path, _bytes: &[u8]) -> bool {
        false
    }

    /// Whether a copy gets this file of a folder above the project even if nothing names it.
    fn is_used_from_above(&self, _path: &Path) -> bool {
        true
    }

    /// Like [`Plugin::scrub`](crate::Plugin::scrub), for credentials that only the project reveals.
    fn scrub(&self, _path: &Path, _bytes: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// Marks the names that must not be sent to the OSV API, and may set the client that asks it.
    fn configure_advisories(
        &self,
        _: &Config,
        _root: &Path,
        _: &mut advisories::Settings,
    ) -> Result<(), Error> {
        Ok(())
    }
}

/// The names whose advisories a scan of `project` needs.
pub(crate) fn names(project: &dyn Project) -> BTreeSet<PackageName> {
    project.packages().into_iter().map(|package| package.name.clone()).collect()
}

/// The findings in `project`, most urgent first. `advisories` must cover its [`names`].
pub(crate) fn sightings(project: &dyn Project, advisories: &AdvisorySet) -> Vec<Sighting> {
    let findings = project
        .packages()
        .into_iter()
        .flat_map(|package| advisories.findings(package).expect("every locked name was looked up"));
    let findings: Vec<_> = findings.collect();
    let places = project.locate(&findings.iter().map(|it| &it.key.package).collect::<Vec<_>>());
    let mut sightings: Vec<_> = findings.into_iter().zip(places).map(Sighting::from).collect();
    sightings.sort_by_cached_key(Sighting::urgency);
    sightings
}

/// All that a scan of `project` cannot vouch for, given the `private` names.
pub(crate) fn unchecked(project: &dyn Project, private: &BTreeSet<PackageName>) -> Vec<Unchecked> {
    let reason = "it is private, so its name was not sent to OSV";
    let private = private.iter().map(|package| Unchecked::new(package.clone(), reason));
    project.unchecked().into_iter().chain(private).chain(project.unseen()).collect()
}

/// The project's own name, or else its folder's.
pub(crate) fn display_name(project: &dyn Project, root: &Path) -> String {
    let folder = || root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    project.name().map_or_else(folder, str::to_owned)
}
