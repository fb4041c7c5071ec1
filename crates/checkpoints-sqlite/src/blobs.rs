//! A run's blobs, one file each.

use std::io::{self, Write as _};
use std::path::PathBuf;

use checkpoints::Blob;
use fs_err::File;
use tempfile::NamedTempFile;
use vocab::Digest;

use crate::files::{file_len, sync};

#[derive(Debug, Clone)]
pub(crate) struct BlobFolder(pub(crate) PathBuf);

impl BlobFolder {
    pub(crate) fn get(&self, name: Digest) -> io::Result<Option<Blob>> {
        let path = self.path(name);
        file_len(&path)?.map(|_| fs_err::read(path).map(Blob::new)).transpose()
    }

    pub(crate) fn hash(&self, name: Digest) -> io::Result<Option<Digest>> {
        let path = self.path(name);
        if file_len(&path)?.is_none() {
            return Ok(None);
        }
        let hash = blake3::Hasher::new().update_reader(File::open(path)?)?.finalize();
        Ok(Some(Digest::from_bytes(hash.into())))
    }

    /// Makes the content durable. Its name is too after [`Self::sync_names`].
    ///
    /// The rename comes before the sync, so that one journal commit covers both. A crash between
    /// them can tear only a blob that nothing names yet, and the next `put` replaces that.
    pub(crate) fn put(&self, blob: &Blob) -> io::Result<()> {
        let path = self.path(blob.digest());
        if self.hash(blob.digest())? != Some(blob.digest()) {
            let mut draft = NamedTempFile::new_in(&self.0)?;
            draft.write_all(blob.bytes())?;
            draft.persist(&path)?;
        }
        // One that was there already may be from a writer that was killed before this line.
        sync(&path)
    }

    pub(crate) fn sync_names(&self) -> io::Result<()> {
        sync(&self.0)
    }

    fn path(&self, name: Digest) -> PathBuf {
        self.0.join(name.to_hex())
    }
}
