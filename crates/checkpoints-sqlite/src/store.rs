//! Creating, finding and removing runs.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use checkpoints::{CheckpointStore, Genesis, Lease, StoreError, StoredRun};
use vocab::RunId;

use crate::anchor;
use crate::blobs::BlobFolder;
use crate::database::Database;
use crate::files::{Lock, create_private_dir, entries, if_present, sync, unblocked};
use crate::handle::Handle;
use crate::layout::{BLOBS, DATABASE, Layout, runs_in};

/// A staged folder is locked just after it is made. One this old with no lock has lost its process.
const ABANDONED_AFTER: Duration = Duration::from_mins(1);

/// The runs in one state folder.
#[derive(Debug, Clone)]
pub struct SqliteStore {
    layout: Layout,
}

impl SqliteStore {
    /// Touches nothing: `state_dir` is made with the first run.
    pub fn new(state_dir: impl Into<PathBuf>) -> Self {
        Self { layout: Layout::new(state_dir.into()) }
    }

    fn exists(&self, run: RunId) -> io::Result<bool> {
        Ok(if_present(fs_err::metadata(self.layout.run(run)))?.is_some_and(|it| it.is_dir()))
    }

    fn lock(&self, run: RunId) -> Result<Lock, StoreError> {
        let lock = if_present(Lock::try_exclusive(&self.layout.run(run)))?;
        // Asked second, since whoever had the lock may have been removing the run.
        match (lock, self.exists(run)?) {
            (Some(lock), true) => lock.ok_or(StoreError::Busy(run)),
            _ => Err(StoreError::NotFound(run)),
        }
    }

    /// Fills the staged folder and what stands outside it, then moves it among the runs.
    async fn build(&self, genesis: Genesis) -> Result<(), StoreError> {
        let Genesis { run, case, header, anchor, blobs } = genesis;
        let layout = self.layout.clone();
        let staged = layout.staged(run);
        Database::new(run, staged.join(DATABASE)).create(&header).await?;

        unblocked(move || {
            let folder = BlobFolder(staged.join(BLOBS));
            create_private_dir(&folder.0)?;
            blobs.iter().try_for_each(|blob| folder.put(blob))?;
            anchor::create(&layout.anchor(run), &anchor)?;
            let mut changed = vec![folder.0, staged, layout.anchors.clone(), layout.root.clone()];
            if let Some(case) = case {
                let index = layout.case(&case);
                create_private_dir(&index)?;
                fs_err::File::create(index.join(run.to_string()))?;
                changed.extend([index, layout.cases]);
            }
            changed.iter().try_for_each(|folder| sync(folder))
        })
        .await?;

        // Outside the blocking task, which a cancellation would not stop.
        Ok(fs_err::rename(self.layout.staged(run), self.layout.run(run))?)
    }

    /// Deletes a staged run that the caller has locked. Its folder goes last, as a reminder.
    fn discard(&self, run: RunId) -> io::Result<()> {
        if !self.exists(run)? {
            if_present(fs_err::remove_file(self.layout.anchor(run)))?;
            for index in entries(&self.layout.cases)? {
                if_present(fs_err::remove_file(index.join(run.to_string())))?;
            }
        }
        if_present(fs_err::remove_dir_all(self.layout.staged(run))).map(drop)
    }

    /// Deletes what killed processes left half made or half removed.
    fn sweep(&self) -> io::Result<()> {
        for run in runs_in(&self.layout.staging)? {
            let staged = self.layout.staged(run);
            let age = fs_err::metadata(&staged)?.modified()?.elapsed().unwrap_or_default();
            if age > ABANDONED_AFTER
                && let Some(_lock) = Lock::try_exclusive(&staged)?
            {
                self.discard(run)?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl CheckpointStore for SqliteStore {
    async fn create(&self, genesis: Genesis) -> Result<Box<dyn Lease>, StoreError> {
        let (layout, run) = (&self.layout, genesis.run);
        // Old litter is no reason to refuse a new run.
        let _ = self.sweep();
        for folder in [&layout.runs, &layout.anchors, &layout.staged(run)] {
            create_private_dir(folder)?;
        }
        let lock = Lock::try_exclusive(&layout.staged(run))?.ok_or(StoreError::Busy(run))?;
        let built =
            if self.exists(run)? { Err(StoreError::Busy(run)) } else { self.build(genesis).await };
        if built.is_err() {
            // On a full disk the space matters now. If this fails too, a later sweep tries again.
            let _ = self.discard(run);
        }
        built?;
        sync(&layout.runs)?;
        Ok(Box::new(Handle::new(layout, run, lock)))
    }

    async fn runs(&self) -> Result<Vec<RunId>, StoreError> {
        Ok(runs_in(&self.layout.runs)?)
    }

    async fn latest(&self, case: &str) -> Result<Option<RunId>, StoreError> {
        // A run is indexed before it appears, and disappears before its entry does.
        for run in runs_in(&self.layout.case(case))? {
            if self.exists(run)? {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    async fn read(&self, run: RunId) -> Result<Box<dyn StoredRun>, StoreError> {
        if !self.exists(run)? {
            return Err(StoreError::NotFound(run));
        }
        Ok(Box::new(Handle::new(&self.layout, run, ())))
    }

    async fn lease(&self, run: RunId) -> Result<Box<dyn Lease>, StoreError> {
        Ok(Box::new(Handle::new(&self.layout, run, self.lock(run)?)))
    }

    async fn remove(&self, run: RunId) -> Result<(), StoreError> {
        let lock = self.lock(run)?;
        let store = self.clone();
        unblocked(move || {
            let (_lock, layout) = (lock, &store.layout);
            create_private_dir(&layout.staging)?;
            fs_err::rename(layout.run(run), layout.staged(run))?;
            sync(&layout.runs)?;
            store.discard(run)?;
            let _ = store.sweep();
            Ok(())
        })
        .await
    }
}
