//! The advisories' part of the cache folder.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use model::Ecosystem;
use vocab::Digest;

/// A folder whose files are only ever replaced whole, so readers need no lock.
#[derive(Debug, Clone)]
pub(crate) struct Cache {
    folder: PathBuf,
    pub(crate) ecosystem: Ecosystem,
}

impl Cache {
    pub(crate) const SYNCED: &str = "synced.index";

    /// npm's files are at the top, and each other ecosystem has a subfolder.
    pub(crate) fn new(cache_dir: &Path, ecosystem: Ecosystem) -> Self {
        let mut folder = cache_dir.join("advisories-v1");
        if ecosystem != Ecosystem::NPM {
            let scheme = if ecosystem.is_semver() { "semver" } else { "text" };
            folder.push(Self::name(ecosystem.osv_name().as_bytes(), scheme));
        }
        Self { folder, ecosystem }
    }

    /// A file name for what is kept about `subject`.
    pub(crate) fn name(subject: &[u8], extension: &str) -> String {
        format!("{}.{extension}", &Digest::of(subject).to_hex()[..32])
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Waits for the lock called `name`, and holds it until the result is dropped.
    pub(crate) fn lock(&self, name: &str) -> io::Result<fs_err::File> {
        fs_err::create_dir_all(&self.folder)?;
        let lock = fs_err::File::create(self.path(&format!("{name}.lock")))?;
        lock.lock()?;
        Ok(lock)
    }

    /// Gives the file `name` all that `write` writes, or leaves it as it was.
    pub(crate) fn replace(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        // Writers take turns with one temporary name, so what a killed one left is written over.
        let _lock = self.lock("write")?;
        let staged = Scratch(self.path("staged"));
        let mut file = BufWriter::new(fs_err::File::create(&staged.0)?);
        write(&mut file)?;
        file.into_inner()?.sync_data()?;
        fs_err::rename(&staged.0, self.path(name))
    }
}

/// A file that is removed when this is dropped.
pub(crate) struct Scratch(pub(crate) PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        // It may have been renamed, or never made.
        let _ = fs_err::remove_file(&self.0);
    }
}
