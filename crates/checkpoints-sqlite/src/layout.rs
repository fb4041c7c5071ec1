//! Where things are in the state folder.

use std::io;
use std::path::{Path, PathBuf};

use vocab::{Digest, RunId};

use crate::files::entries;

pub(crate) const DATABASE: &str = "checkpoints.sqlite";
pub(crate) const BLOBS: &str = "blobs";

#[derive(Debug, Clone)]
pub(crate) struct Layout {
    pub(crate) root: PathBuf,
    pub(crate) runs: PathBuf,
    pub(crate) anchors: PathBuf,
    pub(crate) cases: PathBuf,
    pub(crate) staging: PathBuf,
}

impl Layout {
    pub(crate) fn new(root: PathBuf) -> Self {
        // SQLite would take a relative path that starts with `file:` for a URI.
        let root = std::path::absolute(&root).unwrap_or(root);
        let [runs, anchors, cases, staging] =
            ["runs", "anchors", "cases", "staging"].map(|name| root.join(name));
        Self { root, runs, anchors, cases, staging }
    }

    pub(crate) fn run(&self, run: RunId) -> PathBuf {
        self.runs.join(run.to_string())
    }

    pub(crate) fn staged(&self, run: RunId) -> PathBuf {
        self.staging.join(run.to_string())
    }

    pub(crate) fn anchor(&self, run: RunId) -> PathBuf {
        self.anchors.join(run.to_string())
    }

    /// A case is any text, so its folder is named by its digest.
    pub(crate) fn case(&self, case: &str) -> PathBuf {
        self.cases.join(Digest::of(case.as_bytes()).to_hex())
    }
}

/// The runs that `folder` has entries for, greatest id first.
pub(crate) fn runs_in(folder: &Path) -> io::Result<Vec<RunId>> {
    let paths = entries(folder)?;
    let mut runs: Vec<RunId> =
        paths.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect();
    runs.sort_unstable_by(|a, b| b.cmp(a));
    Ok(runs)
}
