//! What a plugin is given while it works on one project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use advisories::{Advisories, Ignores, Lookup};
use jiff::Timestamp;
use model::{AdvisorySet, PackageName};
use sandbox::Sandbox;
use worktree::Changes;

use crate::activity::Watcher;
use crate::copies::Originals;
use crate::{Activity, Config, Error, Phase, Plugin, WorkCopy};

/// What a session is made from. A resumed run rebuilds it from its record.
pub(crate) struct SessionInputs {
    /// With the policy and the date that hold now.
    pub(crate) config: Config,
    pub(crate) root: PathBuf,
    pub(crate) originals: Originals,
    pub(crate) scratch: PathBuf,
    pub(crate) sandbox: Sandbox,
    pub(crate) watcher: Option<Watcher>,
    pub(crate) source: Advisories,
    /// The advisories looked up so far, which are never looked up again.
    pub(crate) known: AdvisorySet,
    pub(crate) ignores: Ignores,
    pub(crate) repairs: bool,
}

/// One project, with the user's settings, its advisories and the plugin's own tools.
pub struct Session<P: Plugin> {
    project: P::Project,
    config: Config,
    root: PathBuf,
    pub(crate) originals: Originals,
    scratch: PathBuf,
    sandbox: Sandbox,
    watcher: Option<Watcher>,
    pub(crate) source: Advisories,
    known: Mutex<Arc<AdvisorySet>>,
    ignores: Ignores,
    repairs: bool,
    spent: Mutex<BTreeMap<Phase, Duration>>,
    tools: OnceLock<P::Tools>,
}

impl<P: Plugin> Session<P> {
    pub(crate) fn new(site: SessionInputs, project: P::Project) -> Self {
        let SessionInputs {
            config,
            root,
            originals,
            scratch,
            sandbox,
            watcher,
            source,
            known,
            ignores,
            repairs,
        } = site;
        let (known, spent) = (Mutex::new(Arc::new(known)), Mutex::default());
        Self {
            project,
            config,
            root,
            originals,
            scratch,
            sandbox,
            watcher,
            source,
            known,
            ignores,
            repairs,
            spent,
            tools: OnceLock::new(),
        }
    }

    /// The untouched project.
    pub fn project(&self) -> &P::Project {
        &self.project
    }

    /// The user's settings. Its policy has what approvals and the project have added.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The date that the ages of releases are counted to.
    pub fn date(&self) -> Timestamp {
        self.config.now()
    }

    /// The project's real folder. Read only credentials from it, since the rest may have changed.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// How many folders above each copy are copies too, of what the project uses in its repository.
    pub fn depth(&self) -> usize {
        self.originals.depth()
    }

    /// A fresh copy of the untouched project. Outside a run it is empty, unless the plugin
    /// [plans on one](Plugin::PLANS_ON_COPY).
    pub fn copy(&self) -> Result<WorkCopy, Error> {
        self.copy_with(&Changes::default())
    }

    pub(crate) fn copy_with(&self, changes: &Changes) -> Result<WorkCopy, Error> {
        self.originals.copy(&self.root, changes, &self.scratch)
    }

    /// A folder for what the copies of a run share, such as build output. It goes when the run stops.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// What must confine every process that works on a copy.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The plugin's tools. The first call makes them with `open`.
    pub fn tools<E>(&self, open: impl FnOnce() -> Result<P::Tools, E>) -> Result<&P::Tools, E> {
        if let Some(tools) = self.tools.get() {
            return Ok(tools);
        }
        let tools = open()?;
        Ok(self.tools.get_or_init(|| tools))
    }

    /// The advisories looked up so far. They cover every package of the untouched project.
    pub fn advisories(&self) -> Arc<AdvisorySet> {
        Arc::clone(&lock(&self.known))
    }

    /// What the project ignores. A fix may bring in a finding that these [admit](Ignores::admit).
    pub fn ignores(&self) -> &Ignores {
        &self.ignores
    }

    /// Whether a model or a cassette edits call sites after a breaking upgrade.
    pub fn repairs(&self) -> bool {
        self.repairs
    }

    /// Adds the advisories of `names`, which the run then keeps.
    pub async fn look_up(&self, mut names: BTreeSet<PackageName>) -> Result<(), Error> {
        let known = self.advisories();
        names.retain(|name| known.of(name).is_none());
        drop(known);
        if !names.is_empty() {
            self.learn(&self.source.lookup(names).await?);
        }
        Ok(())
    }

    pub(crate) fn learn(&self, lookup: &Lookup) {
        Arc::make_mut(&mut lock(&self.known)).absorb(lookup.set.clone());
    }

    /// Tells the host what is going on.
    pub fn tell(&self, activity: Activity<'_>) {
        self.watcher.iter().for_each(|watcher| watcher(activity));
    }

    /// Counts the time that `work` takes towards `phase`, less any that it counts itself.
    pub async fn time<T>(&self, phase: Phase, work: impl Future<Output = T>) -> T {
        let counted = || lock(&self.spent).values().sum::<Duration>();
        let (start, before) = (Instant::now(), counted());
        let result = Box::pin(work).await;
        let own = start.elapsed().saturating_sub(counted().saturating_sub(before));
        *lock(&self.spent).entry(phase).or_default() += own;
        result
    }

    /// The time counted since the last call.
    pub(crate) fn take_time(&self) -> BTreeMap<Phase, Duration> {
        std::mem::take(&mut lock(&self.spent))
    }
}

/// No holder leaves these values half changed, so a panic in one harms no other.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
