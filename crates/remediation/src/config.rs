//! Everything that lockmend knows of the machine and its user.

use std::collections::BTreeMap;
use std::path::PathBuf;

use advisories::Source;
use jiff::Timestamp;
use sandbox::{Network, Sandbox};
use url::Url;
use vocab::{CassetteId, Digest, Secret};
use worktree::Git;

use crate::{Permission, Policy, RepairConfig};

/// Plain data: start from [`Config::new`] and set fields. Text parses into each field's type.
///
/// It has no `Debug`, since the environment may hold credentials.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// The folder in which a case's `repo_fixture` is looked up.
    pub fixtures_root: PathBuf,
    /// Where runs are recorded.
    pub state_dir: PathBuf,
    /// Where advisories, packuments, packages and package managers are cached.
    pub cache_dir: PathBuf,
    /// An OSV file, folder or zip. Without one the OSV API is asked or, offline, the synced index.
    pub advisories: Option<PathBuf>,
    /// The base address of the OSV API.
    pub osv_url: Url,
    /// The default registry, in place of the one that the package manager would use.
    pub registry: Option<Url>,
    /// The user's environment. `PATH` must lead to Node and git, and `HOME` to any `.npmrc`.
    pub environment: BTreeMap<String, String>,
    /// Whether to use caches alone.
    pub offline: bool,
    /// The rules of new runs.
    pub policy: Policy,
    /// The date that new runs and approvals pin. Without one, it is the present.
    pub date: Option<Timestamp>,
    /// The cassette that every case must name. It picks one of [`RepairConfig::cassettes`].
    pub cassette_id: CassetteId,
    /// The digest of the embedding model, which is part of the system's digest.
    pub embedding_model_digest: Option<Digest>,
    /// The model, if any, that edits call sites after a breaking upgrade in new runs.
    pub repair: RepairConfig,
    /// The model's key, once a run has taken it out of the environment.
    pub(crate) model_key: Option<Secret>,
}

impl Config {
    /// The default policy, an empty environment, the cassette `none`, and fixtures in `.`.
    #[allow(clippy::missing_panics_doc, reason = "both values are constants that parse")]
    pub fn new(state_dir: impl Into<PathBuf>, cache_dir: impl Into<PathBuf>) -> Self {
        Self {
            fixtures_root: PathBuf::from("."),
            state_dir: state_dir.into(),
            cache_dir: cache_dir.into(),
            advisories: None,
            osv_url: advisories::OSV_API_URL.parse().expect("a constant address"),
            registry: None,
            environment: BTreeMap::new(),
            offline: false,
            policy: Policy::default(),
            date: None,
            cassette_id: "none".parse().expect("a constant id"),
            embedding_model_digest: None,
            repair: RepairConfig::default(),
            model_key: None,
        }
    }

    /// Where new runs and scans get their advisories.
    pub fn advisory_source(&self) -> Source {
        match &self.advisories {
            Some(path) => Source::Path(path.clone()),
            None if self.offline => Source::Synced,
            None => Source::Api(self.osv_url.clone()),
        }
    }

    /// The proxies that the environment names.
    pub(crate) fn network(&self) -> net::Settings {
        let variable = |name: &str| {
            let value = [name.to_lowercase(), name.to_owned()].map(|it| self.environment.get(&it));
            value.into_iter().flatten().find(|value| !value.is_empty())
        };
        let mut network = net::Settings::default();
        network.offline = self.offline;
        network.http_proxy = variable("HTTP_PROXY").map(Secret::new);
        network.https_proxy = variable("HTTPS_PROXY").map(Secret::new);
        network.no_proxy = variable("NO_PROXY").cloned();
        network
    }

    pub(crate) fn sandbox(&self) -> Result<Sandbox, sandbox::Error> {
        if self.policy.sandbox { Sandbox::detect() } else { Ok(Sandbox::off()) }
    }

    /// Whether the project's own code has the network.
    pub fn network_for_checks(&self) -> Network {
        let is_online = self.policy.allows(Permission::Network) && !self.offline;
        if is_online { Network::On } else { Network::Off }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.date.unwrap_or_else(Timestamp::now)
    }

    pub(crate) fn git(&self) -> Git {
        Git::new(&self.environment)
    }

    /// Runs store paths and package managers work in other folders, so none may be relative.
    pub(crate) fn with_absolute_paths(mut self) -> std::io::Result<Self> {
        let folders = [&mut self.fixtures_root, &mut self.state_dir, &mut self.cache_dir];
        for path in folders.into_iter().chain(&mut self.advisories).chain(self.repair.paths()) {
            *path = std::path::absolute(&*path)?;
        }
        Ok(self)
    }
}
