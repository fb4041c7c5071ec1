//! Reading a project against advisories. It runs nothing and starts no run.

use std::path::{Path, PathBuf};

use advisories::Lookup;
use npm_graph::{Drift, Format, Survey};
use report::{Scan, Subject, Unchecked};
use url::Url;

use super::Mender;
use crate::project_files::SettingsFiles;
use crate::selection::Selected;
use crate::sightings::{locked_names, sightings, unchecked, unseen};
use crate::{Error, Selection, summary};

impl Mender {
    /// The real folder of the project that `folder` is in, or is a workspace member of.
    pub fn root_of(&self, folder: &Path) -> Result<PathBuf, Error> {
        Ok(npm_tools::find_root(folder)?)
    }

    /// The findings of the project that `folder` is in. A lockfile alone is enough.
    pub async fn scan(&self, folder: &Path, selection: &Selection) -> Result<Scan, Error> {
        let root = npm_tools::find_root(folder)?;
        let survey = npm_tools::survey_project(&root, selection.manager)?;
        self.scan_project(&root, &survey, selection).await
    }

    /// Builds or updates the local index from OSV's export in the folder at `export`.
    pub async fn sync_advisories(&self, export: &Url) -> Result<advisories::Synced, Error> {
        Ok(advisories::sync(export, &self.parts.config.cache_dir, &self.client()?).await?)
    }

    /// An HTTP client with the user's own proxies and certificate authorities, and no project's.
    pub fn client(&self) -> Result<net::Client, Error> {
        let config = &self.parts.config;
        let user = npm_tools::Config::read(&config.host(), &config.cache_dir, Format::Npm(3))?;
        Ok(config.client(&user))
    }

    /// Refuses a name that means nothing, since a typing error must not pass for a clean project.
    pub(super) async fn scan_project(
        &self,
        root: &Path,
        survey: &Survey,
        selection: &Selection,
    ) -> Result<Scan, Error> {
        let (scan, unknown) = self.scan_leniently(root, survey, selection).await?;
        unknown.into_iter().next().map_or(Ok(scan), |name| Err(Error::UnknownName(name)))
    }

    /// The scan, and the names of `selection` that mean nothing in the project.
    pub(super) async fn scan_leniently(
        &self,
        root: &Path,
        survey: &Survey,
        selection: &Selection,
    ) -> Result<(Scan, Vec<String>), Error> {
        let project = &survey.project;
        let config = &self.parts.config;
        let (source, now) = (config.advisory_source(), config.now());
        let settings = SettingsFiles::read(root)?.parse(now)?;
        let advisories = config.advisories_for(&source, root, project.format)?;
        let Lookup { set, unchecked: private, provenance, .. } =
            advisories.lookup(locked_names(project)).await?;
        let sightings = sightings(project, &set);
        let unknown = selection.unknown_names(&project.graph, &sightings, &advisories).await?;
        let Selected { findings, ignored, filtered } =
            selection.select(sightings, &settings.ignores);

        let mut scan = Scan {
            subject: Subject {
                name: summary::project_name(project, root),
                manager: project.manager().to_string(),
                lockfile: project.lockfile.to_owned(),
                advisories: summary::advisories(&source, Some(provenance), now),
            },
            packages: project.graph.packages().len(),
            findings,
            ignored,
            filtered,
            unchecked: [unchecked(project, private), unseen(&survey.sealed)].concat(),
        };
        for gap in &survey.gaps {
            if let Drift::Unlocked { name, .. } = gap {
                let package = name.parse().map_err(|it| Error::malformed(project.lockfile, it))?;
                scan.unchecked.push(Unchecked { package, reason: gap.to_string() });
            }
        }
        Ok((scan, unknown))
    }
}
