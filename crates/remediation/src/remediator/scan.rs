//! Finding a project, and the questions about it that start no run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use advisories::{Advisories, Lookup, Source};
use model::{Gate, Offer, Steering, Version};
use report::{Explanation, Scan, Sighting, Subject};
use sandbox::Sandbox;
use url::Url;

use super::{FixRequest, Remediator};
use crate::copies::Originals;
use crate::project::{display_name, names, sightings, unchecked};
use crate::selection::Selected;
use crate::session::SessionInputs;
use crate::settings::{ProjectSettings, SettingsFiles};
use crate::stored::reported;
use crate::{
    Config, Delivery, Error, Files, ManagerName, Permission, Project, Registered, Selection,
    summary,
};

/// A project that was scanned for a request. Fixing it needs no second scan.
pub struct Scanned {
    pub(super) request: FixRequest,
    pub(super) scan: Scan,
    /// The names that were taken out of the request's selection.
    unknown: Vec<String>,
    pub(super) plugin: Registered,
    pub(super) root: PathBuf,
    pub(super) project: Box<dyn Project>,
    pub(super) lookup: Lookup,
    pub(super) settings: Box<ProjectSettings>,
}

impl Scanned {
    /// The request, with only the names that are a locked package or a known advisory.
    pub fn request(&self) -> &FixRequest {
        &self.request
    }

    /// What the original request selects in the project.
    pub fn scan(&self) -> &Scan {
        &self.scan
    }

    /// These scans as one SARIF log.
    pub fn sarif(scans: &[Self]) -> String {
        report::sarif_of(scans.iter().flat_map(Self::entries))
    }

    fn entries(&self) -> impl Iterator<Item = (&Sighting, String, Option<u32>)> {
        self.scan.findings.iter().flat_map(move |sighting| {
            let entries = self.project.entries(sighting).into_iter();
            entries.map(move |(file, line)| (sighting, self.path_in_repository(&file), line))
        })
    }

    /// Code scanning finds a project's `file` by its path from the top of the repository.
    pub(super) fn path_in_repository(&self, file: &str) -> String {
        let top = self.root.ancestors().find(|folder| folder.join(".git").exists());
        // Outside git, the projects of one scan still need paths that differ.
        let holds_all =
            |folder: &&Path| self.request.together.iter().all(|it| it.starts_with(folder));
        let top = top.or_else(|| self.root.ancestors().find(holds_all));
        let folder = top.and_then(|top| self.root.strip_prefix(top).ok()).unwrap_or(Path::new(""));
        folder.join(file).to_string_lossy().into_owned()
    }

    /// With no name left, the request would select every finding.
    pub(super) fn has_lost_every_name(&self) -> bool {
        self.request.selection.only.is_empty() && !self.unknown.is_empty()
    }

    /// Refuses a name that means nothing, since a typing error must not pass for a clean project.
    pub(super) fn with_every_name(self) -> Result<Self, Error> {
        self.unknown.first().cloned().map_or(Ok(self), |name| Err(Error::UnknownName(name)))
    }

    /// Refuses to steer a package that the project lacks, or to a tag or a part of a version.
    pub(super) fn with_every_package_of(self, steering: &Steering) -> Result<Self, Error> {
        let locked = self.project.packages();
        let unknown = steering.names().find(|&name| locked.iter().all(|it| it.name != *name));
        unknown.map_or(Ok(()), |name| Err(Error::UnknownPackage(name.clone())))?;
        let reads = |it: &Version| {
            self.plugin.ecosystem.version(&it.to_string()).is_ok_and(|read| read == *it)
        };
        let inexact = steering.to.iter().find(|it| !reads(&it.version));
        inexact.map_or(Ok(()), |release| Err(Error::InexactRelease(release.to_string())))?;
        Ok(self)
    }

    fn into_site(
        self,
        remediator: &Remediator,
    ) -> Result<(Registered, SessionInputs, ManagerName), Error> {
        let Self { plugin, root, project, lookup, settings, .. } = self;
        let mut config =
            Config { date: Some(remediator.config.now()), ..Config::clone(&remediator.config) };
        settings.steer(&mut config.policy);
        let manager = project.manager();
        let (originals, sandbox) = if plugin.plans_on_copy {
            (remediator.capture(&root, &*project, &Delivery::RunFolder)?, config.sandbox()?)
        } else {
            (Originals::default(), Sandbox::off())
        };
        let source =
            advisories(&plugin, &config, &config.advisory_source(), &root, || Ok(project))?;
        let site = SessionInputs {
            config,
            root,
            originals,
            scratch: std::env::temp_dir(),
            sandbox,
            watcher: None,
            source,
            known: lookup.set,
            ignores: settings.ignores,
            repairs: false,
        };
        Ok((plugin, site, manager))
    }
}

impl Remediator {
    /// The real folder of the project that `folder` is in.
    pub fn root_of(&self, folder: &Path) -> Result<PathBuf, Error> {
        Ok(self.detect(folder, None)?.1)
    }

    /// The findings of the project that `folder` is in, which need not be fit to fix.
    pub async fn scan(&self, folder: &Path, selection: &Selection) -> Result<Scanned, Error> {
        let request = FixRequest { selection: selection.clone(), ..FixRequest::new(folder) };
        self.narrow(request).await?.with_every_name()
    }

    /// Like [`scan`](Self::scan), but a name that means nothing in the project is dropped, not refused.
    pub async fn narrow(&self, request: FixRequest) -> Result<Scanned, Error> {
        self.scan_for(request, true).await
    }

    /// Who holds each locked release that `name` means, and what would free it of its findings.
    ///
    /// `name` is a package, a `name@version` or an advisory id. A known advisory that the project
    /// does not have gives no explanation.
    pub async fn why(
        &self,
        folder: &Path,
        manager: Option<&ManagerName>,
        name: &str,
    ) -> Result<Vec<Explanation>, Error> {
        let (plugin, site, manager) = self.site_for(folder, manager, vec![name.to_owned()]).await?;
        plugin.operations.why(site, &manager, name).await
    }

    /// The commands that `gate` runs in the project of `request`, unless its settings name others.
    pub fn commands(&self, request: &FixRequest, gate: Gate) -> Result<Vec<String>, Error> {
        let manager = request.selection.manager.as_ref();
        let (plugin, root) = self.detect(&request.folder, manager)?;
        let files = Files::for_scan(&root);
        Ok(plugin.operations.read(files, manager)?.commands(gate))
    }

    /// The breaking upgrades that would clear findings of `scanned`, each with what it clears.
    ///
    /// If the policy or the project names the packages that may take one, no other does.
    pub async fn upgrades(&self, scanned: Scanned) -> Result<Vec<Offer>, Error> {
        let targets = scanned.scan.findings.iter().map(|it| it.finding.key.clone()).collect();
        let (plugin, mut site, manager) = scanned.into_site(self)?;
        if site.config.policy.steering.majors.is_empty() {
            site.config.policy.allow.insert(Permission::Major);
        }
        plugin.operations.upgrades(site, &manager, &targets).await
    }

    /// The selectors of the overrides without which every locked version would still be in range.
    pub async fn unneeded_overrides(
        &self,
        folder: &Path,
        manager: Option<&ManagerName>,
    ) -> Result<Vec<String>, Error> {
        let (plugin, root) = self.detect(folder, manager)?;
        if !plugin.operations.read(Files::on_disk(&root), manager)?.has_overrides() {
            return Ok(Vec::new());
        }
        let (plugin, site, manager) = self.site_for(folder, manager, Vec::new()).await?;
        plugin.operations.unneeded_overrides(site, &manager).await
    }

    /// Builds or updates a local index from OSV's export.
    ///
    /// `export` is the folder of the first plugin's ecosystem, or of the one that has `manager`.
    pub async fn sync_advisories(
        &self,
        export: Option<&Url>,
        manager: Option<&ManagerName>,
    ) -> Result<advisories::Synced, Error> {
        let ecosystem = self.plugins_with(manager)?[0].ecosystem;
        let export = export.cloned().unwrap_or_else(|| advisories::export_url(ecosystem));
        Ok(advisories::sync_for(ecosystem, &export, &self.config.cache_dir, &self.client()?)
            .await?)
    }

    /// An HTTP client with the user's own proxies and certificate authorities, and no project's.
    pub fn client(&self) -> Result<net::Client, Error> {
        Ok(net::Client::new(self.plugins_with(None)?[0].operations.network(&self.config)?))
    }

    /// The plugins that have `manager`, or all. There is at least one.
    pub(super) fn plugins_with(
        &self,
        manager: Option<&ManagerName>,
    ) -> Result<Vec<&Registered>, Error> {
        let has_it =
            |it: &&Registered| manager.is_none_or(|name| it.managers().contains(&name.as_str()));
        let plugins: Vec<_> = self.plugins.iter().filter(has_it).collect();
        if plugins.is_empty() {
            return Err(Error::UnknownManager(
                manager.map(ToString::to_string).unwrap_or_default(),
            ));
        }
        Ok(plugins)
    }

    async fn site_for(
        &self,
        folder: &Path,
        manager: Option<&ManagerName>,
        only: Vec<String>,
    ) -> Result<(Registered, SessionInputs, ManagerName), Error> {
        let selection = Selection { manager: manager.cloned(), only, ..Selection::default() };
        let request = FixRequest { selection, ..FixRequest::new(folder) };
        self.scan_for(request, false).await?.with_every_name()?.into_site(self)
    }

    pub(super) async fn scan_for(
        &self,
        request: FixRequest,
        is_for_scan: bool,
    ) -> Result<Scanned, Error> {
        let (plugin, root) = self.detect(&request.folder, request.selection.manager.as_ref())?;
        self.scan_files(plugin, Files { is_for_scan, ..Files::on_disk(&root) }, request).await
    }

    pub(super) async fn scan_files(
        &self,
        plugin: &Registered,
        files: Files<'_>,
        mut request: FixRequest,
    ) -> Result<Scanned, Error> {
        let root = files.root;
        let (project, left_out) = std::thread::scope(|scope| {
            let left_out = scope.spawn(|| self.left_out(plugin, root, &request));
            let project = plugin.operations.read(files, request.selection.manager.as_ref());
            (project, left_out.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (project, selection) = (project?, &mut request.selection);
        let (source, now) = (self.config.advisory_source(), self.config.now());
        let settings = SettingsFiles::read(root)?.parse(plugin.ecosystem, now)?;
        let advisories = advisories(plugin, &self.config, &source, root, || Ok(&*project))?;
        let lookup = advisories.lookup(names(&*project)).await?;
        let sightings = sightings(&*project, &lookup.set);
        let unknown = selection.unknown_names(&*project, &sightings, &advisories).await?;
        let Selected { findings, ignored, filtered } = selection.select(sightings, &settings);
        selection.only.retain(|name| !unknown.contains(name));
        let findings: Vec<_> = reported(&findings);
        let entries = findings.iter().flat_map(|it| project.entries(it));
        let mut lockfiles = Vec::from_iter(entries.map(|(file, _)| file).collect::<BTreeSet<_>>());
        if lockfiles.is_empty() {
            lockfiles.push(project.lockfile().to_owned());
        }
        let scan = Scan {
            subject: Subject {
                name: display_name(&*project, root),
                manager: project.manager().to_string(),
                lockfile: lockfiles.join(", "),
                advisories: summary::advisories(&source, Some(lookup.provenance), now),
            },
            packages: project.packages().len(),
            findings,
            ignored,
            filtered,
            unchecked: reported(&[unchecked(&*project, &lookup.unchecked), left_out].concat()),
        };
        Ok(Scanned {
            request,
            scan,
            unknown,
            plugin: plugin.clone(),
            root: root.to_owned(),
            project,
            lookup,
            settings: Box::new(settings),
        })
    }
}

/// The advisories of `source`, asked in a way that keeps the project's private names private.
pub(super) fn advisories<P: std::ops::Deref<Target = dyn Project>>(
    plugin: &Registered,
    config: &Config,
    source: &Source,
    root: &Path,
    project: impl FnOnce() -> Result<P, Error>,
) -> Result<Advisories, Error> {
    let mut settings = advisories::Settings::new(&config.cache_dir, net::Client::default());
    settings.ecosystem = plugin.ecosystem;
    if let Source::Api(_) = source {
        settings.client = net::Client::new(plugin.operations.network(config)?);
        project()?.configure_advisories(config, root, &mut settings)?;
    }
    Ok(Advisories::new(source.clone(), settings))
}
