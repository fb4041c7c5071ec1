//! Any plugin behind one type, so that a host can hold a list of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use advisories::Lookup;
use async_trait::async_trait;
use model::{Ecosystem, Finding, FindingKey, Offer};
use report::{Explanation, Remedy};
use tokio::sync::OnceCell;
use workflow::{NewRun, Run};

use crate::context::Context;
use crate::options::Options;
use crate::selection::{names_advisory, names_package};
use crate::session::SessionInputs;
use crate::settings::ProjectSettings;
use crate::{Config, Error, Files, Fix, ManagerName, Plugin, Project, RuledOut, Session};

/// A [`Plugin`], ready for a [`Remediator`](crate::Remediator). It is cheap to clone.
#[derive(Clone)]
pub struct Registered {
    pub(crate) name: &'static str,
    pub(crate) ecosystem: Ecosystem,
    managers: &'static [&'static str],
    pub(crate) lockfiles: &'static [&'static str],
    pub(crate) manifest: Option<&'static str>,
    pub(crate) install_folders: &'static [&'static str],
    pub(crate) cache_folders: &'static [&'static str],
    pub(crate) plans_on_copy: bool,
    pub(crate) scrub: fn(&Path, &[u8]) -> Option<Vec<u8>>,
    pub(crate) operations: Arc<dyn Operations>,
}

impl Registered {
    /// The words that `--manager` takes for it.
    pub fn managers(&self) -> &'static [&'static str] {
        self.managers
    }

    pub(crate) fn has_manifest_in(&self, folder: &Path) -> bool {
        self.manifest.is_some_and(|name| folder.join(name).is_file())
    }
}

impl<P: Plugin> From<P> for Registered {
    fn from(plugin: P) -> Self {
        let operations = Arc::new(Arc::new(plugin));
        Self {
            name: P::NAME,
            ecosystem: P::ECOSYSTEM,
            managers: P::MANAGERS,
            lockfiles: P::LOCKFILES,
            manifest: P::MANIFEST,
            install_folders: P::INSTALL_FOLDERS,
            cache_folders: P::CACHE_FOLDERS,
            plans_on_copy: P::PLANS_ON_COPY,
            scrub: P::scrub,
            operations,
        }
    }
}

/// What a run is driven with, besides its [`SessionInputs`].
pub(crate) struct RunInputs {
    pub(crate) manager: ManagerName,
    pub(crate) settings: ProjectSettings,
    pub(crate) first_scan: Option<Lookup>,
}

/// The operations that need a plugin's own types.
#[async_trait]
pub(crate) trait Operations: Send + Sync {
    fn detect(&self, folder: &Path) -> Result<PathBuf, Error>;
    fn read(
        &self,
        files: Files<'_>,
        manager: Option<&ManagerName>,
    ) -> Result<Box<dyn Project>, Error>;
    fn network(&self, config: &Config) -> Result<net::Settings, Error>;
    fn new_run(&self, options: &Options) -> Result<NewRun, Error>;
    async fn drive(&self, site: SessionInputs, inputs: RunInputs, run: Run) -> Result<Run, Error>;
    async fn why(
        &self,
        site: SessionInputs,
        manager: &ManagerName,
        name: &str,
    ) -> Result<Vec<Explanation>, Error>;
    async fn upgrades(
        &self,
        site: SessionInputs,
        manager: &ManagerName,
        targets: &BTreeSet<FindingKey>,
    ) -> Result<Vec<Offer>, Error>;
    async fn unneeded_overrides(
        &self,
        site: SessionInputs,
        manager: &ManagerName,
    ) -> Result<Vec<String>, Error>;
}

#[async_trait]
impl<P: Plugin> Operations for Arc<P> {
    fn detect(&self, folder: &Path) -> Result<PathBuf, Error> {
        P::detect(self, folder).map_err(Into::into)
    }

    fn read(
        &self,
        files: Files<'_>,
        manager: Option<&ManagerName>,
    ) -> Result<Box<dyn Project>, Error> {
        Ok(Box::new(P::read(self, files, manager).map_err(Into::into)?))
    }

    fn network(&self, config: &Config) -> Result<net::Settings, Error> {
        P::network(self, config, None).map_err(Into::into)
    }

    fn new_run(&self, options: &Options) -> Result<NewRun, Error> {
        Ok(NewRun::of::<Context<P>>(options.root.to_string_lossy(), options)?)
    }

    async fn drive(&self, site: SessionInputs, inputs: RunInputs, run: Run) -> Result<Run, Error> {
        let RunInputs { manager, settings, first_scan } = inputs;
        let files = Files::in_snapshot(&site.root, &site.originals.snapshot);
        let project = P::read(self, files, Some(&manager)).map_err(Into::into)?;
        let context = Context {
            plugin: Arc::clone(self),
            session: Session::new(site, project),
            settings,
            first_scan,
            exchanges: Mutex::default(),
            unlisted_before: OnceCell::new(),
            untouched: OnceCell::new(),
        };
        run.drive(&context).await
    }

    async fn why(
        &self,
        site: SessionInputs,
        manager: &ManagerName,
        name: &str,
    ) -> Result<Vec<Explanation>, Error> {
        let session = &open(&**self, site, manager)?;
        let mut explanations = Vec::new();
        for package in session.project().packages() {
            let mut findings = session.advisories().findings(package).unwrap_or_default();
            let is_named = names_package(name, package);
            findings.retain(|finding| is_named || names_advisory(name, finding));
            if is_named || !findings.is_empty() {
                let remedies = remedies(&**self, session, &findings).await?;
                let requests =
                    self.requests(session, package, &findings).await.map_err(Into::into)?;
                explanations.push(Explanation { package: package.clone(), requests, remedies });
            }
        }
        Ok(explanations)
    }

    async fn upgrades(
        &self,
        site: SessionInputs,
        manager: &ManagerName,
        targets: &BTreeSet<FindingKey>,
    ) -> Result<Vec<Offer>, Error> {
        let session = &open(&**self, site, manager)?;
        let plan = self.plan(session, targets, &RuledOut::nothing()).await.map_err(Into::into)?;
        let offer = |fix: &P::Fix| {
            let mut offer = Offer::default();
            (offer.clears, offer.moves) = (fix.clears().clone(), fix.moves().to_vec());
            offer
        };
        Ok(plan.fixes.iter().filter(|fix| fix.is_breaking()).map(offer).collect())
    }

    async fn unneeded_overrides(
        &self,
        site: SessionInputs,
        manager: &ManagerName,
    ) -> Result<Vec<String>, Error> {
        P::unneeded_overrides(self, &open(&**self, site, manager)?).await.map_err(Into::into)
    }
}

/// A session for a question about the project as it is on disk.
fn open<P: Plugin>(
    plugin: &P,
    site: SessionInputs,
    manager: &ManagerName,
) -> Result<Session<P>, Error> {
    let project = plugin.read(Files::on_disk(&site.root), Some(manager)).map_err(Into::into)?;
    Ok(Session::new(site, project))
}

/// `findings`, grouped by the moves that would clear them or by what is in their way.
async fn remedies<P: Plugin>(
    plugin: &P,
    session: &Session<P>,
    findings: &[Finding],
) -> Result<Vec<(Vec<Finding>, Remedy)>, Error> {
    let targets = findings.iter().map(|finding| finding.key.clone()).collect();
    let plan = plugin.plan(session, &targets, &RuledOut::nothing()).await.map_err(Into::into)?;
    let among = |keys: &BTreeSet<_>| -> Vec<Finding> {
        findings.iter().filter(|finding| keys.contains(&finding.key)).cloned().collect()
    };
    let freed =
        plan.fixes.iter().map(|fix| (among(fix.clears()), Remedy::Moves(fix.moves().to_vec())));
    let mut remedies: Vec<_> = freed.collect();
    for (key, obstacle) in plan.left {
        let (left, remedy) = (among(&BTreeSet::from([key])), Remedy::Blocked(obstacle));
        match remedies.iter_mut().find(|(_, known)| *known == remedy) {
            Some((group, _)) => group.extend(left),
            None => remedies.push((left, remedy)),
        }
    }
    Ok(remedies)
}
