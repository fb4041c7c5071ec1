//! One project's package manager, whichever it is.
//!
//! It runs in a copy of the project, in one of two phases. While [`locking`] and downloading it has
//! the network and credentials, and runs no code of the project's or of a package's. While running
//! [`scripts`] it has neither, and cannot change the shared cache.

mod borrow;
mod cache;
mod cooldown;
mod dialect;
mod hooks;
mod install_scripts;
mod inventory;
mod invocation;
mod loading;
mod locking;
mod outcome;
mod overlay;
mod package;
mod places;
mod private_folder;
mod rc_files;
mod reporter;
mod scripts;
mod seals;
mod session;
mod signs;
mod tracing;
mod tree;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use model::{PackageId, Version};
use npm_graph::{Format, Project};
use sandbox::Sandbox;
use tokio::sync::OnceCell;
use vocab::Digest;

use self::cache::Cache;
use self::dialect::Dialect;
use self::hooks::Hooks;
pub use self::inventory::InstalledCopy;
pub use self::invocation::Invocation;
pub use self::loading::{Isolation, Problem, Question};
pub use self::outcome::{Fault, Ran};
pub use self::package::InstalledPackage;
pub(crate) use self::package::LARGEST_SOURCE;
pub use self::scripts::Task;
pub use self::tracing::Trace;
use crate::config::Sources;
use crate::provision::{self, Family, Program};
use crate::python::Python;
use crate::{Config, Error, Host, Node};

/// The manager that one project needs, ready to run in copies of that project.
#[derive(Clone)]
pub struct PackageManager {
    host: Host,
    config: Config,
    pub(crate) sources: Sources,
    node: Node,
    /// Looked for when the first script runs.
    python: Arc<OnceCell<Option<Python>>>,
    program: Program,
    format: Format,
    lockfile: &'static str,
    /// The folders of the project's own packages.
    workspaces: Vec<Arc<str>>,
    /// The names of the root's scripts.
    scripts: BTreeSet<String>,
    hooks: Hooks,
    /// The manager's own cache.
    cache: Arc<Cache>,
    /// The releases in the untouched lockfile.
    locked: Arc<BTreeSet<PackageId>>,
}

impl PackageManager {
    /// Finds the right version of the manager of `project`, and installs it if need be.
    pub async fn provide(host: &Host, config: &Config, project: &Project) -> Result<Self, Error> {
        let mut node = Node::for_project(host, &config.root).await?;
        let mut program = provision::provide(host, config, project, &node).await;
        if node.is_chosen() && matches!(program, Err(Error::NoManager { .. })) {
            node = node.unchosen(host).await?;
            program = provision::provide(host, config, project, &node).await;
        }
        let program = program?;
        let sources = config.sources(host).await?;
        let hooks = Hooks::of(host, config, project, &program.version);
        let cache =
            host.cache.join("packages-v1").join(cache_name(project, config, &sources, &hooks));
        let cache = Cache::open(cache)?;
        if seals::is_broken(&cache.path()) {
            cache.discard()?;
        }
        let root = project.workspaces.get("");
        Ok(Self {
            host: host.clone(),
            config: config.clone(),
            sources,
            node,
            python: Arc::default(),
            program,
            format: project.format,
            lockfile: project.lockfile,
            workspaces: project.workspaces.keys().cloned().collect(),
            scripts: root.into_iter().flat_map(|root| root.scripts.keys().cloned()).collect(),
            hooks,
            cache: Arc::new(cache),
            locked: Arc::new(project.graph.packages().into_iter().cloned().collect()),
        })
    }

    /// The same manager, with its steps confined by `sandbox`.
    #[must_use]
    pub fn in_sandbox(&self, sandbox: &Sandbox) -> Self {
        let mut manager = self.clone();
        manager.host.sandbox = sandbox.clone();
        manager
    }

    /// The format of the project's lockfile, which also tells the manager.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The manager's version.
    pub fn version(&self) -> &Version {
        &self.program.version
    }

    /// The Node that it runs on.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// Installs the lockfile in `copy` as it stands: [`download`](Self::download), then
    /// [`build`](Self::build). The result has the first's command and the output of both.
    pub async fn install(&self, copy: &Path) -> Result<Ran, Error> {
        self.finish_install(copy, self.download(copy).await?).await
    }

    /// The second half of [`install`](Self::install), given the result of the first.
    pub async fn finish_install(&self, copy: &Path, download: Ran) -> Result<Ran, Error> {
        if !download.passed() {
            return Ok(download);
        }
        Ok(match self.build(copy).await? {
            Some(build) => download.followed_by(&build),
            None => download,
        })
    }

    fn dialect(&self) -> Dialect {
        let version = self.version();
        Dialect { family: Family::of(self.format), version: (version.major(), version.minor()) }
    }
}

/// What a person types to bring `node_modules` up to date with a lockfile of this format.
pub fn install_command(format: Format) -> &'static str {
    match Family::of(format) {
        // `npm install` would convert a version 1 lockfile.
        Family::Npm => "npm ci",
        Family::Pnpm => "pnpm install",
        Family::YarnClassic | Family::Berry => "yarn install",
        Family::Bun => "bun install",
    }
}

/// Some managers file a package under its name and version alone, so projects share a cache only
/// if they share their registries. One whose hooks can write to the cache shares it with none.
fn cache_name(project: &Project, config: &Config, sources: &Sources, hooks: &Hooks) -> String {
    let mut owners = vec![sources.default.url.to_string()];
    owners.extend(sources.scopes.iter().map(|(scope, source)| format!("{scope} {}", source.url)));
    owners.extend(hooks.will_run().then(|| config.root.to_string_lossy().into_owned()));
    let digest = Digest::of(owners.join("\n").as_bytes()).to_hex();
    format!("{}-{}", project.format.manager(), &digest[..24])
}
