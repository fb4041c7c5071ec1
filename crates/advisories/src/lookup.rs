//! The one way to ask any source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use model::{
    Advisory, AdvisoryId, AdvisorySet, Cvss, Ecosystem, Finding, Informational, PackageId,
    PackageName,
};
use serde::{Deserialize, Serialize};
use vocab::Digest;

use crate::api::Api;
use crate::cache::Cache;
use crate::index::Index;
use crate::local::Local;
use crate::osv::Rated;
use crate::{Error, Provenance, Source, SourceKind};

/// What [`Advisories`] needs besides its source.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The ecosystem of every name that is asked about.
    pub ecosystem: Ecosystem,
    /// lockmend's cache folder. Lookups still work if it cannot be written.
    pub cache_dir: PathBuf,
    /// The client for the API.
    pub client: net::Client,
    /// Scopes such as `@acme`, whose packages' names are never sent to the API.
    pub private_scopes: BTreeSet<String>,
    /// Further packages whose names are never sent to it.
    pub private_packages: BTreeSet<PackageName>,
    /// How long an answer from the API is reused.
    pub freshness: Duration,
    /// The pause before asking again for a record that the API lists and does not serve yet. Each
    /// later pause is twice as long.
    pub lag_pause: Duration,
}

/// The answer for some package names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lookup {
    /// The advisories of every name asked.
    pub set: AdvisorySet,
    /// Private names that no source could answer for. `set` has them with no advisories, so a
    /// report must say that they were not checked.
    pub unchecked: BTreeSet<PackageName>,
    /// What the answer rests on.
    pub provenance: Provenance,
    /// The highest CVSS rating of each record that has one.
    #[serde(default)]
    pub cvss: BTreeMap<AdvisoryId, Cvss>,
    /// The records that report no vulnerability, which `set` lacks.
    #[serde(default)]
    informational: BTreeMap<PackageName, Vec<(Informational, Advisory)>>,
}

impl Lookup {
    pub(crate) fn new(provenance: Provenance) -> Self {
        let (set, unchecked, cvss, informational) = Default::default();
        Self { set, unchecked, provenance, cvss, informational }
    }

    /// The informational records on `package`, but for those that another database reports as a
    /// vulnerability.
    pub fn informational(&self, package: &PackageId) -> Vec<(Informational, Finding)> {
        let Some(records) = self.informational.get(&package.name) else { return Vec::new() };
        let findings = self.set.findings(package).unwrap_or_default();
        let is_finding = |it: &Advisory| {
            findings.iter().flat_map(Finding::ids).any(|id| it.is_known_as(id.as_str()))
        };
        let affecting = records
            .iter()
            .filter(|(_, it)| it.affected.contains(&package.version) && !is_finding(it));
        affecting.map(|(kind, it)| (*kind, Finding::new(it, package.clone()))).collect()
    }

    /// Records that `records` are all that `name` has.
    pub(crate) fn insert(&mut self, name: PackageName, records: Vec<Rated>) {
        let mut advisories = Vec::new();
        for Rated { advisory, cvss, informational } in records {
            self.cvss.extend(cvss.map(|it| (advisory.id.clone(), it)));
            match informational {
                Some(kind) => {
                    self.informational.entry(name.clone()).or_default().push((kind, advisory));
                }
                None => advisories.push(advisory),
            }
        }
        self.set.insert(name, advisories);
    }
}

/// The advisories of one [`Source`]. Nothing is read before the first question.
#[derive(Debug, Clone)]
pub struct Advisories(Backend);

#[derive(Debug, Clone)]
enum Backend {
    Index(Indexed),
    Api(Arc<Api>, Cache),
}

#[derive(Debug, Clone)]
enum Indexed {
    Path(Arc<Local>),
    Synced(Cache),
}

impl Settings {
    /// npm, no private scopes, and answers that stay fresh for an hour.
    pub fn new(cache_dir: impl Into<PathBuf>, client: net::Client) -> Self {
        Self {
            ecosystem: Ecosystem::NPM,
            cache_dir: cache_dir.into(),
            client,
            private_scopes: BTreeSet::new(),
            private_packages: BTreeSet::new(),
            freshness: Duration::from_hours(1),
            lag_pause: Duration::from_millis(500),
        }
    }

    pub(crate) fn is_private(&self, name: &PackageName) -> bool {
        let is_same = |a: &str, b: &str| {
            a.trim_start_matches('@').eq_ignore_ascii_case(b.trim_start_matches('@'))
        };
        self.private_packages.contains(name)
            || name
                .scope()
                .is_some_and(|scope| self.private_scopes.iter().any(|it| is_same(it, scope)))
    }
}

impl Advisories {
    /// Prepares to ask `source`.
    pub fn new(source: Source, settings: Settings) -> Self {
        let cache = Cache::new(&settings.cache_dir, settings.ecosystem);
        Self(match source {
            Source::Path(path) => Backend::Index(Indexed::Path(Local::new(path, cache).into())),
            Source::Synced => Backend::Index(Indexed::Synced(cache)),
            Source::Api(base) => Backend::Api(Api { base, settings }.into(), cache),
        })
    }

    /// All advisories of each of `names`, whatever their versions.
    pub async fn lookup(
        &self,
        names: impl IntoIterator<Item = PackageName>,
    ) -> Result<Lookup, Error> {
        let names: BTreeSet<_> = names.into_iter().collect();
        let (api, cache) = match &self.0 {
            Backend::Index(index) => return index.lookup(names).await,
            Backend::Api(api, cache) => (api, cache),
        };
        let (private, public): (BTreeSet<_>, _) =
            names.into_iter().partition(|name| api.settings.is_private(name));
        let mut lookup = api.lookup(public, cache).await?;
        if !private.is_empty() {
            match Indexed::Synced(cache.clone()).lookup(private.clone()).await {
                Ok(synced) => {
                    lookup.set.absorb(synced.set);
                    lookup.cvss.extend(synced.cvss);
                    lookup.informational.extend(synced.informational);
                }
                Err(Error::NotSynced) => lookup.unchecked = private,
                Err(error) => return Err(error),
            }
        }
        for name in &lookup.unchecked {
            lookup.set.insert(name.clone(), Vec::new());
        }
        Ok(lookup)
    }

    /// The packages that the advisory with this id or alias, in any letter case, is about.
    /// There are none if it is unknown, withdrawn, or about another ecosystem.
    pub async fn packages_affected_by(
        &self,
        id: &AdvisoryId,
    ) -> Result<BTreeSet<PackageName>, Error> {
        match self.0.clone() {
            Backend::Api(api, _) => api.packages_affected_by(id).await,
            Backend::Index(index) => {
                let id = id.clone();
                blocking(move || index.ask(|index| index.packages(&id))).await
            }
        }
    }

    /// A digest of what a source on this machine says about the ecosystem, or `None` for the API.
    /// Equal records give an equal digest as a file, a folder or a zip. This may index the source.
    pub fn content_digest(&self) -> Result<Option<Digest>, Error> {
        match &self.0 {
            Backend::Api(..) => Ok(None),
            Backend::Index(index) => index.ask(|index| Ok(Some(index.header.content))),
        }
    }
}

impl Indexed {
    fn ask<T>(&self, question: impl Fn(&Index) -> Result<T, Error>) -> Result<T, Error> {
        match self {
            Self::Path(local) => local.ask(question),
            Self::Synced(cache) => {
                question(&Index::open(&cache.path(Cache::SYNCED))?.ok_or(Error::NotSynced)?)
            }
        }
    }

    async fn lookup(&self, names: BTreeSet<PackageName>) -> Result<Lookup, Error> {
        let kind = match self {
            Self::Path(_) => SourceKind::Path,
            Self::Synced(_) => SourceKind::Synced,
        };
        let answer = move |index: &Index| {
            let header = &index.header;
            let provenance = Provenance { kind, records: header.records, as_of: header.as_of };
            let mut lookup = Lookup::new(provenance);
            for name in &names {
                lookup.insert(name.clone(), index.advisories(name)?);
            }
            Ok(lookup)
        };
        let this = self.clone();
        blocking(move || this.ask(answer)).await
    }
}

/// Runs `work` off the async threads, as indexing can take seconds.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The work is cancelled only by the runtime shutting down, which drops this future too.
        Err(Err(_)) => std::future::pending().await,
    }
}
