//! Finding a project on disk, and reading it.

use std::io;
use std::path::{Path, PathBuf};

use npm_graph::{Files, Listing, MAX_FILE_BYTES, Manager, Part, Project, ReadError, Survey};

use crate::Error;
use crate::files::{is_absence, read_bounded};

const RUSH_FOLDER: &str = "common/config/rush";

/// The real path of the project that `start` is in, or is a workspace member of.
///
/// A package with no lockfile is its own root, unless a project above lists it as a member, so
/// that an enclosing project is never changed by surprise.
pub fn find_root(start: &Path) -> Result<PathBuf, Error> {
    let start = fs_err::canonicalize(start)?;
    let mut package: Option<&Path> = None;
    for folder in start.ancestors() {
        let (files, rush) = (Folder(folder), folder.join(RUSH_FOLDER));
        if is_rush(&rush) && npm_graph::has_lockfile(&Folder(&rush)).unwrap_or(false) {
            return Ok(rush);
        }
        let is_root = match npm_graph::has_lockfile(&files) {
            Ok(true) => match package.and_then(|package| package.strip_prefix(folder).ok()) {
                Some(member) => npm_graph::is_member(&files, &member.to_string_lossy()),
                None => Ok(true),
            },
            // A folder above that cannot be listed is no project of this user's.
            Err(_) if folder != start => Ok(false),
            other => other,
        };
        if is_root.map_err(in_project(folder))? {
            return Ok(workspace_around(folder).unwrap_or(folder).to_owned());
        }
        package = package.or(folder.join("package.json").is_file().then_some(folder));
        // A repository with no package is no part of a project that happens to lie around it.
        if package.is_none() && folder.join(".git").exists() {
            break;
        }
    }
    let folder = package.unwrap_or(&start);
    Err(in_project(folder)(ReadError::NoLockfile { manager: None }))
}

/// Whether `folder` is where Rush keeps the lockfile of a repository, or of one of its subspaces.
fn is_rush(folder: &Path) -> bool {
    let config = folder.ancestors().skip(1).take(2).find(|it| it.ends_with("common/config"));
    config.and_then(|it| it.ancestors().nth(2)).is_some_and(|it| it.join("rush.json").is_file())
}

/// The root of the pnpm workspace in which `folder` is a member with a lockfile of its own.
fn workspace_around(folder: &Path) -> Option<&Path> {
    let root = folder.ancestors().find(|it| it.join("pnpm-workspace.yaml").is_file())?;
    let members = npm_graph::separate_members(&Folder(root)).ok()?;
    members.iter().any(|member| root.join(&**member) == folder).then_some(root)
}

/// Each lockfile of the `project` in `root`. There are none if it has only one.
pub fn parts_of(root: &Path, project: &Project) -> Result<Vec<Part>, Error> {
    npm_graph::parts(&Folder(root), project).map_err(in_project(root))
}

/// Reads the project in `root`, whose lockfile must be in step with its manifests.
pub fn read_project(root: &Path, choice: Option<Manager>) -> Result<Project, Error> {
    survey_in_step(root, choice).map(|survey| survey.project)
}

/// The same, with what the lockfile cannot show.
pub fn survey_in_step(root: &Path, choice: Option<Manager>) -> Result<Survey, Error> {
    if is_rush(root) {
        return Err(Error::Rush);
    }
    npm_graph::survey_in_step(&Folder(root), choice).map_err(in_project(root))
}

/// Reads the project in `root` in order to scan it, which a lockfile alone is enough for.
pub fn survey_project(root: &Path, choice: Option<Manager>) -> Result<Survey, Error> {
    npm_graph::survey(&Folder(root), choice).map_err(in_project(root))
}

fn in_project(root: &Path) -> impl FnOnce(ReadError) -> Error {
    move |source| Error::Project { root: root.to_owned(), source }
}

/// A project's files, on disk.
pub struct Folder<'a>(pub &'a Path);

impl Files for Folder<'_> {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        read_bounded(&self.0.join(path), MAX_FILE_BYTES)
    }

    fn list(&self, folder: &str) -> io::Result<Listing> {
        let mut listing = Listing::default();
        let entries = match fs_err::read_dir(self.0.join(folder)) {
            Err(error) if is_absence(&error) => return Ok(listing),
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            let kind = entry.file_type()?;
            // A link to a folder counts as neither, since following one can lead in a circle.
            if kind.is_dir() {
                listing.folders.push(name);
            } else if kind.is_file() || entry.path().is_file() {
                listing.files.push(name);
            }
        }
        Ok(listing)
    }
}
