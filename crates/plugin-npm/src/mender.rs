//! The plugin as a host uses it: starting runs on any folder, and continuing them.

mod clean;
mod delivery;
mod explain;
mod narrow;
mod records;
mod reuse;
mod scan;
mod shared;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use npm_graph::Project;
use vocab::RunId;
use workflow::{Blob, Engine, NewRun, ResumeInput, Run, resume_or_reject};

pub use self::clean::Cleaned;
pub use self::narrow::Narrowed;
use crate::builder::Parts;
use crate::options::{Goal, Options};
use crate::project_files::SettingsFiles;
use crate::subgraph::Subgraph;
use crate::{Activity, Delivery, Error, Selection, adapter, snapshot, summary};

/// Scans and fixes projects, and keeps their runs. Get one from a [`Builder`](crate::Builder).
///
/// Dropping one of its futures ends every child process, and leaves the run ready to resume.
#[derive(Clone)]
pub struct Mender {
    pub(crate) parts: Parts,
    pub(crate) engine: Engine,
}

/// What to fix, and where the result goes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FixRequest {
    /// The project's folder, or one inside it.
    pub folder: PathBuf,
    /// The findings to target.
    pub selection: Selection,
    /// Whether to pause once there is a plan.
    pub dry_run: bool,
    /// Where the changes that pass go.
    pub delivery: Delivery,
    /// Whether to go on with the latest run of an equal request, and deliver its result again. A
    /// new run starts all the same if the project or its findings have changed since.
    pub reuse: bool,
}

impl FixRequest {
    /// Every finding of the project that `folder` is in, delivered to its working tree.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            selection: Selection::default(),
            dry_run: false,
            delivery: Delivery::default(),
            reuse: false,
        }
    }
}

/// What came of a [`FixRequest`].
#[derive(Debug, Clone)]
pub enum Fixed {
    /// No finding was targeted, so no run was started.
    Nothing(Box<report::Scan>),
    /// A run came to rest, and what passed was delivered.
    Run(Box<report::Run>),
}

impl Mender {
    /// The same runs and caches, with another [watcher](crate::Builder::watch).
    #[must_use]
    pub fn watched_by(&self, watcher: impl Fn(Activity<'_>) + Send + Sync + 'static) -> Self {
        let mut mender = self.clone();
        mender.parts.watcher = Some(Arc::new(watcher));
        mender
    }

    /// Clears as many of the selected findings as the gates allow.
    pub async fn fix(&self, request: &FixRequest) -> Result<Fixed, Error> {
        self.fix_named(request, None, |new| new).await
    }

    async fn fix_named(
        &self,
        request: &FixRequest,
        scan: Option<report::Scan>,
        name: impl FnOnce(NewRun) -> NewRun,
    ) -> Result<Fixed, Error> {
        let root = npm_tools::find_root(&request.folder)?;
        let case = self.case_of(&root, request)?;
        if request.reuse
            && let Some(run) = self.reusable(&case, &request.selection).await?
        {
            let delivered = self.deliver_again(&run).await;
            return Ok(Fixed::Run(Box::new(conclude(&run, delivered).await?)));
        }
        let survey = npm_tools::survey_in_step(&root, request.selection.manager)?;
        let scan = match scan {
            Some(scan) => scan,
            None => self.scan_project(&root, &survey, &request.selection).await?,
        };
        if scan.findings.is_empty() {
            return Ok(Fixed::Nothing(Box::new(scan)));
        }
        let new =
            self.new_run(&root, &survey.project, Goal::Fix(request.selection.clone()), request)?;
        let new = name(new.case(case));
        Ok(Fixed::Run(Box::new(self.finish(self.engine.create(new).await?).await?)))
    }

    /// Removes all [unneeded overrides](Self::unneeded_overrides) through the gates, or none.
    ///
    /// If there are none, no run is started. Of the selection, only the manager counts.
    pub async fn prune(&self, request: &FixRequest) -> Result<Option<report::Run>, Error> {
        let root = npm_tools::find_root(&request.folder)?;
        let project = npm_tools::read_project(&root, request.selection.manager)?;
        if self.unneeded_in(&root, &project).await?.is_empty() {
            return Ok(None);
        }
        let new = self.new_run(&root, &project, Goal::Prune, request)?;
        self.finish(self.engine.create(new).await?).await.map(Some)
    }

    /// Verifies a run and continues it. One that is finished or paused gives its result again.
    pub async fn resume(&self, run: RunId) -> Result<report::Run, Error> {
        self.finish(self.engine.open(run).await?).await
    }

    /// Answers the review that a run awaits and, if that is an approval, continues the run.
    pub async fn answer(&self, run: RunId, input: ResumeInput) -> Result<report::Run, Error> {
        let mut run = self.engine.open(run).await?;
        run.options::<Subgraph>()?;
        let date = input.date.unwrap_or_else(|| self.parts.config.now());
        resume_or_reject(&mut run, input.at(date)).await?;
        self.finish(run).await
    }

    async fn finish(&self, run: Run) -> Result<report::Run, Error> {
        let run = adapter::drive(&self.parts, run).await?;
        let delivered = self.deliver(&run).await;
        conclude(&run, delivered).await
    }

    /// Takes the snapshot, and refuses now whatever is sure to stop the run later.
    pub(crate) fn new_run(
        &self,
        root: &Path,
        project: &Project,
        goal: Goal,
        request: &FixRequest,
    ) -> Result<NewRun, Error> {
        let config = &self.parts.config;
        let date = config.now();
        let repair = config.repair_options();
        repair.iter().try_for_each(|repair| repair.check(config))?;
        let snapshot = snapshot::capture(config, root, project, &request.delivery)?;
        let settings = SettingsFiles::read(root)?;
        settings.parse(date)?;
        let mut delivery = request.delivery.clone();
        match &mut delivery {
            Delivery::File(path) => {
                *path = std::path::absolute(&*path)?;
                fs_err::read_dir(path.parent().unwrap_or(path))?;
                if path.is_dir() {
                    let problem = format!("{} is a folder, and a patch is a file", path.display());
                    return Err(io::Error::new(io::ErrorKind::IsADirectory, problem).into());
                }
            }
            Delivery::WorkingTree | Delivery::Branch(_) | Delivery::Print | Delivery::RunFolder => {
            }
        }

        let snapshot = Blob::new(snapshot.to_blob());
        let options = Options {
            root: root.to_owned(),
            name: summary::project_name(project, root),
            manager: project.manager(),
            lockfile: project.lockfile.to_owned(),
            install_command: npm_tools::install_command(project.format).to_owned(),
            snapshot: snapshot.digest(),
            settings,
            advisories: config.advisory_source(),
            offline: config.offline,
            goal,
            dry_run: request.dry_run,
            delivery,
            policy: config.policy.clone(),
            date,
            repair,
        };
        Ok(NewRun::of::<Subgraph>(root.to_string_lossy(), &options)?.attach(snapshot))
    }
}

/// The result of a run that is at rest, given how its delivery went.
async fn conclude(run: &Run, delivered: Result<(), Error>) -> Result<report::Run, Error> {
    let summary = records::summary_of(run).await?;
    match (delivered, run.document(workflow::Document::Patch)) {
        (Ok(()), _) => Ok(summary),
        // Once the files are written, only the receipt is missing, and resuming adds it.
        (Err(error @ Error::Workflow(_)), _) | (Err(error), None) => Err(error),
        (Err(error), Some(patch)) => {
            Err(Error::Undelivered { run: Box::new(summary), patch, source: Box::new(error) })
        }
    }
}
