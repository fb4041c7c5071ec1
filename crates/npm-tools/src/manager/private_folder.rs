//! A temporary folder for credentials, which the next process removes if this one is killed.

use std::io;
use std::os::unix::fs::{MetadataExt as _, PermissionsExt};
use std::path::Path;
use std::sync::Once;

use fs_err::{DirEntry, File};
use tempfile::TempDir;

const PREFIX: &str = "lockmend-session-";

/// Only its owner can enter it. It is locked for as long as it is in use, and removed on drop.
pub(super) struct PrivateFolder {
    folder: TempDir,
    _lock: File,
}

impl PrivateFolder {
    pub(super) fn create() -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        SWEEP.call_once(|| {
            // Old litter is no reason to refuse a step.
            let entries = fs_err::read_dir(tempfile::env::temp_dir()).into_iter().flatten();
            entries.flatten().for_each(|entry| drop(remove_if_abandoned(&entry)));
        });
        let owner_only = PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(owner_only).tempdir()?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_if_abandoned(entry: &DirEntry) -> io::Result<()> {
    if !entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
        return Ok(());
    }
    let (path, metadata) = (entry.path(), entry.metadata()?);
    let is_ours = metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw();
    // An empty one may be so new that its maker has yet to lock it.
    if is_ours && fs_err::read_dir(&path)?.next().is_some() && File::open(&path)?.try_lock().is_ok()
    {
        fs_err::remove_dir_all(path)?;
    }
    Ok(())
}
