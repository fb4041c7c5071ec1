//! Copies of a snapshot on disk, and what changed in one.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use fs_err::os::unix::fs::{OpenOptionsExt, symlink};

use crate::disk::{self, Found};
use crate::path::as_path;
use crate::snapshot::Entry;
use crate::{Changes, Error, RelativePath, Snapshot};

impl Snapshot {
    /// Writes the project, with `changes` made, into `folder`, which must be empty or missing.
    pub fn materialise(&self, changes: &Changes, folder: &Path) -> Result<(), Error> {
        let project = self.with(changes)?;
        fs_err::create_dir_all(folder)?;
        if fs_err::read_dir(folder)?.next().is_some() {
            let message = format!("`{}` is not empty", folder.display());
            return Err(io::Error::new(ErrorKind::DirectoryNotEmpty, message).into());
        }
        let mut last_parent = None;
        for path in project.paths() {
            let parent = path.folders().next_back();
            if parent != last_parent {
                fs_err::create_dir_all(folder.join(as_path(parent.unwrap_or_default())))?;
                last_parent = parent;
            }
        }
        // With every folder made first, no write can pass through a link, even on a file system
        // where two spellings name one file.
        for (path, entry) in &project.entries {
            match entry {
                Entry::Link(target) => symlink(as_path(target), folder.join(path))?,
                Entry::File(file) => fs_err::File::options()
                    .write(true)
                    .create_new(true)
                    .mode(if file.executable { 0o755 } else { 0o644 })
                    .open(folder.join(path))?
                    .write_all(&file.bytes)?,
            }
        }
        Ok(())
    }

    /// This project with its filtered files as they now are in `root`, if a name of theirs is
    /// `wanted`. One that is no longer a plain file there is left out.
    pub fn unfiltered(&self, root: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Self, Error> {
        let mut live = Changes::default();
        let names = self.paths().filter(|name| wanted(name.as_path()));
        for path in names.filter_map(|name| self.real_path(name).ok()) {
            if !self.file(path.as_bytes()).is_some_and(|file| file.filtered) {
                continue;
            }
            match disk::inspect(root, &path)? {
                Found::Entry(entry) if entry.is_file() => {
                    let bytes = fs_err::read(root.join(&path))?;
                    live.write(path, bytes);
                }
                _ => live.delete(path),
            }
        }
        self.with(&live)
    }

    /// How `paths`, each a file or a folder, differ between this snapshot and the `copy` of it.
    ///
    /// A link in the copy is an error unless the snapshot has it too, so nothing from outside the
    /// copy can enter a patch.
    pub fn changes_in(&self, copy: &Path, paths: &[RelativePath]) -> Result<Changes, Error> {
        let mut changes = Changes::default();
        for path in paths {
            let real = self.real_path(path)?;
            let known = self.below(real.as_bytes()).map(|(path, _)| path).chain([&real]);
            for path in known.filter(|path| self.file(path.as_bytes()).is_some()) {
                changes.delete(path.clone());
            }
            // A tool that saves by renaming puts a file where the link was.
            let is_file = matches!(disk::inspect(copy, path)?, Found::Entry(at) if at.is_file());
            if is_file {
                changes.write(real, fs_err::read(copy.join(path))?);
            } else {
                self.gather(copy, real, &mut changes)?;
            }
        }
        let edits = self.edits(&changes)?.into_iter();
        Ok(Changes(edits.map(|edit| (edit.path, edit.after.cloned())).collect()))
    }

    fn gather(&self, copy: &Path, path: RelativePath, changes: &mut Changes) -> Result<(), Error> {
        let on_disk = copy.join(&path);
        match disk::inspect(copy, &path)? {
            Found::Nothing => {}
            Found::Entry(entry) if entry.is_file() => changes.write(path, fs_err::read(on_disk)?),
            Found::Entry(entry) if entry.is_dir() => {
                for child in fs_err::read_dir(on_disk)? {
                    let child = RelativePath::new(path.as_path().join(child?.file_name()))?;
                    self.gather(copy, child, changes)?;
                }
            }
            Found::Entry(_) if matches!(self.entries.get(&path), Some(Entry::Link(_))) => {}
            Found::Entry(_) | Found::Obstacle => return Err(Error::NotAFile(path)),
        }
        Ok(())
    }
}
