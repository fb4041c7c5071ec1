//! The plugin's part of the graph: what each node of the loop does for a JavaScript project.

mod edges;
mod nodes;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use model::{Ecosystem, Finding, FindingKey, Move, PackageId, PackageName, Runtime};
use npm_graph::Format;
use remediation::{
    Check, CheckSettings, Download, Files, Inspected, Inspection, ManagerName, Plan, Plugin, Ran,
    Refusal, RuledOut, Session, Writing, Written,
};
use serde::{Deserialize, Serialize};
use worktree::Snapshot;

use crate::project::NpmProject;
use crate::slots::Slots;
use crate::toolbox::{Toolbox, Tools, host};
use crate::{Attempt, Error, SutConfig, Verdict};

pub(crate) fn build(slots: Slots) -> Subgraph {
    Subgraph(slots)
}

pub(crate) struct Subgraph(Slots);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Fix(npm_planner::Fix);

impl remediation::Fix for Fix {
    fn clears(&self) -> &BTreeSet<FindingKey> {
        self.0.clears()
    }

    fn moves(&self) -> &[Move] {
        self.0.moves()
    }

    fn is_breaking(&self) -> bool {
        self.0.is_breaking()
    }

    fn gains(&self) -> Vec<&FindingKey> {
        self.0.gains().iter().collect()
    }

    fn brings(&self) -> Vec<&PackageName> {
        self.0.brings().iter().collect()
    }
}

fn inner_fixes(fixes: &[Fix]) -> Vec<npm_planner::Fix> {
    fixes.iter().map(|fix| fix.0.clone()).collect()
}

#[async_trait]
impl Plugin for Subgraph {
    const NAME: &'static str = "npm_vulnerabilities";
    const ECOSYSTEM: Ecosystem = Ecosystem::NPM;
    const MANAGERS: &'static [&'static str] = &["npm", "pnpm", "yarn", "bun"];
    const LOCKFILES: &'static [&'static str] = &[
        "npm-shrinkwrap.json",
        "package-lock.json",
        "pnpm-lock.yaml",
        "yarn.lock",
        "bun.lock",
        "bun.lockb",
    ];
    const MANIFEST: Option<&'static str> = Some("package.json");
    const INSTALL_FOLDERS: &'static [&'static str] = &["node_modules", "bower_components", ".yarn"];
    const CACHE_FOLDERS: &'static [&'static str] =
        &["managers-v1", "packages-v1", "packuments-v1", "probes-v1"];
    type Project = NpmProject;
    type Fix = Fix;
    type Tools = Tools;
    type Error = Error;

    fn detect(&self, folder: &Path) -> Result<PathBuf, Error> {
        Ok(npm_tools::find_root(folder)?)
    }

    fn read(&self, files: Files<'_>, manager: Option<&ManagerName>) -> Result<NpmProject, Error> {
        NpmProject::read(files, manager)
    }

    async fn plan(
        &self,
        session: &Session<Self>,
        targets: &BTreeSet<FindingKey>,
        ruled_out: &RuledOut<Fix>,
    ) -> Result<Plan<Fix>, Error> {
        nodes::plan::run(Toolbox::of(session)?, self.0.planner.as_deref(), targets, ruled_out).await
    }

    async fn write(
        &self,
        session: &Session<Self>,
        job: Writing<'_, Self>,
    ) -> Result<Result<Written<NpmProject>, Refusal>, Error> {
        nodes::transform::run(Toolbox::of(session)?, self.0.transform.as_deref(), job).await
    }

    async fn check(&self, session: &Session<Self>, check: Check<'_>) -> Result<Vec<Ran>, Error> {
        nodes::gate::check(Toolbox::of(session)?, check).await
    }

    async fn download(
        &self,
        session: &Session<Self>,
        copy: &Path,
        project: &NpmProject,
    ) -> Result<Option<Download>, Error> {
        nodes::gate::download(Toolbox::of(session)?, copy, project).await.map(Some)
    }

    async fn inspect(
        &self,
        session: &Session<Self>,
        job: Inspection<'_, Self>,
    ) -> Result<Inspected, Error> {
        crate::inspection::inspect(Toolbox::of(session)?, job).await
    }

    async fn runtime(&self, session: &Session<Self>) -> Result<Option<Runtime>, Error> {
        let node = Toolbox::of(session)?.node().await?;
        // Most projects only name a floor, which is not worth a word once it is met.
        let pin = node.pin().filter(|pin| node.is_chosen() || !pin.range.admits(node.version()));
        Ok(pin.map(|pin| Runtime::new("Node", node.version(), pin.source, &pin.range)))
    }

    async fn judge(&self, attempt: remediation::Attempt<'_, Self>) -> Result<Verdict, Error> {
        match &self.0.gate_runner {
            Some(runner) => runner.run(Attempt(attempt)).await,
            None => Attempt(attempt).carry_out().await,
        }
    }

    async fn requests(
        &self,
        session: &Session<Self>,
        package: &PackageId,
        findings: &[Finding],
    ) -> Result<Vec<report::Request>, Error> {
        Toolbox::of(session)?.ask(|world| nodes::plan::requests(world, package, findings)).await
    }

    async fn unneeded_overrides(&self, session: &Session<Self>) -> Result<Vec<String>, Error> {
        let unneeded = Toolbox::of(session)?.ask(npm_planner::unneeded_overrides).await?;
        Ok(unneeded.into_iter().map(|it| it.selector).collect())
    }

    fn network(
        &self,
        config: &SutConfig,
        project: Option<&NpmProject>,
    ) -> Result<net::Settings, Error> {
        let format = project.map_or(Format::Npm(3), |it| it.project.format);
        // The cache folder stands for a project that has no settings.
        Ok(npm_tools::Config::read(&host(config), &config.cache_dir, format)?.user_network())
    }

    fn scrub(path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
        match npm_tools::scrub(&path.to_string_lossy(), bytes) {
            Cow::Owned(scrubbed) => Some(scrubbed),
            Cow::Borrowed(_) => None,
        }
    }

    fn sources(
        &self,
        project: &NpmProject,
        files: &Snapshot,
        checks: &CheckSettings,
    ) -> Vec<repair::Source> {
        crate::sources::sources(files, &project.project, checks)
    }

    async fn documents(
        &self,
        session: &Session<Self>,
        release: &PackageId,
    ) -> Result<BTreeMap<String, String>, Error> {
        // Only the package manager's own cache has the tarballs.
        if session.config().offline {
            return Ok(BTreeMap::new());
        }
        match Toolbox::of(session)?.registry().await?.texts(release, repair::Note::may_use).await {
            // That will not pass, so stopping for it would leave a run that can never go on.
            Err(npm_tools::Error::BadDownload { .. }) => Ok(BTreeMap::new()),
            texts => Ok(texts?),
        }
    }

    fn mask(&self, session: &Session<Self>, text: String) -> String {
        // Settings that cannot be read have given no credential to anything.
        Toolbox::of(session).map(|toolbox| toolbox.mask(&text)).unwrap_or(text)
    }
}
