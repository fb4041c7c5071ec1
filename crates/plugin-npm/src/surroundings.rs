//! Turns the configuration into the services that commands and nodes use.

use std::path::{Path, PathBuf};

use advisories::{Advisories, Source};
use jiff::Timestamp;
use npm_graph::Format;
use npm_tools::{Config, Host};
use sandbox::Sandbox;
use worktree::Git;

use crate::{Error, Permission, Policy, SutConfig};

/// The folder of the cache in which hosts keep their clones.
pub(crate) const CLONES: &str = "clones-v1";

impl SutConfig {
    pub(crate) fn clones_dir(&self) -> PathBuf {
        self.cache_dir.join(CLONES)
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.date.unwrap_or_else(Timestamp::now)
    }

    pub(crate) fn git(&self) -> Git {
        Git::new(&self.environment)
    }

    pub(crate) fn advisory_source(&self) -> Source {
        match &self.advisories {
            Some(path) => Source::Path(path.clone()),
            None if self.offline => Source::Synced,
            None => Source::Api(self.osv_url.clone()),
        }
    }

    /// The machine, for work that runs nothing of a project's.
    pub(crate) fn host(&self) -> Host {
        let home = self.environment.get("HOME").filter(|home| !home.is_empty());
        let home = home.map_or_else(|| self.state_dir.clone(), PathBuf::from);
        let mut host = Host::new(self.environment.clone(), home, &self.cache_dir, Sandbox::off());
        host.offline = self.offline;
        host.registry.clone_from(&self.registry);
        host.is_clone = self.policy.is_clone;
        host.grants.env.clone_from(&self.policy.pass_env);
        host
    }

    /// The machine, for work on copies of the project in `root`.
    pub(crate) fn confining_host(&self, policy: &Policy, root: &Path) -> Result<Host, Error> {
        let mut host = self.host();
        if policy.sandbox {
            host.sandbox = Sandbox::detect()?;
        }
        host.grants.network = policy.allows(Permission::Network);
        host.grants.project_hooks = policy.allows(Permission::ProjectHooks);
        host.grants.env.clone_from(&policy.pass_env);
        // Runs of earlier releases do not record it.
        let is_in_clones =
            fs_err::canonicalize(self.clones_dir()).is_ok_and(|it| root.starts_with(it));
        host.is_clone |= policy.is_clone || is_in_clones;
        host.hidden = vec![self.state_dir.clone(), root.to_owned()];
        host.time_limit = policy.step_time_limit;
        Ok(host)
    }

    /// The advisories of a source on this machine, which needs no network settings.
    pub(crate) fn local_advisories(&self, source: Source) -> Advisories {
        Advisories::new(source, advisories::Settings::new(&self.cache_dir, net::Client::default()))
    }

    /// The advisories of `source`, asked in a way that keeps the project's private names private.
    pub(crate) fn advisories_for(
        &self,
        source: &Source,
        root: &Path,
        format: Format,
    ) -> Result<Advisories, Error> {
        if !matches!(source, Source::Api(_)) {
            return Ok(self.local_advisories(source.clone()));
        }
        let config = Config::read(&self.host(), root, format)?;
        let mut settings = advisories::Settings::new(&self.cache_dir, self.client(&config));
        settings.private_scopes = config.private_scopes();
        settings.private_packages = config.private_packages();
        Ok(Advisories::new(source.clone(), settings))
    }

    pub(crate) fn client(&self, config: &Config) -> net::Client {
        let mut network = config.user_network();
        network.offline = self.offline;
        net::Client::new(network)
    }
}
