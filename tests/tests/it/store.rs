//! The SQLite store behind a wrapper that counts calls, and can fail as a full disk does.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use checkpoints::{Blob, CheckpointStore, Genesis, Lease, StoreError, StoredRun};
use checkpoints_sqlite::SqliteStore;
use ledger::{Anchor, Memo, StoredHeader, StoredRow};
use vocab::{Digest, RunId};

use crate::doubles::Count;

#[derive(Default)]
pub(crate) struct Calls {
    /// Leases and readers of a run that already exists.
    pub(crate) opens: Count,
    /// A verification that has a key starts by reading the header.
    pub(crate) header_reads: Count,
    pub(crate) row_reads: Count,
    pub(crate) writes: Count,
}

pub(crate) struct Watched {
    inner: SqliteStore,
    pub(crate) calls: Arc<Calls>,
    room_for_rows: i64,
}

impl Watched {
    pub(crate) fn new(state: &Path) -> Arc<Self> {
        Self::with_room_for_rows(state, i64::MAX)
    }

    pub(crate) fn with_room_for_rows(state: &Path, room_for_rows: i64) -> Arc<Self> {
        Arc::new(Self { inner: SqliteStore::new(state), calls: Arc::default(), room_for_rows })
    }

    fn watch(&self, inner: Box<dyn Lease>) -> Box<dyn Lease> {
        let (calls, room_for_rows) = (self.calls.clone(), self.room_for_rows);
        Box::new(WatchedLease { inner, calls, room_for_rows })
    }
}

#[async_trait]
impl CheckpointStore for Watched {
    async fn create(&self, genesis: Genesis) -> Result<Box<dyn Lease>, StoreError> {
        self.calls.writes.add();
        Ok(self.watch(self.inner.create(genesis).await?))
    }

    async fn runs(&self) -> Result<Vec<RunId>, StoreError> {
        self.inner.runs().await
    }

    async fn latest(&self, case: &str) -> Result<Option<RunId>, StoreError> {
        self.inner.latest(case).await
    }

    async fn read(&self, run: RunId) -> Result<Box<dyn StoredRun>, StoreError> {
        self.calls.opens.add();
        self.inner.read(run).await
    }

    async fn lease(&self, run: RunId) -> Result<Box<dyn Lease>, StoreError> {
        self.calls.opens.add();
        Ok(self.watch(self.inner.lease(run).await?))
    }

    async fn remove(&self, run: RunId) -> Result<(), StoreError> {
        self.calls.writes.add();
        self.inner.remove(run).await
    }
}

struct WatchedLease {
    inner: Box<dyn Lease>,
    calls: Arc<Calls>,
    room_for_rows: i64,
}

#[async_trait]
impl StoredRun for WatchedLease {
    async fn header(&self) -> Result<StoredHeader, StoreError> {
        self.calls.header_reads.add();
        self.inner.header().await
    }

    async fn anchor(&self) -> Result<Anchor, StoreError> {
        self.inner.anchor().await
    }

    async fn rows(&self) -> Result<Vec<StoredRow>, StoreError> {
        self.calls.row_reads.add();
        self.inner.rows().await
    }

    async fn memos(&self) -> Result<Vec<Memo>, StoreError> {
        self.inner.memos().await
    }

    async fn blob(&self, name: Digest) -> Result<Option<Blob>, StoreError> {
        self.inner.blob(name).await
    }

    async fn hash_blob(&self, name: Digest) -> Result<Option<Digest>, StoreError> {
        self.inner.hash_blob(name).await
    }
}

#[async_trait]
impl Lease for WatchedLease {
    async fn put_blob(&self, blob: &Blob) -> Result<(), StoreError> {
        self.calls.writes.add();
        self.inner.put_blob(blob).await
    }

    async fn append(&self, row: &StoredRow, evidence: &Blob) -> Result<(), StoreError> {
        self.calls.writes.add();
        if row.sequence > self.room_for_rows {
            return Err(io::Error::from(ErrorKind::StorageFull).into());
        }
        self.inner.append(row, evidence).await
    }

    async fn set_anchor(&self, anchor: &Anchor) -> Result<(), StoreError> {
        self.calls.writes.add();
        self.inner.set_anchor(anchor).await
    }

    async fn put_memo(&self, memo: &Memo) -> Result<(), StoreError> {
        self.calls.writes.add();
        self.inner.put_memo(memo).await
    }
}
