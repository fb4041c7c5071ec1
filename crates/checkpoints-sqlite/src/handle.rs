//! One open run.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use checkpoints::{Blob, Lease, StoreError, StoredRun};
use ledger::{Anchor, Memo, StoredHeader, StoredRow};
use tokio::sync::{Mutex, MutexGuard};
use vocab::{Digest, RunId};

use crate::anchor;
use crate::blobs::BlobFolder;
use crate::database::Database;
use crate::files::{Lock, unblocked};
use crate::layout::{BLOBS, DATABASE, Layout};

/// A reader if `L` is `()`, and a lease if it is the run folder's [`Lock`].
pub(crate) struct Handle<L> {
    database: Mutex<Database>,
    blobs: BlobFolder,
    has_new_blobs: AtomicBool,
    anchor: PathBuf,
    /// Last, so that it is freed after the database has closed.
    _lock: L,
}

impl<L> Handle<L> {
    pub(crate) fn new(layout: &Layout, run: RunId, lock: L) -> Self {
        let folder = layout.run(run);
        Self {
            database: Mutex::new(Database::new(run, folder.join(DATABASE))),
            blobs: BlobFolder(folder.join(BLOBS)),
            has_new_blobs: AtomicBool::new(false),
            anchor: layout.anchor(run),
            _lock: lock,
        }
    }

    /// The database, once every blob that the next write could name is durable.
    async fn database_after_blobs(&self) -> Result<MutexGuard<'_, Database>, StoreError> {
        let database = self.database.lock().await;
        if self.has_new_blobs.swap(false, Ordering::SeqCst) {
            let restore = |_: &_| self.has_new_blobs.store(true, Ordering::SeqCst);
            self.blobs.sync_names().inspect_err(restore)?;
        }
        Ok(database)
    }
}

#[async_trait]
impl<L: Send + Sync> StoredRun for Handle<L> {
    async fn header(&self) -> Result<StoredHeader, StoreError> {
        self.database.lock().await.header().await
    }

    async fn anchor(&self) -> Result<Anchor, StoreError> {
        anchor::read(&self.anchor)
    }

    async fn rows(&self) -> Result<Vec<StoredRow>, StoreError> {
        self.database.lock().await.rows().await
    }

    async fn memos(&self) -> Result<Vec<Memo>, StoreError> {
        self.database.lock().await.memos().await
    }

    async fn blob(&self, name: Digest) -> Result<Option<Blob>, StoreError> {
        if let Some(evidence) = self.database.lock().await.evidence(name).await? {
            return Ok(Some(evidence));
        }
        let blobs = self.blobs.clone();
        unblocked(move || blobs.get(name)).await
    }

    async fn hash_blob(&self, name: Digest) -> Result<Option<Digest>, StoreError> {
        if let Some(evidence) = self.database.lock().await.evidence(name).await? {
            return Ok(Some(evidence.digest()));
        }
        let blobs = self.blobs.clone();
        unblocked(move || blobs.hash(name)).await
    }
}

#[async_trait]
impl Lease for Handle<Lock> {
    async fn put_blob(&self, blob: &Blob) -> Result<(), StoreError> {
        let (blobs, blob) = (self.blobs.clone(), blob.clone());
        unblocked(move || blobs.put(&blob)).await?;
        self.has_new_blobs.store(true, Ordering::SeqCst);
        Ok(())
    }

    async fn append(&self, row: &StoredRow, evidence: &Blob) -> Result<(), StoreError> {
        self.database_after_blobs().await?.append(row, evidence).await
    }

    async fn set_anchor(&self, anchor: &Anchor) -> Result<(), StoreError> {
        self.database.lock().await.sync_inherited_rows()?;
        Ok(anchor::replace(&self.anchor, anchor)?)
    }

    async fn put_memo(&self, memo: &Memo) -> Result<(), StoreError> {
        self.database_after_blobs().await?.put_memo(memo).await
    }
}
