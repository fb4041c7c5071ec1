//! The files that a session works from, and the copies that it makes of them.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use worktree::{Changes, Snapshot};

use crate::Error;

/// The untouched project's files.
#[derive(Default)]
pub(crate) struct Originals {
    pub(crate) snapshot: Snapshot,
    /// The files outside the project that it uses, by their paths in its repository.
    pub(crate) surroundings: Option<Snapshot>,
}

/// A copy of the project, which is removed when this is dropped.
#[derive(Debug)]
pub struct WorkCopy {
    pub(crate) path: PathBuf,
    _parent: TempDir,
}

impl WorkCopy {
    /// The project's folder in it.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Originals {
    /// How many folders above the project are copied with it.
    pub(crate) fn depth(&self) -> usize {
        let folder = self.surroundings.as_ref().and(self.snapshot.folder_in_repository());
        folder.map_or(0, |it| it.iter().count())
    }

    /// The copy keeps the name of `root`, which some managers give to a package that has none.
    pub(crate) fn copy(
        &self,
        root: &Path,
        changes: &Changes,
        scratch: &Path,
    ) -> Result<WorkCopy, Error> {
        let mut builder = tempfile::Builder::new();
        let parent = builder
            .prefix("copy-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(scratch)?;
        let top = root.ancestors().nth(self.depth()).and_then(Path::file_name);
        let mut path = parent.path().join(top.unwrap_or("project".as_ref()));
        if let Some(surroundings) = &self.surroundings {
            surroundings.materialise(&Changes::default(), &path)?;
            path.extend(self.snapshot.folder_in_repository());
        }
        self.snapshot.materialise(changes, &path)?;
        Ok(WorkCopy { path, _parent: parent })
    }
}
