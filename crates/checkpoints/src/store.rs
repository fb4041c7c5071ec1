//! What a backend implements.

use async_trait::async_trait;
use ledger::{Anchor, Memo, StoredHeader, StoredRow};
use vocab::{Digest, RunId};

use crate::{Blob, StoreError};

/// Everything that a run has from its first moment.
#[derive(Debug, Clone)]
pub struct Genesis {
    /// Its id.
    pub run: RunId,
    /// The key to index it by.
    pub case: Option<String>,
    /// Its sealed header.
    pub header: StoredHeader,
    /// Its anchor at sequence 0.
    pub anchor: Anchor,
    /// The blobs that the header names.
    pub blobs: Vec<Blob>,
}

/// A place that holds runs. Only `create`, `remove` and a [`Lease`] change it.
#[async_trait]
pub trait CheckpointStore: Send + Sync {
    /// Creates a run whole or not at all, already leased. An id that exists is `Busy`.
    async fn create(&self, genesis: Genesis) -> Result<Box<dyn Lease>, StoreError>;

    /// Every run, damaged or not, greatest id first.
    async fn runs(&self) -> Result<Vec<RunId>, StoreError>;

    /// The greatest id among the runs that were created with `case`.
    async fn latest(&self, case: &str) -> Result<Option<RunId>, StoreError>;

    /// Opens a run for reading, whether or not it has a writer.
    async fn read(&self, run: RunId) -> Result<Box<dyn StoredRun>, StoreError>;

    /// Becomes the run's one writer, or is `Busy` at once.
    async fn lease(&self, run: RunId) -> Result<Box<dyn Lease>, StoreError>;

    /// Removes a run, damaged or not. One that has a writer is `Busy`.
    async fn remove(&self, run: RunId) -> Result<(), StoreError>;
}

/// One run's record, exactly as it is stored. Each call sees every write that returned before it.
#[async_trait]
pub trait StoredRun: Send + Sync {
    /// The header.
    async fn header(&self) -> Result<StoredHeader, StoreError>;

    /// The head anchor.
    async fn anchor(&self) -> Result<Anchor, StoreError>;

    /// The rows, by sequence.
    async fn rows(&self) -> Result<Vec<StoredRow>, StoreError>;

    /// The memos, by the bytes of their names.
    async fn memos(&self) -> Result<Vec<Memo>, StoreError>;

    /// Whatever is stored under `name`.
    async fn blob(&self, name: Digest) -> Result<Option<Blob>, StoreError>;

    /// The digest of whatever is stored under `name`. A backend may stream it to save memory.
    async fn hash_blob(&self, name: Digest) -> Result<Option<Digest>, StoreError> {
        Ok(self.blob(name).await?.map(|blob| blob.digest()))
    }
}

/// The right to write one run.
///
/// It ends with its process, or when it is dropped: the next `lease` then succeeds, and no row or
/// memo of this one, not even from a cancelled call, lands after that.
#[async_trait]
pub trait Lease: StoredRun {
    /// Stores a blob, unless it is there intact. It is durable before any later row or memo is.
    async fn put_blob(&self, blob: &Blob) -> Result<(), StoreError>;

    /// Durably adds a row and its evidence, which every row has, so that one sync can cover both.
    ///
    /// A second row at one sequence number is `Busy`.
    async fn append(&self, row: &StoredRow, evidence: &Blob) -> Result<(), StoreError>;

    /// Replaces the anchor. A crash may lose it, but never tears it or leaves it without its rows.
    async fn set_anchor(&self, anchor: &Anchor) -> Result<(), StoreError>;

    /// Durably adds a memo, or replaces the one of that name.
    async fn put_memo(&self, memo: &Memo) -> Result<(), StoreError>;
}
