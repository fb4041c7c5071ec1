//! Reclaims old runs and caches.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;
use workflow::{Listing, StateKind};

use super::Remediator;
use super::ranking::REACHES;
use crate::Error;

/// The folders of the cache whose entries can each be fetched again, besides the plugins'.
/// Nothing else is touched, since the user may have named a folder that holds other things too.
const CACHES: [&str; 4] = ["advisories-v1", CLONES, "models-v1", REACHES];
const CLONES: &str = "clones-v1";
/// The stem of the synced index and feeds. Offline, they could not be fetched again.
const SYNCED: &str = "synced";

/// What [`Remediator::clean`] removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cleaned {
    /// How many runs.
    pub runs: usize,
    /// How many bytes of runs and caches.
    pub bytes: u64,
}

impl Remediator {
    /// The folder for a host's clones, one an entry, which [`clean`](Self::clean) reclaims.
    pub fn clones_dir(&self) -> PathBuf {
        self.config.cache_dir.join(CLONES)
    }

    /// Removes the runs that began, and the cache entries last written, more than `age` ago.
    ///
    /// It keeps a paused or unfinished run until its project has a newer one. It always keeps a
    /// run that is being written, one whose record does not verify, the clones of the runs that it
    /// keeps, and the synced advisories.
    pub async fn clean(&self, age: Duration) -> Result<Cleaned, Error> {
        let cutoff = SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
        let mut cleaned = Cleaned::default();
        let (mut projects, mut kept) = (BTreeSet::new(), BTreeSet::new());
        let mut caches_are_in_use = false;
        for Listing { run, summary, .. } in self.engine.list().await? {
            let Ok(summary) = summary else { continue };
            if !summary.finished {
                caches_are_in_use |=
                    matches!(self.engine.open(run).await, Err(workflow::Error::Busy(_)));
            }
            let is_open = !summary.finished || summary.state == StateKind::AwaitingHumanReview;
            let is_superseded = !projects.insert(summary.project.clone());
            let began = SystemTime::UNIX_EPOCH + Duration::from_millis(run.timestamp_ms());
            if began > cutoff || (is_open && !is_superseded) {
                kept.insert(PathBuf::from(summary.project));
                continue;
            }
            let bytes = Usage::of(&self.engine.folder(run)).bytes;
            match self.engine.remove(run).await {
                Err(workflow::Error::Busy(_)) => continue,
                other => other?,
            }
            cleaned.runs += 1;
            cleaned.bytes += bytes;
        }
        if !caches_are_in_use {
            for name in self.plugins.iter().flat_map(|it| it.cache_folders).chain(&CACHES) {
                let folder = self.config.cache_dir.join(name);
                cleaned.bytes += clean_cache(&folder, cutoff, &kept)?;
            }
        }
        Ok(cleaned)
    }
}

/// An entry stays if one of the `projects` is in it.
fn clean_cache(folder: &Path, cutoff: SystemTime, projects: &BTreeSet<PathBuf>) -> io::Result<u64> {
    let entries = match fs_err::canonicalize(folder).and_then(fs_err::read_dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        entries => entries?,
    };
    let mut freed = 0;
    for entry in entries {
        let entry = entry?;
        let Usage { bytes, written } = Usage::of(&entry.path());
        let next = projects.range(entry.path()..).next();
        let holds_project = next.is_some_and(|project| project.starts_with(entry.path()));
        if written > cutoff
            || holds_project
            || Path::new(&entry.file_name()).file_stem() == Some(SYNCED.as_ref())
        {
            continue;
        }
        if entry.file_type()?.is_dir() {
            fs_err::remove_dir_all(entry.path())?;
        } else {
            fs_err::remove_file(entry.path())?;
        }
        freed += bytes;
    }
    Ok(freed)
}

struct Usage {
    bytes: u64,
    written: SystemTime,
}

impl Usage {
    fn of(path: &Path) -> Self {
        let found = WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
        found.fold(Self { bytes: 0, written: SystemTime::UNIX_EPOCH }, |usage, file| Self {
            bytes: usage.bytes + file.len(),
            written: file.modified().map_or(usage.written, |time| time.max(usage.written)),
        })
    }
}
