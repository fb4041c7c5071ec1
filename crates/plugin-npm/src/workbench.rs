//! The tools that the nodes share while one run is driven.
//!
//! All of it is rebuilt from the run's record, so a resumed run has the same bench.

mod asking;
mod locking;
mod planning;
mod stopwatch;
mod trying;

use std::path::PathBuf;

use advisories::{Advisories, Lookup};
use model::AdvisorySet;
use npm_graph::{Project, Sealed, Survey};
use npm_planner::{Missing, World};
use npm_tools::{Config, Host, Node, PackageManager, Registry};
use report::Phase;
use tempfile::TempDir;
use tokio::sync::{Mutex, OnceCell};
use vocab::Digest;
use workflow::{Blob, Run};
use worktree::{Changes, Snapshot};

pub(crate) use self::locking::{Locked, Refused};
use self::stopwatch::Stopwatch;
pub(crate) use self::trying::Tried;
use crate::builder::Parts;
use crate::installed::Unlisted;
use crate::library::Library;
use crate::options::{Options, Terms};
use crate::project_files::ProjectSettings;
use crate::repairing::RepairOptions;
use crate::sightings::locked_names;
use crate::snapshot::SnapshotFiles;
use crate::{Activity, Error, SutConfig};

pub(crate) struct Workbench {
    pub(crate) parts: Parts,
    pub(crate) terms: Terms,
    pub(crate) snapshot: Snapshot,
    /// The untouched project.
    pub(crate) project: Project,
    pub(crate) sealed: Vec<Sealed>,
    pub(crate) settings: ProjectSettings,
    pub(crate) source: Advisories,
    pub(crate) stopwatch: Stopwatch,
    host: Host,
    /// Read from the real project, since a snapshot holds no credentials.
    config: Config,
    root: PathBuf,
    scratch: PathBuf,
    library: Mutex<Library>,
    /// The exchanges of the current step, which its row will name.
    exchanges: Mutex<Vec<Blob>>,
    // Each of these may start a process or use the network, so it waits until it is needed.
    node: OnceCell<Node>,
    registry: OnceCell<Registry>,
    manager: OnceCell<PackageManager>,
    /// What an install of the untouched project holds beyond its lockfile.
    unlisted_before: OnceCell<Vec<Unlisted>>,
}

/// A copy of the project, which is removed when this is dropped.
struct WorkCopy {
    path: PathBuf,
    _parent: TempDir,
}

impl Workbench {
    pub(crate) async fn open(
        parts: &Parts,
        run: &Run,
        options: &Options,
        terms: Terms,
        pinned: Option<Digest>,
    ) -> Result<Self, Error> {
        let root = parts.relocated.as_ref().unwrap_or(&options.root).clone();
        let snapshot = Snapshot::from_blob(run.blob(options.snapshot).await?.bytes())?;
        let Survey { project, sealed, .. } =
            npm_graph::survey_in_step(&SnapshotFiles(&snapshot), Some(options.manager))
                .map_err(|source| npm_tools::Error::Project { root: root.clone(), source })?;
        let advisories = match pinned {
            Some(blob) => serde_json::from_slice(run.blob(blob).await?.bytes())
                .map_err(|source| workflow::Error::Unreadable { run: run.id(), source })?,
            None => AdvisorySet::default(),
        };
        let mut config = SutConfig::clone(&parts.config);
        config.offline |= options.offline;
        // Neither `--env` nor a `${NAME}` in the project's `.npmrc` can then pass the key on.
        if let Some(model) = options.repair.as_ref().and_then(RepairOptions::model) {
            config.environment.remove(model.api().key_variable());
        }
        let host = config.confining_host(&terms.policy, &root)?;
        Ok(Self {
            parts: parts.clone(),
            settings: options.settings.parse(terms.date)?,
            source: config.advisories_for(&options.advisories, &root, project.format)?,
            config: Config::read(&host, &root, project.format)?,
            scratch: run.scratch()?,
            library: Mutex::new(Library::new(advisories)),
            exchanges: Mutex::default(),
            stopwatch: Stopwatch::default(),
            node: OnceCell::new(),
            registry: OnceCell::new(),
            manager: OnceCell::new(),
            unlisted_before: OnceCell::new(),
            terms,
            snapshot,
            project,
            sealed,
            host,
            root,
        })
    }

    /// Looks up the untouched project's advisories, which the run then keeps.
    pub(crate) async fn look_up(&self) -> Result<Lookup, Error> {
        let lookup = self.source.lookup(locked_names(&self.project));
        let lookup = self.stopwatch.time(Phase::Fetching, lookup).await?;
        self.library.lock().await.advisories.absorb(lookup.set.clone());
        Ok(lookup)
    }

    /// Puts a pure `question`, fetching what it finds missing until it has an answer.
    pub(crate) async fn ask<T>(
        &self,
        question: impl Fn(World<'_>) -> Result<T, Missing>,
    ) -> Result<T, Error> {
        let node = self.node.get_or_try_init(|| Node::find(&self.host)).await?;
        let policy = self.terms.for_planner(Some(node.version().clone()));
        let mut library = self.library.lock().await;
        loop {
            let missing = match question(library.world(&self.project, &policy)) {
                Ok(answer) => return Ok(answer),
                Err(missing) => missing,
            };
            let fetch = library.fetch(missing, self.registry().await?, &self.source);
            self.stopwatch.time(Phase::Fetching, fetch).await?;
        }
    }

    /// Every advisory used so far, for a row to pin.
    pub(crate) async fn advisories_used(&self) -> Result<Blob, Error> {
        let json = serde_json::to_vec(&self.library.lock().await.advisories);
        Ok(Blob::new(json.map_err(workflow::Error::Unstorable)?))
    }

    /// The protections that the sandbox lacks on this machine.
    pub(crate) fn gaps(&self) -> Vec<String> {
        self.host.sandbox.gaps().iter().map(ToString::to_string).collect()
    }

    pub(crate) fn tell(&self, activity: Activity<'_>) {
        self.parts.tell(activity);
    }

    async fn registry(&self) -> Result<&Registry, Error> {
        let find = || {
            let registry = Registry::for_project(&self.host, &self.config, &self.project);
            self.stopwatch.time(Phase::Fetching, registry)
        };
        Ok(self.registry.get_or_try_init(find).await?)
    }

    async fn manager(&self) -> Result<&PackageManager, Error> {
        let provide = || {
            let manager = PackageManager::provide(&self.host, &self.config, &self.project);
            self.stopwatch.time(Phase::Fetching, manager)
        };
        Ok(self.manager.get_or_try_init(provide).await?)
    }

    /// The copy keeps its folder's name, which npm gives to a package that has none.
    fn copy(&self, changes: &Changes) -> Result<WorkCopy, Error> {
        let parent = tempfile::Builder::new().prefix("copy-").tempdir_in(&self.scratch)?;
        let path = parent.path().join(self.root.file_name().unwrap_or("project".as_ref()));
        self.snapshot.materialise(changes, &path)?;
        Ok(WorkCopy { path, _parent: parent })
    }
}
