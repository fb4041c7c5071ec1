//! Assembles the plugin from its configuration and its slots.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use checkpoints_sqlite::SqliteStore;
use workflow::{CheckpointStore, Engine, Key, Observer};

use crate::slots::Standard;
use crate::{Activity, Error, GateRunner, LocalSut, Mender, Planner, SutConfig, Transform};

type Watcher = dyn Fn(Activity<'_>) + Send + Sync;
type Printer = dyn Fn(&[u8]) -> io::Result<()> + Send + Sync;

/// What every run of one plugin shares. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Parts {
    pub(crate) config: Arc<SutConfig>,
    pub(crate) planner: Arc<dyn Planner>,
    pub(crate) transform: Arc<dyn Transform>,
    pub(crate) gate_runner: Arc<dyn GateRunner>,
    pub(crate) printer: Option<Arc<Printer>>,
    pub(crate) watcher: Option<Arc<Watcher>>,
    /// Where the project is on this machine, if not where its run began.
    pub(crate) relocated: Option<PathBuf>,
}

impl Parts {
    pub(crate) fn tell(&self, activity: Activity<'_>) {
        if let Some(watcher) = &self.watcher {
            watcher(activity);
        }
    }
}

/// Builds the plugin with some of its parts replaced. An empty slot has lockmend's own.
#[must_use]
pub struct Builder {
    parts: Parts,
    store: Option<Arc<dyn CheckpointStore>>,
    key: Option<Key>,
    observer: Option<Arc<dyn Observer>>,
}

impl Builder {
    /// The default plugin, on SQLite in the state folder.
    pub fn new(config: SutConfig) -> Self {
        let parts = Parts {
            config: Arc::new(config),
            planner: Arc::new(Standard),
            transform: Arc::new(Standard),
            gate_runner: Arc::new(Standard),
            printer: None,
            relocated: None,
            watcher: None,
        };
        Self { parts, store: None, key: None, observer: None }
    }

    /// Replaces the planner.
    pub fn planner(mut self, planner: Arc<dyn Planner>) -> Self {
        self.parts.planner = planner;
        self
    }

    /// Replaces what writes moves into a copy.
    pub fn transform(mut self, transform: Arc<dyn Transform>) -> Self {
        self.parts.transform = transform;
        self
    }

    /// Replaces what runs the project's checks.
    pub fn gate_runner(mut self, gate_runner: Arc<dyn GateRunner>) -> Self {
        self.parts.gate_runner = gate_runner;
        self
    }

    /// Replaces the storage.
    pub fn store(mut self, store: Arc<dyn CheckpointStore>) -> Self {
        self.store = Some(store);
        self
    }

    /// Seals runs with `key` in place of the state folder's, as machines that share a store must.
    pub fn key(mut self, key: Key) -> Self {
        self.key = Some(key);
        self
    }

    /// Tells `observer` of each row once it is durable.
    pub fn observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.observer = Some(observer);
        self
    }

    /// Tells `watcher` what runs are doing.
    pub fn watch(mut self, watcher: impl Fn(Activity<'_>) + Send + Sync + 'static) -> Self {
        self.parts.watcher = Some(Arc::new(watcher));
        self
    }

    /// Hands `printer` the diff of each run whose delivery is [`Print`](crate::Delivery::Print).
    pub fn print_patches_with(
        mut self,
        printer: impl Fn(&[u8]) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.parts.printer = Some(Arc::new(printer));
        self
    }

    /// The plugin as a host uses it. This reads and writes nothing.
    pub fn build_mender(mut self) -> Result<Mender, Error> {
        let config = Arc::unwrap_or_clone(self.parts.config).with_absolute_paths()?;
        let store = self.store.unwrap_or_else(|| Arc::new(SqliteStore::new(&config.state_dir)));
        let mut engine = Engine::new(&config.state_dir, store);
        if let Some(key) = self.key {
            engine = engine.with_key(key);
        }
        if let Some(observer) = self.observer {
            engine = engine.with_observer(observer);
        }
        self.parts.config = Arc::new(config);
        Ok(Mender { parts: self.parts, engine })
    }

    /// The plugin behind the contract. This reads any local advisories, for its digest.
    pub fn build(self) -> Result<LocalSut, Error> {
        LocalSut::new(self.build_mender()?)
    }
}
