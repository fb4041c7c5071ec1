//! A verified run, for reading.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use checkpoints::{Blob, StoredRun};
use ledger::{Document, Header, Key, Row, State, StateKind, Tip};
use replay::Hydrated;
use serde::de::DeserializeOwned;
use vocab::{Digest, ReasonId, RunId};

use crate::folder::RunFolder;
use crate::{Entry, Error, TaskClass};

/// A read-only copy of a verified run. It holds no lock.
pub struct RunView {
    stored: Arc<dyn StoredRun>,
    header: Header,
    memos: Mutex<BTreeMap<String, Vec<u8>>>,
    pub(crate) folder: RunFolder,
    pub(crate) key: Key,
    pub(crate) genesis: Tip,
    pub(crate) rows: Vec<Row>,
    pub(crate) anchored: u64,
}

impl RunView {
    pub(crate) fn new(stored: Arc<dyn StoredRun>, folder: RunFolder, record: Hydrated) -> Self {
        let Hydrated { key, header, genesis, rows, anchored, memos, .. } = record;
        Self { stored, header, memos: Mutex::new(memos), folder, key, genesis, rows, anchored }
    }

    /// Its id.
    pub const fn id(&self) -> RunId {
        self.genesis.run
    }

    /// The name of its task class.
    pub const fn task(&self) -> &ReasonId {
        &self.header.task
    }

    /// The label of what it works on.
    pub fn project(&self) -> &str {
        &self.header.project
    }

    /// The case that it is indexed by.
    pub fn case(&self) -> Option<&str> {
        self.header.case.as_deref()
    }

    /// Its rows, oldest first.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Where it stands.
    pub fn state(&self) -> &State {
        self.rows.last().map_or(&State::START, Row::state)
    }

    /// The seal of its chain, which changes with every row.
    pub fn head(&self) -> Digest {
        self.tip().head
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The file of `document`, if the current state publishes one.
    pub fn document(&self, document: Document) -> Option<PathBuf> {
        self.state().document(document).map(|_| self.folder.document(document))
    }

    /// Whether the last attempt to drive it was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.folder.is_cancelled()
    }

    /// Whether resuming has nothing left to do: it failed, or its last row has a receipt.
    pub fn is_finished(&self) -> bool {
        self.state().kind() == StateKind::FailedUnrecoverable
            || self.memos().contains_key(&receipt_name(self.head()))
    }

    /// The options that it was created with.
    pub fn options<T: TaskClass>(&self) -> Result<T::Options, Error> {
        self.check_task::<T>()?;
        self.options_as()
    }

    /// The same in any form that they fit, for a reader that serves several task classes.
    pub fn options_as<O: DeserializeOwned>(&self) -> Result<O, Error> {
        self.decode(self.header.options.get().as_bytes())
    }

    /// Its rows with their evidence, oldest first.
    pub async fn history<T: TaskClass>(&self) -> Result<Vec<Entry<T::Evidence>>, Error> {
        self.check_task::<T>()?;
        self.history_as().await
    }

    /// The same in any form that the evidence fits.
    pub async fn history_as<E: DeserializeOwned>(&self) -> Result<Vec<Entry<E>>, Error> {
        let mut history = Vec::with_capacity(self.rows.len());
        for row in &self.rows {
            history.push(self.entry(row.clone(), &self.blob(row.change.evidence).await?)?);
        }
        Ok(history)
    }

    /// Reads a blob, verifying it again.
    pub async fn blob(&self, name: Digest) -> Result<Blob, Error> {
        Ok(replay::verified_blob(&*self.stored, self.id(), name).await?)
    }

    /// The bytes that [`Run::put_memo`](crate::Run::put_memo) stored under `name`.
    pub fn memo(&self, name: &str) -> Option<Vec<u8>> {
        self.memos().get(&memo_name(name)).cloned()
    }

    /// The value that [`Run::remember`](crate::Run::remember) stored under `name`.
    pub fn recall<V: DeserializeOwned>(&self, name: &str) -> Result<Option<V>, Error> {
        self.decode_memo(&memo_name(name))
    }

    /// What [`Run::finish`](crate::Run::finish) recorded for the row that has this `head`.
    pub fn receipt<R: DeserializeOwned>(&self, head: Digest) -> Result<Option<R>, Error> {
        self.decode_memo(&receipt_name(head))
    }

    pub(crate) fn tip(&self) -> Tip {
        self.rows.last().map_or(self.genesis, Row::tip)
    }

    pub(crate) fn entry<E: DeserializeOwned>(
        &self,
        row: Row,
        evidence: &Blob,
    ) -> Result<Entry<E>, Error> {
        Ok(Entry { row, evidence: self.decode(evidence.bytes())? })
    }

    pub(crate) fn memos(&self) -> MutexGuard<'_, BTreeMap<String, Vec<u8>>> {
        self.memos.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Rewrites the documents in the folder that are older than the last row.
    pub(crate) async fn publish(&self) -> Result<(), Error> {
        let folder = &self.folder;
        let published = folder.published()?;
        for document in Document::ALL {
            match self.current_version(document) {
                wanted if wanted == published.get(&document).copied() => {}
                Some(name) => folder.publish(document, &self.blob(name).await?)?,
                None => folder.withdraw(document)?,
            }
        }
        Ok(())
    }

    /// The latest patch and report stay, but a hand-off is removed once it is answered.
    fn current_version(&self, document: Document) -> Option<Digest> {
        match document {
            Document::Handoff => self.state().document(document),
            _ => self.rows.iter().rev().find_map(|row| row.state().document(document)),
        }
    }

    fn check_task<T: TaskClass>(&self) -> Result<(), Error> {
        if self.task().as_str() == T::NAME {
            Ok(())
        } else {
            Err(Error::OtherTask { run: self.id(), task: self.task().clone() })
        }
    }

    fn decode_memo<V: DeserializeOwned>(&self, name: &str) -> Result<Option<V>, Error> {
        self.memos().get(name).map(|bytes| self.decode(bytes)).transpose()
    }

    fn decode<V: DeserializeOwned>(&self, json: &[u8]) -> Result<V, Error> {
        serde_json::from_slice(json).map_err(|source| Error::Unreadable { run: self.id(), source })
    }
}

impl fmt::Debug for RunView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunView").field("tip", &self.tip()).finish_non_exhaustive()
    }
}

pub(crate) fn memo_name(name: &str) -> String {
    format!("task/{name}")
}

pub(crate) fn receipt_name(head: Digest) -> String {
    format!("receipt/{head}")
}
