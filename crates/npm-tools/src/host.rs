//! What the caller knows about the machine and its user.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sandbox::{Sandbox, Step};
use url::Url;

/// The machine, as plain data. This crate learns nothing about the user in any other way.
///
/// It has no `Debug`, since the environment may hold credentials.
#[derive(Clone)]
#[non_exhaustive]
pub struct Host {
    /// The user's whole environment. Managers and scripts get only a small part of it.
    pub environment: BTreeMap<String, String>,
    /// The user's home, where their configuration is. Steps cannot read it.
    pub home: PathBuf,
    /// lockmend's cache folder, as an absolute path.
    pub cache: PathBuf,
    /// Whether to use caches alone.
    pub offline: bool,
    /// The default registry, in place of any that is configured.
    pub registry: Option<Url>,
    /// What confines managers and scripts.
    pub sandbox: Sandbox,
    /// What the user allows beyond the default.
    pub grants: Grants,
    /// Whether the project was fetched from an address, so that the user has not seen its files.
    /// Its configuration can then read only the variables in [`Grants::env`].
    pub is_clone: bool,
    /// Further folders that steps cannot read, such as lockmend's state.
    pub hidden: Vec<PathBuf>,
    /// How many folders above each copy belong to it, so that steps may use them too.
    pub depth: usize,
    /// How long one step may run.
    pub time_limit: Duration,
    /// Whether the user takes releases of any age, whatever the manager's own settings say.
    pub waives_cooldown: bool,
}

/// Permissions that only the user can give.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grants {
    /// Install scripts, builds and tests may use the network.
    pub network: bool,
    /// They can reach some host beyond loopback without it.
    pub outside_hosts: bool,
    /// The names of further environment variables that they, and the project's configuration, may see.
    pub env: Vec<String>,
    /// A pnpmfile, a Yarn plugin or a git dependency's build may run while the manager is online.
    pub project_hooks: bool,
}

impl Host {
    /// A host that is online and grants nothing.
    pub fn new(
        environment: BTreeMap<String, String>,
        home: impl Into<PathBuf>,
        cache: impl Into<PathBuf>,
        sandbox: Sandbox,
    ) -> Self {
        Self {
            environment,
            home: home.into(),
            cache: cache.into(),
            offline: false,
            registry: None,
            sandbox,
            grants: Grants::default(),
            is_clone: false,
            hidden: Vec::new(),
            depth: 0,
            time_limit: Step::DEFAULT_TIME_LIMIT,
            waives_cooldown: false,
        }
    }

    /// The value of a variable, unless it is empty.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// `root` and the folders above it in its repository, nearest first. A home is no repository.
    pub(crate) fn folders_up_from<'a>(&self, root: &'a Path) -> Vec<&'a Path> {
        let below_home =
            root.ancestors().take_while(|it| *it == root || !self.home.starts_with(it));
        let top = below_home.enumerate().find(|(_, folder)| folder.join(".git").exists());
        root.ancestors().take(top.map_or(1, |(depth, _)| depth + 1)).collect()
    }

    /// The folders on `PATH`, without those where a project's own programs would be found.
    pub(crate) fn search_path(&self) -> impl Iterator<Item = &Path> {
        let folders = self.variable("PATH").unwrap_or_default().split(':').map(Path::new);
        folders.filter(|folder| folder.is_absolute() && !folder.ends_with("node_modules/.bin"))
    }

    /// Every program of this name on `PATH`, first to last.
    pub(crate) fn programs(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.search_path().map(move |folder| folder.join(name)).filter(|path| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        })
    }
}
