//! A verified run that this process alone may write.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use checkpoints::{Blob, Lease, StoreError};
use ledger::{Anchor, Memo, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vocab::Digest;

use crate::folder::create_private_dir;
use crate::transition::PendingRow;
use crate::view::{memo_name, receipt_name};
use crate::{Error, Observer, RunView, redact};

/// A leased run. It reads like a [`RunView`].
///
/// Dropping it empties its scratch folder and then ends the lease.
pub struct Run {
    view: RunView,
    lease: Arc<dyn Lease>,
    observer: Option<Arc<dyn Observer>>,
    /// Set while the run is being driven, so that a drop then is known to be a cancellation.
    pub(crate) driving: bool,
}

impl Run {
    /// Takes over a verified run, finishing what a killed writer left undone after its last row.
    pub(crate) async fn take_over(
        view: RunView,
        lease: Arc<dyn Lease>,
        observer: Option<Arc<dyn Observer>>,
    ) -> Result<Self, Error> {
        create_private_dir(view.folder())?;
        view.folder.clear_scratch()?;
        let mut run = Self { view, lease, observer, driving: false };
        run.settle().await?;
        Ok(run)
    }

    /// A folder for work copies. It is empty when the run is opened, and removed when it is dropped.
    pub fn scratch(&self) -> Result<PathBuf, Error> {
        Ok(self.view.folder.scratch()?)
    }

    /// Stores a blob. Opening the run verifies it only once a row names it.
    pub async fn put_blob(&self, blob: &Blob) -> Result<Digest, Error> {
        self.lease.put_blob(blob).await.map_err(|error| self.failed(error))?;
        Ok(blob.digest())
    }

    /// Durably stores `value`, verbatim and sealed, in place of any memo of that name.
    ///
    /// A memo outlives a step that is not committed. Put [`RunView::head`] in the name of one that
    /// holds for the current step alone.
    pub async fn put_memo(&self, name: &str, value: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.seal_memo(memo_name(name), value.into()).await
    }

    /// Stores `value` as a redacted memo, and returns it as [`RunView::recall`] will.
    pub async fn remember<V>(&self, name: &str, value: &V) -> Result<V, Error>
    where
        V: Serialize + DeserializeOwned,
    {
        let (bytes, stored) = redact::round_trip(value).map_err(Error::Unstorable)?;
        self.put_memo(name, bytes).await?;
        Ok(stored)
    }

    /// Records that the last row was delivered, which finishes the run. The receipt is verbatim.
    pub async fn finish(&self, receipt: &impl Serialize) -> Result<(), Error> {
        let receipt = serde_json::to_vec(receipt).map_err(Error::Unstorable)?;
        self.seal_memo(receipt_name(self.head()), receipt).await
    }

    /// Stores the blobs, then the row, then the anchor and the documents.
    pub(crate) async fn commit(&mut self, pending: PendingRow) -> Result<Row, Error> {
        let row = self.tip().extend(&self.key, pending.change).expect("callers check the edge");
        // A blob that a row names is durable already, and must never be written over.
        let mut stored: BTreeSet<_> = self.rows.iter().flat_map(|row| row.change.blobs()).collect();
        for blob in &pending.blobs {
            if stored.insert(blob.digest()) {
                self.put_blob(blob).await?;
            }
        }
        let appended = self.lease.append(&row.to_stored(), &pending.evidence).await;
        appended.map_err(|error| self.failed(error))?;
        self.view.rows.push(row.clone());
        self.settle().await?;
        if let Some(observer) = &self.observer {
            observer.committed(&row).await;
        }
        Ok(row)
    }

    /// Rewrites the anchor and the documents where they are older than the last row.
    async fn settle(&mut self) -> Result<(), Error> {
        let tip = self.tip();
        if self.anchored < tip.sequence {
            let anchor = Anchor::at(&self.key, &tip);
            self.lease.set_anchor(&anchor).await.map_err(|error| self.failed(error))?;
            self.view.anchored = tip.sequence;
        }
        self.publish().await
    }

    async fn seal_memo(&self, name: String, value: Vec<u8>) -> Result<(), Error> {
        let memo = Memo::new(&self.key, self.genesis.head, name, value);
        self.lease.put_memo(&memo).await.map_err(|error| self.failed(error))?;
        self.memos().insert(memo.name, memo.value);
        Ok(())
    }

    fn failed(&self, error: StoreError) -> Error {
        Error::from_store(self.id(), error)
    }
}

impl Deref for Run {
    type Target = RunView;

    fn deref(&self) -> &RunView {
        &self.view
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // Neither failure matters: the marker is informational, and the next writer clears the rest.
        if self.driving {
            let _ = self.view.folder.mark_cancelled();
        }
        let _ = self.view.folder.clear_scratch();
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("tip", &self.tip()).finish_non_exhaustive()
    }
}
