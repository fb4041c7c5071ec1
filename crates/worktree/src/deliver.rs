//! Delivery to the working tree, and to a patch file.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;

use crate::disk::{self, Found, staged_path};
use crate::path::as_path;
use crate::snapshot::File;
use crate::{Changes, Error, RelativePath, Snapshot};

/// A file that delivery must write or delete.
struct FileUpdate<'a> {
    path: &'a RelativePath,
    current: Option<Metadata>,
    wanted: Option<&'a File>,
}

/// Makes `changes` in the working tree at `root`, and undoes what only the `earlier` deliveries of
/// this run made. Returns every file that now differs from the snapshot.
///
/// Each such file, and each of the `inputs` that the changes were computed from, must equal its form
/// in the snapshot, in an earlier delivery or in this one. If one does not, or the disk is full,
/// nothing is written.
pub fn write_tree(
    root: &Path,
    snapshot: &Snapshot,
    inputs: &[RelativePath],
    earlier: &[Changes],
    changes: &Changes,
) -> Result<Vec<RelativePath>, Error> {
    let target = snapshot.with(changes)?;
    let mut known = vec![snapshot.clone()];
    let mut paths = BTreeSet::new();
    for delivery in earlier.iter().chain([changes]) {
        known.push(snapshot.with(delivery)?);
        for edit in snapshot.edits(delivery)? {
            edit.check_deliverable()?;
            paths.insert(edit.path);
        }
    }

    let _lock = disk::lock(root)?;
    discard_staged(root, &paths)?;
    // A filtered file cannot be compared, and a link that leaves the project was never read.
    let inputs = inputs.iter().filter_map(|path| snapshot.real_path(path).ok());
    let inputs = inputs.filter(|path| snapshot.file(path.as_bytes()).is_none_or(|it| !it.filtered));
    plan(root, &inputs.collect(), &known, &target)?;
    let updates = plan(root, &paths, &known, &target)?;
    if let Err(error) = stage_all(root, &updates) {
        discard_staged(root, &paths)?;
        remove_empty_folders(root, &paths, snapshot);
        return Err(error.into());
    }
    commit(root, updates)?;
    remove_empty_folders(root, &paths, &target);
    Ok(snapshot.edits(changes)?.into_iter().map(|edit| edit.path).collect())
}

/// Takes back the `deliveries` of one run, unless one of their files has been edited since.
/// Returns the files that it restored.
pub fn restore_tree(
    root: &Path,
    snapshot: &Snapshot,
    deliveries: &[Changes],
) -> Result<Vec<RelativePath>, Error> {
    let mut written = BTreeSet::new();
    for delivery in deliveries {
        written.extend(snapshot.edits(delivery)?.into_iter().map(|edit| edit.path));
    }
    written.retain(|path| fs_err::read(root.join(path)).ok().as_deref() != snapshot.read(path));
    match write_tree(root, snapshot, &[], deliveries, &Changes::default()) {
        Err(Error::Conflict(path)) => Err(Error::EditedSince(path)),
        other => other.map(|_| Vec::from_iter(written)),
    }
}

/// Writes `diff` to the file at `path`, which then holds its old contents or all of the new.
pub fn write_patch(path: &Path, diff: &str) -> Result<(), Error> {
    let current = fs_err::metadata(path).ok();
    if current.as_ref().is_some_and(|current| !current.is_file()) {
        // A pipe or a device is written to, never replaced.
        return Ok(fs_err::write(path, diff)?);
    }
    let path = fs_err::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = disk::lock(path.parent().unwrap_or(&path))?;
    remove_if_present(&staged_path(&path))?;
    let file = File { bytes: diff.as_bytes().into(), ..File::default() };
    if let Err(error) = stage(&path, &file, current.as_ref()) {
        remove_if_present(&staged_path(&path))?;
        return Err(error.into());
    }
    fs_err::rename(staged_path(&path), &path)?;
    Ok(folder.sync_all()?)
}

fn plan<'a>(
    root: &Path,
    paths: &'a BTreeSet<RelativePath>,
    known: &[Snapshot],
    target: &'a Snapshot,
) -> Result<Vec<FileUpdate<'a>>, Error> {
    let mut updates = Vec::new();
    for path in paths {
        let (current, bytes) = match disk::inspect(root, path)? {
            Found::Nothing => (None, None),
            Found::Entry(entry) if entry.is_file() => {
                (Some(entry), Some(fs_err::read(root.join(path))?))
            }
            Found::Entry(_) | Found::Obstacle => return Err(Error::Conflict(path.clone())),
        };
        let is_as_in = |snapshot: &Snapshot| snapshot.read(path) == bytes.as_deref();
        if !known.iter().any(is_as_in) {
            return Err(Error::Conflict(path.clone()));
        }
        if !is_as_in(target) {
            updates.push(FileUpdate { path, current, wanted: target.file(path.as_bytes()) });
        }
    }
    Ok(updates)
}

/// Writes the new contents to temporary files, so a full disk leaves the project untouched.
fn stage_all(root: &Path, updates: &[FileUpdate<'_>]) -> io::Result<()> {
    for update in updates {
        let Some(file) = update.wanted else { continue };
        let path = root.join(update.path);
        fs_err::create_dir_all(path.parent().unwrap_or(root))?;
        stage(&path, file, update.current.as_ref())?;
    }
    Ok(())
}

fn stage(path: &Path, file: &File, replaced: Option<&Metadata>) -> io::Result<()> {
    let mode = replaced.map_or(if file.executable { 0o777 } else { 0o666 }, MetadataExt::mode);
    let mut staged =
        fs_err::File::options().write(true).create_new(true).mode(mode).open(staged_path(path))?;
    if let Some(replaced) = replaced {
        // Only root may give a file away, as it does in a container on a mounted project.
        let _ = fchown(staged.file(), Some(replaced.uid()), Some(replaced.gid()));
        staged.set_permissions(replaced.permissions())?;
    }
    staged.write_all(&file.bytes)?;
    staged.sync_all()
}

fn commit(root: &Path, mut updates: Vec<FileUpdate<'_>>) -> io::Result<()> {
    // New files, then replaced ones, then deletions: a lockfile never names a missing archive.
    updates.sort_by_key(|update| (update.wanted.is_none(), update.current.is_some()));
    let mut folders = BTreeSet::<PathBuf>::new();
    for update in updates {
        let path = root.join(update.path);
        match update.wanted {
            Some(_) => fs_err::rename(staged_path(&path), &path)?,
            None => fs_err::remove_file(&path)?,
        }
        folders.extend(update.path.as_path().ancestors().skip(1).map(|folder| root.join(folder)));
    }
    folders.into_iter().try_for_each(|folder| fs_err::File::open(folder)?.sync_all())
}

fn discard_staged(root: &Path, paths: &BTreeSet<RelativePath>) -> io::Result<()> {
    for path in paths {
        if !matches!(disk::inspect(root, path)?, Found::Obstacle) {
            remove_if_present(&staged_path(&root.join(path)))?;
        }
    }
    Ok(())
}

fn remove_if_present(path: &Path) -> io::Result<()> {
    disk::metadata(path)?.map_or(Ok(()), |_| fs_err::remove_file(path))
}

/// Removes the folders above `paths` that are empty, and that `project` does not have.
fn remove_empty_folders(root: &Path, paths: &BTreeSet<RelativePath>, project: &Snapshot) {
    for folder in paths.iter().flat_map(|path| path.folders().rev()) {
        if project.below(folder).next().is_none() {
            // This fails on a folder that holds anything, which is then meant to stay.
            let _ = fs_err::remove_dir(root.join(as_path(folder)));
        }
    }
}
