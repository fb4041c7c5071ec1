//! Finds the projects of a repository that has several lockfiles.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use model::PackageName;

use super::{FixRequest, Remediator};
use crate::{Error, FaultKind, Files, ManagerName, Unchecked};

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
        let own = self.detect(folder, manager).map(|(_, root)| root);
        match &own {
            Ok(root) if !is_recursive => return Ok(vec![root.clone()]),
            Err(error) if error.fault_kind() != Some(FaultKind::NoProject) => {
                return own.map(|it| vec![it]);
            }
            _ => {}
        }
        let mut found = self.below(&fs_err::canonicalize(folder)?, manager);
        if found.is_empty() || own.is_ok() {
            found.insert(own?);
        }
        Ok(found.into_iter().collect())
    }

    /// The projects below the one in `root` that `request` is not for.
    pub(super) fn left_out(&self, root: &Path, request: &FixRequest) -> Vec<Unchecked> {
        // Whatever is worked on together was found in this same way.
        if !request.together.is_empty() {
            return Vec::new();
        }
        let entry = |project: PathBuf| {
            let folder = project.strip_prefix(root).ok()?.to_string_lossy();
            let reason = format!(
                "{} is a project with its own lockfile, which `--recursive` takes",
                vocab::plain_line(&folder)
            );
            Some(Unchecked::new(PackageName::of_folder(&folder)?, reason))
        };
        self.below(root, None).into_iter().filter_map(entry).collect()
    }

    fn below(&self, top: &Path, manager: Option<&ManagerName>) -> BTreeSet<PathBuf> {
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
            entry.file_type().is_some_and(|kind| kind.is_dir()) && !is_skipped
        };
        let mut walk = WalkBuilder::new(top);
        walk.hidden(false).ignore(false).git_global(false).filter_entry(is_wanted);
        // Outside a repository its own `.gitignore` files still count, and those above it do not.
        let is_in_git = top.ancestors().any(|folder| folder.join(".git").exists());
        walk.require_git(is_in_git).parents(is_in_git);
        let has_lockfile = |folder: &Path| {
            self.plugins.iter().flat_map(|it| it.lockfiles).any(|name| folder.join(name).exists())
        };
        let root_of = |folder: PathBuf| match self.detect(&folder, manager) {
            Ok((plugin, root)) if manager.is_some() => {
                let read = plugin.operations.read(Files::on_disk(&root), manager);
                read.err()
                    .is_none_or(|it| it.fault_kind() != Some(FaultKind::NoProject))
                    .then_some(root)
            }
            Ok((_, root)) => Some(root),
            // One that cannot be read fails in its turn.
            Err(error) => (error.fault_kind() != Some(FaultKind::NoProject)).then_some(folder),
        };
        let folders =
            walk.build().flatten().filter(|it| it.depth() > 0).map(ignore::DirEntry::into_path);
        folders
            .filter(|folder| has_lockfile(folder))
            .filter_map(root_of)
            .filter(|it| it != top)
            .collect()
    }
}
