//! The Node, the registry and the package manager of one session.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use model::PackageId;
use npm_graph::{Catalog, Manager, Project};
use npm_planner::{Limits, Missing, World};
use npm_source::Functions;
use npm_tools::{Config, Host, Node, PackageManager, Registry};
use remediation::{Phase, Session};
use sandbox::Sandbox;
use tokio::sync::{Mutex, OnceCell};

use crate::subgraph::Subgraph;
use crate::{Error, Permission, SutConfig};

/// The machine, for work that runs nothing of a project's.
pub(crate) fn host(config: &SutConfig) -> Host {
    let home = config.environment.get("HOME").filter(|home| !home.is_empty());
    let home = home.map_or_else(|| config.state_dir.clone(), PathBuf::from);
    let mut host = Host::new(config.environment.clone(), home, &config.cache_dir, Sandbox::off());
    host.offline = config.offline;
    host.registry.clone_from(&config.registry);
    host.is_clone = config.policy.is_clone;
    host.grants.network = config.policy.allows(Permission::Network);
    host.grants.project_hooks = config.policy.allows(Permission::ProjectHooks);
    host.grants.env.clone_from(&config.policy.pass_env);
    host.grants.outside_hosts = config.policy.allowed_hosts.iter().any(|it| !it.is_loopback());
    host.waives_cooldown = config.policy.min_release_age.is_zero();
    host.time_limit = config.policy.step_time_limit;
    host
}

pub(crate) struct Tools {
    host: Host,
    /// Read from the real project, since a snapshot holds no credentials.
    config: Config,
    /// The packuments fetched so far.
    catalog: Mutex<Catalog>,
    /// The functions of the replaced releases that have been read so far.
    functions: Mutex<BTreeMap<PackageId, Arc<Functions>>>,
    // Each of these may start a process or use the network, so it waits until it is needed.
    node: OnceCell<Node>,
    registry: OnceCell<Registry>,
    manager: OnceCell<PackageManager>,
}

/// A session with its tools.
#[derive(Clone, Copy)]
pub(crate) struct Toolbox<'a> {
    pub(crate) session: &'a Session<Subgraph>,
    /// The untouched project.
    pub(crate) project: &'a Project,
    tools: &'a Tools,
}

impl<'a> Toolbox<'a> {
    pub(crate) fn of(session: &'a Session<Subgraph>) -> Result<Self, Error> {
        let project = &session.project().project;
        let tools = session.tools(|| {
            let mut host = host(session.config());
            host.sandbox = session.sandbox().clone();
            host.depth = session.depth();
            host.hidden = vec![session.config().state_dir.clone(), session.root().to_owned()];
            let config = Config::read(&host, session.root(), project.format)?;
            let (catalog, functions, node, registry, manager) = Default::default();
            Ok::<_, Error>(Tools { host, config, catalog, functions, node, registry, manager })
        })?;
        Ok(Self { session, project, tools })
    }

    /// Puts a pure `question`, fetching what it finds missing until it has an answer.
    pub(crate) async fn ask<T>(
        self,
        question: impl Fn(World<'_>) -> Result<T, Missing>,
    ) -> Result<T, Error> {
        let Self { session, project, tools } = self;
        let node = self.node().await?.version_to_support();
        let rules = &session.config().policy;
        let policy = &npm_planner::Policy {
            allow_major: rules.allows(Permission::Major),
            now: session.date(),
            min_release_age: rules.min_release_age.try_into().unwrap_or(jiff::SignedDuration::MAX),
            node: Some(node),
        };
        let mut catalog = tools.catalog.lock().await;
        loop {
            let missing = match question(World {
                project,
                catalog: &catalog,
                advisories: &session.advisories(),
                policy,
            }) {
                Ok(answer) => return Ok(answer),
                Err(missing) => missing,
            };
            let packuments = self.registry().await?.fetch(missing.packuments, &mut catalog);
            let both = async { tokio::join!(packuments, session.look_up(missing.advisories)) };
            let (packuments, advisories) = session.time(Phase::Fetching, both).await;
            packuments?;
            advisories?;
        }
    }

    /// What a plan must or may do, but for the ignored findings, which depend on what is fetched.
    pub(crate) async fn limits(self) -> Result<Limits, Error> {
        let (policy, mut limits) = (&self.session.config().policy, Limits::default());
        // Planning needs no manager. If it cannot be had, writing the plan will say why.
        limits.cooldown = self.manager().await.map(PackageManager::cooldown).unwrap_or_default();
        limits.forbids_overrides = self.project.manager() == Manager::Npm
            && self.node().await?.has_npm_without_overrides(self.session.root());
        limits.steering.clone_from(&policy.steering);
        limits.allows_tradeoffs = policy.allows(Permission::Tradeoff);
        limits.keeps_lowest_major = self.session.repairs();
        Ok(limits)
    }

    /// The release below `release` in its compatible line, if its packument has been fetched.
    pub(crate) async fn previous_release(self, release: &PackageId) -> Option<PackageId> {
        let (catalog, PackageId { name, version }) = (self.tools.catalog.lock().await, release);
        let mut older = catalog.of(name)?.releases.range(..version).map(|(it, _)| it);
        let previous = older.rfind(|it| !it.is_prerelease() && it.is_compatible_with(version))?;
        Some(PackageId { name: name.clone(), version: previous.clone() })
    }

    /// The functions of `release`, if its tarball can be had. Only evidence rests on them.
    pub(crate) async fn functions(self, release: PackageId) -> Option<Arc<Functions>> {
        if let Some(known) = self.tools.functions.lock().await.get(&release) {
            return Some(Arc::clone(known));
        }
        let functions = Arc::new(self.registry().await.ok()?.functions(&release).await.ok()?);
        self.tools.functions.lock().await.insert(release, Arc::clone(&functions));
        Some(functions)
    }

    /// The Node that the checks run on.
    pub(crate) async fn node(self) -> Result<&'a Node, Error> {
        let Tools { host, node, manager, .. } = self.tools;
        let found = node.get_or_try_init(|| Node::for_project(host, self.session.root())).await?;
        Ok(manager.get().map_or(found, PackageManager::node))
    }

    pub(crate) async fn registry(self) -> Result<&'a Registry, Error> {
        let Tools { host, config, registry, .. } = self.tools;
        let find = || {
            self.session.time(Phase::Fetching, Registry::for_project(host, config, self.project))
        };
        Ok(registry.get_or_try_init(find).await?)
    }

    pub(crate) async fn manager(self) -> Result<&'a PackageManager, Error> {
        let Tools { host, config, manager, .. } = self.tools;
        let provide = || {
            self.session.time(Phase::Fetching, PackageManager::provide(host, config, self.project))
        };
        Ok(manager.get_or_try_init(provide).await?)
    }

    pub(crate) fn mask(self, text: &str) -> String {
        self.tools.config.mask(text)
    }
}
