//! Sends each operation of the plugin interface to its code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use model::{Ecosystem, Finding, FindingKey, PackageId, Runtime};
use remediation::{
    Check, Download, Files, Inspected, Inspection, ManagerName, Plan, Plugin, Ran, Refusal,
    RuledOut, Writing, Written,
};
use tokio::sync::OnceCell;

use crate::error::{Error, Stop};
use crate::fix::Fix;
use crate::locker::Locker;
use crate::project::CargoProject;
use crate::toolchain::Toolchain;
use crate::{cargo, checks, lockfile, manifest, planner, settings, workspace};

pub(crate) const ECOSYSTEM: Ecosystem = Ecosystem::new("crates.io", "cargo").with_semver();

pub(crate) type Session = remediation::Session<CargoPlugin>;

pub(crate) struct CargoPlugin;

#[async_trait]
impl Plugin for CargoPlugin {
    const NAME: &'static str = "cargo_vulnerabilities";
    const ECOSYSTEM: Ecosystem = ECOSYSTEM;
    const MANAGERS: &'static [&'static str] = &["cargo"];
    const LOCKFILES: &'static [&'static str] = &[lockfile::NAME];
    const MANIFEST: Option<&'static str> = Some(manifest::NAME);
    const CACHE_FOLDERS: &'static [&'static str] = &[cargo::HOMES];
    const PLANS_ON_COPY: bool = true;
    type Project = CargoProject;
    type Fix = Fix;
    type Tools = OnceCell<Toolchain>;
    type Error = Error;

    fn detect(&self, folder: &Path) -> Result<PathBuf, Error> {
        workspace::find_root(folder)
    }

    fn read(&self, files: Files<'_>, _: Option<&ManagerName>) -> Result<CargoProject, Error> {
        CargoProject::read(files)
    }

    async fn plan(
        &self,
        session: &Session,
        targets: &BTreeSet<FindingKey>,
        ruled_out: &RuledOut<Fix>,
    ) -> Result<Plan<Fix>, Error> {
        planner::plan(session, targets, ruled_out).await
    }

    async fn write(
        &self,
        session: &Session,
        job: Writing<'_, Self>,
    ) -> Result<Result<Written<CargoProject>, Refusal>, Error> {
        let written = async { Locker::open(session, job.copy()).await?.write(job.fixes()).await };
        match Stop::blocked(written.await)? {
            Ok((paths, moves)) => Ok(job.finish(paths, moves).await?),
            Err(model::Obstacle::Refused { detail }) => Ok(Err(Refusal::because(detail))),
            Err(obstacle) => Ok(Err(Refusal::because(report::text::obstacle_sentence(&obstacle)))),
        }
    }

    async fn check(&self, session: &Session, check: Check<'_>) -> Result<Vec<Ran>, Error> {
        checks::run(session, check).await
    }

    async fn download(
        &self,
        session: &Session,
        copy: &Path,
        _: &CargoProject,
    ) -> Result<Option<Download>, Error> {
        checks::download(session, copy).await.map(Some)
    }

    async fn inspect(
        &self,
        session: &Session,
        job: Inspection<'_, Self>,
    ) -> Result<Inspected, Error> {
        Ok(checks::inspect(session, job.project()))
    }

    async fn runtime(&self, session: &Session) -> Result<Option<Runtime>, Error> {
        Ok(Toolchain::of(session).await?.runtime.clone())
    }

    async fn requests(
        &self,
        session: &Session,
        package: &PackageId,
        findings: &[Finding],
    ) -> Result<Vec<report::Request>, Error> {
        planner::requests(session, package, findings).await
    }

    fn scrub(path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
        settings::scrub(path, bytes)
    }
}
