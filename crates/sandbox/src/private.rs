//! The folders that exist for one step only.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A step's home and temporary folder, removed on drop.
pub(crate) struct Private(TempDir);

impl Private {
    pub(crate) fn create() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let private = Self(builder.prefix("lockmend-").permissions(owner_only()).tempdir()?);
        fs_err::create_dir(private.home())?;
        fs_err::create_dir(private.temp())?;
        Ok(private)
    }

    /// The folder that holds the other two. The step cannot write to it.
    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.path().join("home")
    }

    pub(crate) fn temp(&self) -> PathBuf {
        self.path().join("tmp")
    }
}

impl Drop for Private {
    /// Unlocks any read-only folders that the step left, which would stop their removal.
    fn drop(&mut self) {
        let mut pending = vec![self.path().to_owned()];
        while let Some(folder) = pending.pop() {
            let _ = fs_err::set_permissions(&folder, owner_only());
            let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
            let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            pending.extend(folders.map(|entry| entry.path()));
        }
    }
}

fn owner_only() -> Permissions {
    Permissions::from_mode(0o700)
}
