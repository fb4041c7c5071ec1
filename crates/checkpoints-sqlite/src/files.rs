//! File-system steps that the other modules share.

use std::fs::{DirBuilder, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt as _;
use std::path::{Path, PathBuf};

use checkpoints::StoreError;
use fs_err::File;

/// A lock on a file or folder, held until it is dropped or the process dies.
#[derive(Debug)]
pub(crate) struct Lock(File);

impl Lock {
    /// Locks `path`, unless someone else has.
    pub(crate) fn try_exclusive(path: &Path) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) fn exclusive(file: File) -> io::Result<Self> {
        file.lock().map(|()| Self(file))
    }

    pub(crate) fn shared(file: File) -> io::Result<Self> {
        file.lock_shared().map(|()| Self(file))
    }

    pub(crate) const fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the descriptor.
        let _ = self.0.unlock();
    }
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| {
        io::Error::new(error.kind(), format!("failed to create `{}`: {error}", path.display()))
    })
}

pub(crate) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// The length of the regular file at `path`, if that is what is there.
pub(crate) fn file_len(path: &Path) -> io::Result<Option<u64>> {
    let metadata = if_present(fs_err::metadata(path))?;
    Ok(metadata.filter(std::fs::Metadata::is_file).map(|metadata| metadata.len()))
}

/// What is in `folder`, which need not exist.
pub(crate) fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = if_present(fs_err::read_dir(folder))?;
    listing.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Keeps work that grows with a blob's size off the async threads.
pub(crate) async fn unblocked<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, StoreError> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(io::Error::other)??)
}
