//! A manager's own cache, which runs share, and which is replaced once it is found damaged.
//!
//! Other runs may be reading a damaged cache, so it is only marked. New work goes to a folder
//! beside it, and the first run to find it unused empties it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fs_err::File;

use crate::files;

const MARK: &str = "discarded";

pub(super) struct Cache {
    /// The first folder. The others have a number after its name.
    first: PathBuf,
    current: Mutex<Folder>,
}

/// One folder of a cache, which nobody empties while this is held.
pub(super) struct Folder {
    path: PathBuf,
    is_inherited: bool,
    _lock: File,
}

impl Cache {
    pub(super) fn open(first: PathBuf) -> io::Result<Self> {
        let mut sound = Vec::new();
        for path in paths(&first).take_while(|path| path.exists()) {
            sound.extend(Folder::open(&path)?);
        }
        let filled = sound.into_iter().find(|folder| folder.is_inherited);
        let current = filled.map_or_else(|| empty_folder(&first), Ok)?;
        Ok(Self { first, current: Mutex::new(current) })
    }

    /// The real path of the folder in use.
    pub(super) fn path(&self) -> PathBuf {
        self.current().path.clone()
    }

    /// Whether the folder in use holds what earlier runs left.
    pub(super) fn is_inherited(&self) -> bool {
        self.current().is_inherited
    }

    /// Keeps every later step and run from the folder in use.
    pub(super) fn discard(&self) -> io::Result<()> {
        self.current().set_discarded(true)?;
        *self.current() = empty_folder(&self.first)?;
        Ok(())
    }

    /// Goes on in an empty folder that later runs do not use, and returns the one that was in use.
    pub(super) fn set_aside(&self) -> io::Result<Folder> {
        let spare = empty_folder(&self.first)?;
        spare.set_discarded(true)?;
        Ok(std::mem::replace(&mut self.current(), spare))
    }

    /// Has later runs use the folder in use, in place of the one that was set aside.
    pub(super) fn supersede(&self, damaged: &Folder) -> io::Result<()> {
        damaged.set_discarded(true)?;
        self.current().set_discarded(false)
    }

    fn current(&self) -> MutexGuard<'_, Folder> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Folder {
    /// `None` if it is discarded and still in use.
    fn open(path: &Path) -> io::Result<Option<Self>> {
        fs_err::create_dir_all(path)?;
        let (lock, mark) = (File::open(path)?, path.join(MARK));
        if mark.exists() && lock.try_lock().is_ok() {
            // The mark goes last, so that a kill leaves no half of a cache in use.
            for entry in fs_err::read_dir(path)? {
                let entry = entry?.path();
                if entry != mark {
                    files::remove(&entry)?;
                }
            }
            files::remove(&mark)?;
        }
        lock.lock_shared()?;
        if mark.exists() {
            return Ok(None);
        }
        let is_inherited = fs_err::read_dir(path)?.next().is_some();
        Ok(Some(Self { path: fs_err::canonicalize(path)?, is_inherited, _lock: lock }))
    }

    fn set_discarded(&self, is_discarded: bool) -> io::Result<()> {
        let mark = self.path.join(MARK);
        if is_discarded { files::replace(&mark, b"") } else { files::remove(&mark) }
    }
}

fn paths(first: &Path) -> impl Iterator<Item = PathBuf> {
    let others = (1_u32..).map(|number| first.with_extension(number.to_string()));
    std::iter::once(first.to_owned()).chain(others)
}

fn empty_folder(first: &Path) -> io::Result<Folder> {
    for path in paths(first) {
        if let Some(folder) = Folder::open(&path)?.filter(|folder| !folder.is_inherited) {
            return Ok(folder);
        }
    }
    Err(io::Error::other("every folder of the package cache is in use"))
}

#[cfg(test)]
mod tests {
    use super::Cache;

    #[test]
    fn a_discarded_cache_is_emptied_only_once_nobody_reads_it() {
        let parent = tempfile::tempdir().unwrap();
        let open = || Cache::open(parent.path().join("npm")).unwrap();
        let reader = open();
        let file = reader.path().join("package");
        fs_err::write(&file, "").unwrap();

        open().discard().unwrap();
        assert!(!open().path().join("package").exists() && file.exists());
        drop(reader);
        open();
        assert!(!file.exists());
    }
}
