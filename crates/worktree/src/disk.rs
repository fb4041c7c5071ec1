//! File operations that never follow a link inside a project.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use vocab::Digest;

use crate::RelativePath;
use crate::path::as_path;

const STAGED_PREFIX: &str = ".lockmend-staged-";

/// What stands at a path.
pub(crate) enum Found {
    Nothing,
    /// A file or a link stands where the path needs a folder.
    Obstacle,
    Entry(Metadata),
}

/// Looks at `path` without following any link below `root`.
pub(crate) fn inspect(root: &Path, path: &RelativePath) -> io::Result<Found> {
    for folder in path.folders() {
        match metadata(&root.join(as_path(folder)))? {
            None => return Ok(Found::Nothing),
            Some(metadata) if !metadata.is_dir() => return Ok(Found::Obstacle),
            Some(_) => {}
        }
    }
    Ok(metadata(&root.join(path))?.map_or(Found::Nothing, Found::Entry))
}

/// The metadata of `path` itself, if it exists.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    match fs_err::symlink_metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        found => found.map(Some),
    }
}

/// Waits until no other lockmend is reading or writing the project, and holds it until dropped.
///
/// The lock is on the folder itself, so it leaves no file and ends with the process.
pub(crate) fn lock(root: &Path) -> io::Result<fs_err::File> {
    let folder = fs_err::File::open(root)?;
    folder.lock()?;
    Ok(folder)
}

/// The temporary file for `path`. Its name is fixed, so a retry replaces a leftover one.
pub(crate) fn staged_path(path: &Path) -> PathBuf {
    let name = Digest::of(path.file_name().unwrap_or_default().as_bytes()).to_hex();
    path.with_file_name(format!("{STAGED_PREFIX}{}", &name[..16]))
}

pub(crate) fn is_staged(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_bytes().starts_with(STAGED_PREFIX.as_bytes()))
}
