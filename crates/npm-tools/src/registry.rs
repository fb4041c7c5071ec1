//! A client for npm registries, with a cache on disk.

mod cache;
mod contents;
mod manifest;
mod summary;
mod wire;
mod withheld;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use model::{PackageId, PackageName};
use net::{Request, Response};
use npm_graph::{Catalog, Packument, Project};
use tokio::sync::{Mutex, Semaphore};
use tokio::task::{JoinSet, spawn_blocking};
use url::Url;

use self::cache::{Entry, Slot};
pub use self::manifest::{Dist, Funding, Manifest};
use crate::config::{Source, Sources};
use crate::{Config, Error, Host};

const REQUESTS_AT_ONCE: usize = 24;
const TARBALLS_AT_ONCE: usize = 8;
/// Several times the largest public packument or manager.
const MAX_BYTES: u64 = 256 << 20;

/// The registries of one project. Clones share their connections.
#[derive(Clone)]
pub struct Registry(Arc<Shared>);

struct Shared {
    sources: Sources,
    client: net::Client,
    cache: PathBuf,
    turns: Semaphore,
    readers: Semaphore,
    /// Releases that the project locks. They show whether a refusal is of one package or of all.
    locked: Vec<PackageId>,
    /// The status of each tarball that was asked for.
    tarballs: Mutex<BTreeMap<PackageId, u16>>,
}

impl Registry {
    /// The registries that the project's own manager would use.
    pub async fn new(host: &Host, config: &Config) -> Result<Self, Error> {
        Ok(Self::of(host, config.sources(host).await?))
    }

    /// The same, but a package that is forbidden while the project's others are served counts as
    /// absent when it is [fetched](Self::fetch).
    pub async fn for_project(
        host: &Host,
        config: &Config,
        project: &Project,
    ) -> Result<Self, Error> {
        let locked = project.graph.packages().into_iter().cloned().collect();
        Ok(Self::locking(host, config.sources(host).await?, locked))
    }

    pub(crate) fn of(host: &Host, sources: Sources) -> Self {
        Self::locking(host, sources, Vec::new())
    }

    fn locking(host: &Host, sources: Sources, locked: Vec<PackageId>) -> Self {
        let client = net::Client::new(sources.network.clone());
        let [turns, readers] = [REQUESTS_AT_ONCE, TARBALLS_AT_ONCE].map(Semaphore::new);
        let (cache, tarballs) = (host.cache.clone(), Mutex::default());
        Self(Arc::new(Shared { sources, client, cache, turns, readers, locked, tarballs }))
    }

    /// The address of the registry that serves `name`. It ends in `/`, and holds no credential.
    pub fn url_of(&self, name: &PackageName) -> &Url {
        &self.0.sources.of(name).url
    }

    /// Adds to `catalog` those of `names` that it lacks, many at a time.
    pub async fn fetch(
        &self,
        names: impl IntoIterator<Item = PackageName>,
        catalog: &mut Catalog,
    ) -> Result<(), Error> {
        let names: BTreeSet<_> = names.into_iter().collect();
        let mut tasks = JoinSet::new();
        for name in names.into_iter().filter(|name| catalog.of(name).is_none()) {
            let registry = self.clone();
            tasks.spawn(async move { registry.permitted(&name).await.map(|found| (name, found)) });
        }
        while let Some(task) = tasks.join_next().await {
            let fetched = task.map_err(io::Error::from)?;
            let (name, packument) = fetched.map_err(|error| self.0.sources.explain(error))?;
            catalog.insert(name, packument);
        }
        Ok(())
    }

    /// Every release of `name`. It is empty for a package that the registry does not have.
    pub async fn packument(&self, name: &PackageName) -> Result<Packument, Error> {
        let _turn = self.0.turns.acquire().await.map_err(io::Error::other)?;
        let slot = self.slot(name);
        let cached = blocking(&slot, Slot::load).await?;
        let is_offline = self.0.client.is_offline();
        match cached {
            Some(entry) if entry.is_fresh || is_offline => Ok(entry.packument),
            None if is_offline => Err(Error::NotCached(name.clone())),
            stale => self.refresh(name, &slot, stale).await,
        }
    }

    /// All that a lockfile may record about one release.
    pub async fn manifest(&self, package: &PackageId) -> Result<Manifest, Error> {
        let slot = self.slot(&package.name);
        let cached = || {
            let version = package.version.clone();
            blocking(&slot, move |slot| slot.manifest(&version))
        };
        // A release never changes, so any cached copy will do.
        if let Some(manifest) = cached().await? {
            return Ok(manifest);
        }
        if self.0.client.is_offline() {
            return Err(Error::NotCached(package.name.clone()));
        }
        self.refresh(&package.name, &slot, None).await?;
        cached().await?.ok_or_else(|| Error::NotPublished(package.clone()))
    }

    /// Saves the tarball at `url` as `file`.
    pub(crate) async fn download(
        &self,
        name: &PackageName,
        url: Url,
        file: &Path,
    ) -> Result<(), Error> {
        let request = request(self.0.sources.of(name), url);
        let failed = |source| Error::Registry { package: name.clone(), source };
        self.0.client.download(&request, file).await.map(drop).map_err(failed)
    }

    fn slot(&self, name: &PackageName) -> Slot {
        Slot::new(&self.0.cache, self.url_of(name), name)
    }

    async fn refresh(
        &self,
        name: &PackageName,
        slot: &Slot,
        stale: Option<Entry>,
    ) -> Result<Packument, Error> {
        let answer = self.ask(name, stale.as_ref().and_then(|entry| entry.etag.as_deref())).await?;
        let (package, registry) = (name.clone(), self.url_of(name).origin().ascii_serialization());
        match (answer.status(), stale) {
            (304, Some(entry)) => Ok(slot.renew().map(|()| entry.packument)?),
            (404, _) if self.0.sources.may_conceal(name) => Err(self.refusal(name, 404)),
            (404, _) => Ok(slot.store(&wire::Document::default(), None)?),
            (status @ (401 | 403), _) => Err(self.refusal(name, status)),
            _ => {
                let failed = |source| Error::Registry { package: name.clone(), source };
                let answer = answer.success().map_err(failed)?;
                blocking(slot, move |slot| {
                    let document = wire::parse(&package, answer.body())
                        .ok_or(Error::NotARegistry { registry, package })?;
                    Ok(slot.store(&document, answer.header("etag"))?)
                })
                .await?
            }
        }
    }

    fn refusal(&self, name: &PackageName, status: u16) -> Error {
        let registry = self.url_of(name).origin().ascii_serialization();
        let authenticated = self.0.sources.of(name).credential.is_some();
        Error::Refused { registry, package: name.clone(), status, authenticated }
    }

    async fn ask(&self, name: &PackageName, etag: Option<&str>) -> Result<Response, Error> {
        let source = self.0.sources.of(name);
        let mut url = source.url.clone();
        url.set_path(&format!("{}{}", url.path(), name.as_str().replace('/', "%2f")));
        // The abbreviated form lacks publication times, licences and `libc`.
        let mut request = request(source, url).header("accept", "application/json");
        if let Some(etag) = etag {
            request = request.header("if-none-match", etag);
        }
        let failed = |source| Error::Registry { package: name.clone(), source };
        self.0.client.send(&request).await.map_err(failed)
    }
}

/// A `GET` that bears the registry's credential if it goes to the registry's own origin.
fn request(source: &Source, url: Url) -> Request {
    let credential = source.credential.as_ref().filter(|_| url.origin() == source.url.origin());
    let request = Request::get(url).limit(MAX_BYTES);
    match credential {
        Some(credential) => request.credential("authorization", credential.header()),
        None => request,
    }
}

/// Runs `work` where it holds up no download.
async fn blocking<T: Send + 'static>(
    slot: &Slot,
    work: impl FnOnce(&Slot) -> T + Send + 'static,
) -> io::Result<T> {
    let slot = slot.clone();
    Ok(spawn_blocking(move || work(&slot)).await?)
}
