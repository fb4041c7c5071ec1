//! Creates, finds and opens runs.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use checkpoints::{CheckpointStore, Lease, StoredRun};
use ledger::{Key, Row, StateKind};
use replay::Expected;
use ulid::Ulid;
use vocab::{ReasonId, RunId};

use crate::folder::{RunFolder, remove_tree};
use crate::{Error, NewRun, Run, RunView, key};

/// A callback for each row, once it is durable. Any `Fn(&Row)` implements it.
#[async_trait]
pub trait Observer: Send + Sync {
    /// The run waits for this before its next node.
    async fn committed(&self, row: &Row);
}

#[async_trait]
impl<F: Fn(&Row) + Send + Sync> Observer for F {
    async fn committed(&self, row: &Row) {
        self(row);
    }
}

/// One line of [`Engine::list`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Listing {
    /// The run.
    pub run: RunId,
    /// What its record says, or why that cannot be trusted.
    pub summary: Result<Summary, Error>,
}

/// A verified run in brief.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The label of what it works on.
    pub project: String,
    /// Its task class.
    pub task: ReasonId,
    /// Where it stands.
    pub state: StateKind,
    /// See [`RunView::is_finished`].
    pub finished: bool,
}

/// The runs of one store, with their folders and the key. It is cheap to clone.
#[derive(Clone)]
pub struct Engine {
    state_dir: PathBuf,
    store: Arc<dyn CheckpointStore>,
    key: Option<Key>,
    observer: Option<Arc<dyn Observer>>,
}

impl Engine {
    /// Touches nothing: the state folder and its key are made with the first run.
    pub fn new(state_dir: impl Into<PathBuf>, store: Arc<dyn CheckpointStore>) -> Self {
        // Paths in a run are handed to processes that work in other folders.
        let state_dir = state_dir.into();
        let state_dir = std::path::absolute(&state_dir).unwrap_or(state_dir);
        Self { state_dir, store, key: None, observer: None }
    }

    /// Seals with `key`, and neither reads nor makes a key file.
    #[must_use]
    pub fn with_key(self, key: Key) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Tells `observer` of every commit.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Creates a run, whole or not at all, and leases it.
    pub async fn create(&self, new: NewRun) -> Result<Run, Error> {
        let key = self.key.clone().map_or_else(|| key::load_or_create(&self.state_dir), Ok)?;
        let run = new.id.unwrap_or_else(next_id);
        let lease = self.store.create(new.seal(&key, run)).await;
        self.take_over(lease.map_err(|error| Error::from_store(run, error))?, run, None).await
    }

    /// Leases and verifies a run. If another writer has it, this is [`Error::Busy`].
    pub async fn open(&self, run: RunId) -> Result<Run, Error> {
        self.take_over(self.lease(run).await?, run, None).await
    }

    /// Opens the latest run of `case`, if it has one, and verifies that the run is that case's.
    pub async fn open_case(&self, case: &str) -> Result<Option<Run>, Error> {
        let Some(run) = self.latest(case).await? else { return Ok(None) };
        self.take_over(self.lease(run).await?, run, Some(case)).await.map(Some)
    }

    /// Verifies a run for reading, even while another process writes it.
    pub async fn inspect(&self, run: RunId) -> Result<RunView, Error> {
        let read = || async { self.store.read(run).await.map_err(|e| Error::from_store(run, e)) };
        let verified = self.hydrate(read().await?.into(), run, None).await;
        if verified.is_err() {
            // A run that was removed meanwhile is gone, not damaged.
            read().await?;
        }
        verified
    }

    /// Verifies a run that another machine writes, and brings its documents into this state folder.
    pub async fn fetch(&self, run: RunId) -> Result<RunView, Error> {
        let view = self.inspect(run).await?;
        view.publish().await?;
        Ok(view)
    }

    /// The latest run that was created with `case`.
    pub async fn latest(&self, case: &str) -> Result<Option<RunId>, Error> {
        self.store.latest(case).await.map_err(Error::environment)
    }

    /// Verifies every run and sums it up, newest first.
    pub async fn list(&self) -> Result<Vec<Listing>, Error> {
        let mut listings = Vec::new();
        for run in self.ids().await? {
            let summary = self.inspect(run).await.map(|view| Summary {
                project: view.project().to_owned(),
                task: view.task().clone(),
                state: view.state().kind(),
                finished: view.is_finished(),
            });
            if !matches!(summary, Err(Error::NotFound(_))) {
                listings.push(Listing { run, summary });
            }
        }
        Ok(listings)
    }

    /// The one run whose id starts with `prefix`, in either letter case.
    pub async fn resolve(&self, prefix: &str) -> Result<RunId, Error> {
        let wanted = prefix.to_ascii_uppercase();
        let mut matches = self.ids().await?;
        matches.retain(|run| !wanted.is_empty() && run.to_string().starts_with(&wanted));
        match matches[..] {
            [] => Err(Error::NotFound(prefix.to_owned())),
            [run] => Ok(run),
            _ => Err(Error::Ambiguous { prefix: wanted, matches }),
        }
    }

    /// Removes a run and its folder, whether or not it verifies. One that has a writer is busy.
    pub async fn remove(&self, run: RunId) -> Result<(), Error> {
        let folder = RunFolder::new(&self.state_dir, run);
        let lease = self.lease(run).await?;
        folder.clear_scratch()?;
        drop(lease);
        self.store.remove(run).await.map_err(|error| Error::from_store(run, error))?;
        Ok(remove_tree(folder.path())?)
    }

    /// Where the folder of `run` is, whether or not it exists or verifies.
    pub fn folder(&self, run: RunId) -> PathBuf {
        RunFolder::new(&self.state_dir, run).path().to_owned()
    }

    async fn ids(&self) -> Result<Vec<RunId>, Error> {
        self.store.runs().await.map_err(Error::environment)
    }

    async fn lease(&self, run: RunId) -> Result<Box<dyn Lease>, Error> {
        self.store.lease(run).await.map_err(|error| Error::from_store(run, error))
    }

    async fn take_over(
        &self,
        lease: Box<dyn Lease>,
        run: RunId,
        case: Option<&str>,
    ) -> Result<Run, Error> {
        let lease: Arc<dyn Lease> = lease.into();
        let view = self.hydrate(lease.clone(), run, case).await?;
        Run::take_over(view, lease, self.observer.clone()).await
    }

    /// Verifies a stored run. Every read and write of a run starts here.
    async fn hydrate(
        &self,
        stored: Arc<dyn StoredRun>,
        run: RunId,
        case: Option<&str>,
    ) -> Result<RunView, Error> {
        let key = match &self.key {
            Some(key) => Some(key.clone()),
            None => key::load(&self.state_dir)?,
        };
        let folder = RunFolder::new(&self.state_dir, run);
        let published = folder.published()?;
        let expected = Expected { run, key: key.as_ref(), case, published: &published };
        let record = replay::hydrate_or_fail(&*stored, expected).await?;
        Ok(RunView::new(stored, folder, record))
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("state_dir", &self.state_dir).finish_non_exhaustive()
    }
}

/// A new id, greater than the last even within one millisecond, so that "latest" is well defined.
fn next_id() -> RunId {
    static LAST: Mutex<Ulid> = Mutex::new(Ulid::nil());
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    *last = Ulid::generate().max(Ulid(last.0 + 1));
    RunId::from(*last)
}
