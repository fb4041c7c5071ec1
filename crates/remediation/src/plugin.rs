//! What a package ecosystem gives the loop.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use model::{Ecosystem, FindingKey, Move, Obstacle, Offer, PackageId, PackageName, Runtime};
use serde::Serialize;
use serde::de::DeserializeOwned;
use worktree::Snapshot;

use crate::{
    Attempt, Check, CheckSettings, Config, Download, Error, Files, Inspected, Inspection,
    ManagerName, Project, Ran, Refusal, Session, Verdict, Writing, Written,
};

/// One package ecosystem. The first five methods are its job, and the others refine it.
///
/// Any of them may run again after a crash, so it must change nothing but the copy that it is
/// given, and its own caches.
#[async_trait]
pub trait Plugin: Sized + Send + Sync + 'static {
    /// Its name in snake case, which each of its runs records.
    const NAME: &'static str;
    /// How advisories and reports name its packages.
    const ECOSYSTEM: Ecosystem;
    /// The words that `--manager` takes for it.
    const MANAGERS: &'static [&'static str];
    /// The names of the files by which its projects are found below a folder.
    const LOCKFILES: &'static [&'static str] = &[];
    /// The name of its manifest. One that lacks a lockfile is then not passed over in silence.
    const MANIFEST: Option<&'static str> = None;
    /// The names of the folders that hold installed packages, and so no project or test report.
    const INSTALL_FOLDERS: &'static [&'static str] = &[];
    /// Its folders in the cache, whose old entries `clean` may remove.
    const CACHE_FOLDERS: &'static [&'static str] = &[];
    /// Whether it runs its package manager on a [copy](Session::copy) to plan. A question such as
    /// `why` then takes a snapshot and needs the sandbox, as a run does.
    const PLANS_ON_COPY: bool = false;

    /// A project, as it was read.
    type Project: Project;
    /// The unit of its plans. Runs store it, so it may only ever gain fields that have defaults.
    type Fix: Fix;
    /// What it keeps for the length of a [`Session`].
    type Tools: Send + Sync;
    /// Its errors. With none of its own, this is [`Error`].
    type Error: From<Error> + Into<Error> + Send;

    /// The real folder of the project that `folder` is in, or a
    /// [`NoProject`](crate::FaultKind::NoProject) fault.
    fn detect(&self, folder: &Path) -> Result<PathBuf, Self::Error>;

    /// Reads a project. The loop scans what this returns, before a change and after it.
    fn read(
        &self,
        files: Files<'_>,
        manager: Option<&ManagerName>,
    ) -> Result<Self::Project, Self::Error>;

    /// Chooses fixes for `targets`.
    async fn plan(
        &self,
        session: &Session<Self>,
        targets: &BTreeSet<FindingKey>,
        ruled_out: &RuledOut<Self::Fix>,
    ) -> Result<Plan<Self::Fix>, Self::Error>;

    /// Writes any subset of a plan's fixes into a fresh copy, and runs no code of the project's.
    async fn write(
        &self,
        session: &Session<Self>,
        job: Writing<'_, Self>,
    ) -> Result<Result<Written<Self::Project>, Refusal>, Self::Error>;

    /// Runs each command of one of the project's checks. There is none if it has no such check.
    async fn check(
        &self,
        session: &Session<Self>,
        check: Check<'_>,
    ) -> Result<Vec<Ran>, Self::Error>;

    /// Fetches what `project` locks into `copy`, before any check, and runs none of it.
    async fn download(
        &self,
        _session: &Session<Self>,
        _copy: &Path,
        _project: &Self::Project,
    ) -> Result<Option<Download>, Self::Error> {
        Ok(None)
    }

    /// Looks for breaks that the project's checks may miss, and prepares to trace those checks.
    async fn inspect(
        &self,
        _session: &Session<Self>,
        _job: Inspection<'_, Self>,
    ) -> Result<Inspected, Self::Error> {
        Ok(Inspected::default())
    }

    /// What the checks run on, if the project asks for a version of that.
    async fn runtime(&self, _session: &Session<Self>) -> Result<Option<Runtime>, Self::Error> {
        Ok(None)
    }

    /// Judges a patch by the project's checks.
    async fn judge(&self, attempt: Attempt<'_, Self>) -> Result<Verdict, Self::Error> {
        Ok(attempt.carry_out().await?)
    }

    /// For `why`: who asks for `package`, and whether that keeps it on its `findings`.
    async fn requests(
        &self,
        _session: &Session<Self>,
        _package: &PackageId,
        _findings: &[model::Finding],
    ) -> Result<Vec<report::Request>, Self::Error> {
        Ok(Vec::new())
    }

    /// For `overrides`: the selectors of the overrides that the project could do without.
    async fn unneeded_overrides(
        &self,
        _session: &Session<Self>,
    ) -> Result<Vec<String>, Self::Error> {
        Ok(Vec::new())
    }

    /// The proxies and certificate authorities that the user has set for this ecosystem's tools.
    fn network(
        &self,
        config: &Config,
        _: Option<&Self::Project>,
    ) -> Result<net::Settings, Self::Error> {
        Ok(config.network())
    }

    /// The bytes of the file at `path` without this ecosystem's credentials, if it holds any. Every
    /// snapshot is scrubbed by every plugin, since one folder may hold the files of several.
    fn scrub(_path: &Path, _bytes: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// For a repair: the files that a model may see and edit.
    fn sources(&self, _: &Self::Project, _: &Snapshot, _: &CheckSettings) -> Vec<repair::Source> {
        Vec::new()
    }

    /// For a repair: the changelog and declarations of `release`, by path.
    async fn documents(
        &self,
        _session: &Session<Self>,
        _release: &PackageId,
    ) -> Result<BTreeMap<String, String>, Self::Error> {
        Ok(BTreeMap::new())
    }

    /// For a repair: `text` without the credentials that the plugin has read.
    fn mask(&self, _session: &Session<Self>, text: String) -> String {
        text
    }
}

/// Moves that stand or fall together: the unit of bisection.
pub trait Fix: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The targets that it clears.
    fn clears(&self) -> &BTreeSet<FindingKey>;
    /// What it moves in the untouched project.
    fn moves(&self) -> &[Move];
    /// Whether it takes a package out of its compatible line.
    fn is_breaking(&self) -> bool;

    /// The lesser findings that it trades for those that it clears. The rescan admits no others,
    /// and these only under [`Permission::Tradeoff`](crate::Permission).
    fn gains(&self) -> Vec<&FindingKey> {
        Vec::new()
    }

    /// The packages of which it adds a release, besides those that it moves. A failure that names
    /// one makes it a suspect.
    fn brings(&self) -> Vec<&PackageName> {
        Vec::new()
    }
}

/// What to do about each target.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan<F> {
    /// The fixes, in the order in which they apply.
    pub fixes: Vec<F>,
    /// What they amount to together.
    pub moves: Vec<Move>,
    /// The targets that they leave, each with what is in its way.
    pub left: Vec<(FindingKey, Obstacle)>,
    /// What more permissions would clear of those.
    pub offers: Vec<Offer>,
}

impl<F: Fix> Plan<F> {
    /// A plan whose moves are those of its fixes.
    pub fn new(fixes: Vec<F>, left: Vec<(FindingKey, Obstacle)>) -> Self {
        let moves = fixes.iter().flat_map(Fix::moves).cloned().collect();
        Self { fixes, moves, left, offers: Vec::new() }
    }
}

/// What earlier attempts learned. The loop caps the attempts, so a plan may repeat any of these.
#[derive(Debug)]
#[non_exhaustive]
pub struct RuledOut<F> {
    /// Fixes that could not be written.
    pub refused: Vec<F>,
    /// Fixes that failed a check.
    pub failed: Vec<F>,
}

impl<F> RuledOut<F> {
    pub(crate) fn nothing() -> Self {
        Self { refused: Vec::new(), failed: Vec::new() }
    }
}
