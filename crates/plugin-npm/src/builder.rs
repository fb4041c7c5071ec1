//! Assembles the plugin from its configuration and its slots.

use std::io;
use std::sync::Arc;

use checkpoints_sqlite::SqliteStore;
use remediation::Remediator;
use workflow::{CheckpointStore, Engine, Key, Observer};

use crate::slots::Slots;
use crate::{
    Activity, Error, GateRunner, LocalSut, Mender, Planner, SutConfig, Transform, adapter,
};

type Watcher = Box<dyn Fn(Activity<'_>) + Send + Sync>;
type Printer = Box<dyn Fn(&[u8]) -> io::Result<()> + Send + Sync>;

/// Builds the plugin with some of its parts replaced. An empty slot has lockmend's own.
#[must_use]
pub struct Builder {
    config: SutConfig,
    slots: Slots,
    watcher: Option<Watcher>,
    printer: Option<Printer>,
    store: Option<Arc<dyn CheckpointStore>>,
    key: Option<Key>,
    observer: Option<Arc<dyn Observer>>,
}

impl Builder {
    /// The default plugin, on SQLite in the state folder.
    pub fn new(config: SutConfig) -> Self {
        let slots = Slots::default();
        Self { config, slots, watcher: None, printer: None, store: None, key: None, observer: None }
    }

    /// Replaces the planner.
    pub fn planner(mut self, planner: Arc<dyn Planner>) -> Self {
        self.slots.planner = Some(planner);
        self
    }

    /// Replaces what writes moves into a copy.
    pub fn transform(mut self, transform: Arc<dyn Transform>) -> Self {
        self.slots.transform = Some(transform);
        self
    }

    /// Replaces what runs the project's checks.
    pub fn gate_runner(mut self, gate_runner: Arc<dyn GateRunner>) -> Self {
        self.slots.gate_runner = Some(gate_runner);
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
        self.watcher = Some(Box::new(watcher));
        self
    }

    /// Hands `printer` the diff of each run whose delivery is [`Print`](crate::Delivery::Print).
    pub fn print_patches_with(
        mut self,
        printer: impl Fn(&[u8]) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.printer = Some(Box::new(printer));
        self
    }

    /// The plugin as a host uses it. This reads and writes nothing.
    pub fn build_mender(self) -> Result<Mender, Error> {
        let state_dir = std::path::absolute(&self.config.state_dir)?;
        let store = self.store.unwrap_or_else(|| Arc::new(SqliteStore::new(&state_dir)));
        let mut engine = Engine::new(state_dir, store);
        if let Some(key) = self.key {
            engine = engine.with_key(key);
        }
        if let Some(observer) = self.observer {
            engine = engine.with_observer(observer);
        }
        let mut remediator = Remediator::new(self.config, engine, [adapter::register(self.slots)])?;
        if let Some(watcher) = self.watcher {
            remediator = remediator.watched_by(watcher);
        }
        if let Some(printer) = self.printer {
            remediator = remediator.printing_with(printer);
        }
        Ok(Mender(remediator))
    }

    /// The plugin behind the contract. This reads any local advisories, for its digest.
    pub fn build(self) -> Result<LocalSut, Error> {
        LocalSut::new(self.build_mender()?)
    }
}

/// Builds the default plugin, on SQLite.
pub fn build_local_sut(config: SutConfig) -> Result<LocalSut, Error> {
    Builder::new(config).build()
}
