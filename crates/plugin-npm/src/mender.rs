//! The loop with this plugin alone, in npm's own types.

use std::path::{Path, PathBuf};
use std::time::Duration;

use model::Severity;
use npm_graph::Manager;
use remediation::{ManagerName, Remediator};
use serde::{Deserialize, Serialize};
use url::Url;
use vocab::RunId;

use crate::project::manager_name;
use crate::{Activity, Cleaned, Delivery, Error, HitlInterrupt, ResumeInput};

/// Scans and fixes JavaScript projects, and keeps their runs. Get one from a [`Builder`](crate::Builder).
///
/// Dropping one of its futures ends every child process, and leaves the run ready to resume.
#[derive(Clone)]
pub struct Mender(pub(crate) Remediator);

/// Which findings a command is about. The default is every finding that the project does not ignore.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Selection {
    /// The manager whose lockfile counts, where the project has several.
    pub manager: Option<Manager>,
    /// Advisory ids, package names or `name@version`. If there are any, a finding must match one.
    pub only: Vec<String>,
    /// Leaves out findings that are rated lower. Unrated findings stay.
    pub min_severity: Option<Severity>,
    /// Leaves out findings that only development dependencies lead to.
    pub omit_dev: bool,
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
    /// See [`remediation::FixRequest::reuse`].
    pub reuse: bool,
}

/// What came of a [`FixRequest`].
#[derive(Debug, Clone)]
pub enum Fixed {
    /// No finding was targeted, so no run was started.
    Nothing(Box<report::Scan>),
    /// A run came to rest, and what passed was delivered.
    Run(Box<report::Run>),
}

impl Fixed {
    fn of(fixed: remediation::Fixed) -> Self {
        match fixed {
            remediation::Fixed::Nothing(scan) => Self::Nothing(scan),
            remediation::Fixed::Run(report) => Self::Run(Box::new(report.run)),
        }
    }
}

impl FixRequest {
    /// Every finding of the project that `folder` is in, delivered to its working tree.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let (selection, delivery) = Default::default();
        Self { folder: folder.into(), selection, dry_run: false, delivery, reuse: false }
    }

    fn to_remediation(&self) -> remediation::FixRequest {
        let mut request = remediation::FixRequest::new(&self.folder);
        (request.selection, request.delivery) =
            (self.selection.to_remediation(), self.delivery.clone());
        (request.dry_run, request.reuse) = (self.dry_run, self.reuse);
        request
    }
}

impl Selection {
    fn to_remediation(&self) -> remediation::Selection {
        let mut selection = remediation::Selection::default();
        (selection.manager, selection.only) = (self.manager.map(manager_name), self.only.clone());
        (selection.min_severity, selection.omit_dev) = (self.min_severity, self.omit_dev);
        selection
    }
}

/// Declares methods that call the [`Remediator`]'s of the same name.
macro_rules! forward {
    ($($name:ident($($arg:ident: $type:ty),*) -> $output:ty $(, in $field:ident)?;)*) => {$(
        #[doc = concat!("See [`Remediator::", stringify!($name), "`].")]
        pub async fn $name(&self, $($arg: $type),*) -> Result<$output, Error> {
            Ok(self.0.$name($($arg),*).await? $(.$field)?)
        }
    )*};
}

impl Mender {
    forward! {
        resume(run: RunId) -> report::Run, in run;
        answer(run: RunId, input: ResumeInput) -> report::Run, in run;
        resolve(prefix: &str) -> RunId;
        runs() -> Vec<report::Listing>;
        latest_run(folder: &Path) -> Option<RunId>;
        show(run: RunId) -> report::Run, in run;
        fetch(run: RunId) -> report::Run, in run;
        verify(run: RunId) -> Vec<report::RunState>;
        interrupt(run: RunId) -> Option<HitlInterrupt>;
        job_of(run: RunId) -> Option<String>;
        destination(run: RunId) -> (PathBuf, Delivery);
        clean(age: Duration) -> Cleaned;
    }

    /// See [`Remediator::show_job`].
    pub async fn show_job(&self, job: &str) -> Result<Option<report::Run>, Error> {
        Ok(self.0.show_job(job).await?.map(|report| report.run))
    }

    /// See [`Remediator::fix`].
    pub async fn fix(&self, request: &FixRequest) -> Result<Fixed, Error> {
        Ok(Fixed::of(self.0.fix(&request.to_remediation()).await?))
    }

    /// Like [`fix`](Self::fix), but the run is always new, gets this id and belongs to `job`.
    pub async fn fix_job(
        &self,
        request: &FixRequest,
        job: &str,
        run: RunId,
    ) -> Result<Fixed, Error> {
        let mut request = request.to_remediation();
        request.job = Some((job.to_owned(), run));
        Ok(Fixed::of(self.0.fix(&request).await?))
    }

    /// See [`Remediator::prune`].
    pub async fn prune(&self, request: &FixRequest) -> Result<Option<report::Run>, Error> {
        Ok(self.0.prune(&request.to_remediation()).await?.map(|report| report.run))
    }

    /// The findings of the project that `folder` is in. A lockfile alone is enough.
    pub async fn scan(&self, folder: &Path, selection: &Selection) -> Result<report::Scan, Error> {
        Ok(self.0.scan(folder, &selection.to_remediation()).await?.scan().clone())
    }

    /// See [`Remediator::why`].
    pub async fn why(
        &self,
        folder: &Path,
        manager: Option<Manager>,
        name: &str,
    ) -> Result<Vec<report::Explanation>, Error> {
        Ok(self.0.why(folder, manager.map(manager_name).as_ref(), name).await?)
    }

    /// See [`Remediator::unneeded_overrides`].
    pub async fn unneeded_overrides(
        &self,
        folder: &Path,
        manager: Option<Manager>,
    ) -> Result<Vec<String>, Error> {
        Ok(self.0.unneeded_overrides(folder, manager.map(manager_name).as_ref()).await?)
    }

    /// See [`Remediator::selection_of`].
    pub async fn selection_of(&self, run: RunId) -> Result<Option<Selection>, Error> {
        Ok(self.0.selection_of(run).await?.map(|it| Selection {
            manager: it.manager.and_then(|name: ManagerName| name.as_str().parse().ok()),
            only: it.only,
            min_severity: it.min_severity,
            omit_dev: it.omit_dev,
        }))
    }

    /// Builds or updates the local index from OSV's export in the folder at `export`.
    pub async fn sync_advisories(&self, export: &Url) -> Result<advisories::Synced, Error> {
        Ok(self.0.sync_advisories(Some(export), None).await?)
    }

    /// See [`Remediator::root_of`].
    pub fn root_of(&self, folder: &Path) -> Result<PathBuf, Error> {
        Ok(self.0.root_of(folder)?)
    }

    /// See [`Remediator::client`].
    pub fn client(&self) -> Result<net::Client, Error> {
        Ok(self.0.client()?)
    }

    /// See [`Remediator::clones_dir`].
    pub fn clones_dir(&self) -> PathBuf {
        self.0.clones_dir()
    }

    /// See [`Remediator::relocated`].
    pub fn relocated(self, folder: &Path) -> Result<Self, Error> {
        Ok(Self(self.0.relocated(folder)?))
    }

    /// See [`Remediator::watched_by`].
    #[must_use]
    pub fn watched_by(&self, watcher: impl Fn(Activity<'_>) + Send + Sync + 'static) -> Self {
        Self(self.0.watched_by(watcher))
    }
}
