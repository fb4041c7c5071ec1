//! The files of a run that are not its record: documents, scratch space and the cancel marker.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write as _};
use std::os::unix::fs::{DirBuilderExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

use checkpoints::Blob;
use ledger::Document;
use vocab::{Digest, RunId};

const OWNER_ONLY: u32 = 0o700;

/// `runs/<run id>` in the state folder. A backend may keep the record there too.
#[derive(Debug)]
pub(crate) struct RunFolder(PathBuf);

impl RunFolder {
    pub(crate) fn new(state_dir: &Path, run: RunId) -> Self {
        Self(state_dir.join("runs").join(run.to_string()))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn document(&self, document: Document) -> PathBuf {
        self.0.join(document.file_name())
    }

    /// The digest of each document that is there now.
    pub(crate) fn published(&self) -> io::Result<BTreeMap<Document, Digest>> {
        let mut found = BTreeMap::new();
        for document in Document::ALL {
            let path = self.document(document);
            if path.is_file()
                && let Some(bytes) = if_present(fs_err::read(path))?
            {
                found.insert(document, Digest::of(&bytes));
            }
        }
        Ok(found)
    }

    /// Replaces a document in one step. The rename needs no sync: if it is lost, the next writer
    /// publishes again, whereas a torn file would look edited.
    pub(crate) fn publish(&self, document: Document, content: &Blob) -> io::Result<()> {
        let staged = self.scratch()?.join(format!(".{}", document.file_name()));
        let mut file = fs_err::File::create(&staged)?;
        file.write_all(content.bytes())?;
        file.sync_data()?;
        fs_err::rename(staged, self.document(document))
    }

    pub(crate) fn withdraw(&self, document: Document) -> io::Result<()> {
        if_present(fs_err::remove_file(self.document(document))).map(drop)
    }

    pub(crate) fn scratch(&self) -> io::Result<PathBuf> {
        let path = self.0.join("scratch");
        create_private_dir(&path)?;
        Ok(path)
    }

    pub(crate) fn clear_scratch(&self) -> io::Result<()> {
        remove_tree(&self.0.join("scratch"))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.marker().exists()
    }

    pub(crate) fn mark_cancelled(&self) -> io::Result<()> {
        fs_err::write(self.marker(), "")
    }

    pub(crate) fn clear_cancelled(&self) -> io::Result<()> {
        if_present(fs_err::remove_file(self.marker())).map(drop)
    }

    fn marker(&self) -> PathBuf {
        self.0.join("cancelled")
    }
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(path).map_err(|error| {
        io::Error::new(error.kind(), format!("failed to create `{}`: {error}", path.display()))
    })
}

/// Removes a folder, even if a project's scripts left parts of it read-only.
pub(crate) fn remove_tree(path: &Path) -> io::Result<()> {
    match if_present(fs_err::remove_dir_all(path)) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            unlock_tree(path)?;
            fs_err::remove_dir_all(path)
        }
        other => other.map(drop),
    }
}

fn unlock_tree(path: &Path) -> io::Result<()> {
    if fs_err::symlink_metadata(path)?.is_dir() {
        fs_err::set_permissions(path, Permissions::from_mode(OWNER_ONLY))?;
        for entry in fs_err::read_dir(path)? {
            unlock_tree(&entry?.path())?;
        }
    }
    Ok(())
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
