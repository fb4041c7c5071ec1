//! Checkpoints in memory, for tests and embedding.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use checkpoints::{Blob, CheckpointStore, Genesis, Lease, StoreError, StoredRun};
use ledger::{Anchor, Memo, StoredHeader, StoredRow};
use vocab::{Digest, RunId};

/// A store that lasts as long as the process. Clones share their runs.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore {
    runs: Arc<Mutex<BTreeMap<RunId, Record>>>,
}

#[derive(Debug)]
struct Record {
    leased: bool,
    case: Option<String>,
    header: StoredHeader,
    anchor: Anchor,
    rows: BTreeMap<i64, StoredRow>,
    memos: BTreeMap<String, Memo>,
    blobs: BTreeMap<Digest, Blob>,
}

impl MemoryStore {
    /// A store with no runs.
    pub fn new() -> Self {
        Self::default()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<RunId, Record>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, run: RunId, act: impl FnOnce(&mut Record) -> T) -> Result<T, StoreError> {
        self.lock().get_mut(&run).map(act).ok_or(StoreError::NotFound(run))
    }
}

#[async_trait]
impl CheckpointStore for MemoryStore {
    async fn create(&self, genesis: Genesis) -> Result<Box<dyn Lease>, StoreError> {
        let Genesis { run, case, header, anchor, blobs } = genesis;
        let mut runs = self.lock();
        let Entry::Vacant(place) = runs.entry(run) else { return Err(StoreError::Busy(run)) };
        place.insert(Record {
            leased: true,
            case,
            header,
            anchor,
            rows: BTreeMap::new(),
            memos: BTreeMap::new(),
            blobs: blobs.into_iter().map(|blob| (blob.digest(), blob)).collect(),
        });
        Ok(Box::new(Handle { store: self.clone(), run, holds_lease: true }))
    }

    async fn runs(&self) -> Result<Vec<RunId>, StoreError> {
        Ok(self.lock().keys().rev().copied().collect())
    }

    async fn latest(&self, case: &str) -> Result<Option<RunId>, StoreError> {
        let runs = self.lock();
        Ok(runs.iter().rfind(|(_, it)| it.case.as_deref() == Some(case)).map(|(run, _)| *run))
    }

    async fn read(&self, run: RunId) -> Result<Box<dyn StoredRun>, StoreError> {
        self.with(run, |_| ())?;
        Ok(Box::new(Handle { store: self.clone(), run, holds_lease: false }))
    }

    async fn lease(&self, run: RunId) -> Result<Box<dyn Lease>, StoreError> {
        if self.with(run, |record| std::mem::replace(&mut record.leased, true))? {
            return Err(StoreError::Busy(run));
        }
        Ok(Box::new(Handle { store: self.clone(), run, holds_lease: true }))
    }

    async fn remove(&self, run: RunId) -> Result<(), StoreError> {
        match self.lock().entry(run) {
            Entry::Vacant(_) => Err(StoreError::NotFound(run)),
            Entry::Occupied(record) if record.get().leased => Err(StoreError::Busy(run)),
            Entry::Occupied(record) => {
                record.remove();
                Ok(())
            }
        }
    }
}

struct Handle {
    store: MemoryStore,
    run: RunId,
    holds_lease: bool,
}

impl Handle {
    fn with<T>(&self, act: impl FnOnce(&mut Record) -> T) -> Result<T, StoreError> {
        self.store.with(self.run, act)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.holds_lease
            && let Some(record) = self.store.lock().get_mut(&self.run)
        {
            record.leased = false;
        }
    }
}

#[async_trait]
impl StoredRun for Handle {
    async fn header(&self) -> Result<StoredHeader, StoreError> {
        self.with(|record| record.header.clone())
    }

    async fn anchor(&self) -> Result<Anchor, StoreError> {
        self.with(|record| record.anchor)
    }

    async fn rows(&self) -> Result<Vec<StoredRow>, StoreError> {
        self.with(|record| record.rows.values().cloned().collect())
    }

    async fn memos(&self) -> Result<Vec<Memo>, StoreError> {
        self.with(|record| record.memos.values().cloned().collect())
    }

    async fn blob(&self, name: Digest) -> Result<Option<Blob>, StoreError> {
        self.with(|record| record.blobs.get(&name).cloned())
    }
}

#[async_trait]
impl Lease for Handle {
    async fn put_blob(&self, blob: &Blob) -> Result<(), StoreError> {
        self.with(|record| {
            record.blobs.insert(blob.digest(), blob.clone());
        })
    }

    async fn append(&self, row: &StoredRow, evidence: &Blob) -> Result<(), StoreError> {
        self.with(|record| match record.rows.entry(row.sequence) {
            Entry::Occupied(_) => Err(StoreError::Busy(self.run)),
            Entry::Vacant(place) => {
                place.insert(row.clone());
                record.blobs.insert(evidence.digest(), evidence.clone());
                Ok(())
            }
        })?
    }

    async fn set_anchor(&self, anchor: &Anchor) -> Result<(), StoreError> {
        self.with(|record| record.anchor = *anchor)
    }

    async fn put_memo(&self, memo: &Memo) -> Result<(), StoreError> {
        self.with(|record| {
            record.memos.insert(memo.name.clone(), memo.clone());
        })
    }
}
