//! Registries, credentials and proxies, as the project's own manager would see them.

mod berry;
mod builder;
mod bun;
mod caches;
mod cooldown;
mod default_registry;
mod expand;
mod layer;
mod npmrc;
mod pnpm;
mod scrub;
mod settings;
mod sources;
mod stack;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use model::PackageName;
use npm_graph::{Format, Manager};
use url::Url;
use vocab::{Secret, redact};

use self::builder::Access;
pub(crate) use self::caches::{Place, Reach, users_folder};
pub(crate) use self::cooldown::{Cooldowns, SCOPED_BERRY, split_entry};
pub(crate) use self::expand::required_variables;
use self::layer::Layer;
pub(crate) use self::npmrc::Pairs;
pub use self::scrub::scrub;
pub(crate) use self::settings::{Settings, is_inert};
pub(crate) use self::sources::{Credential, Source, Sources, address_key};
use crate::files::text_or_empty;
use crate::{Error, Host, Node, provision, survey_project};

/// npm's default for `fetch-timeout`.
const FETCH_TIMEOUT: Duration = Duration::from_mins(5);

/// The configuration that applies to one project. Reading it starts no process.
#[derive(Clone)]
pub struct Config {
    /// The project's real folder.
    pub(crate) root: PathBuf,
    /// What the project and the user say about things other than the network.
    pub(crate) settings: Settings,
    pub(crate) cooldowns: Cooldowns,
    /// The user's files that hold credentials. npm's global one lies among the system's folders.
    pub(crate) credential_files: Vec<PathBuf>,
    /// The members that have a lockfile of their own, each with its `.npmrc`'s harmless settings.
    pub(crate) separate_members: BTreeMap<Arc<str>, Pairs>,
    /// Everything that the user says.
    user: Layer,
    /// The same, with what the project says.
    all: Layer,
    /// The same as a pnpm reads it that keeps variables from the project, if that differs.
    curbed: Option<Layer>,
    /// The packages that come from one of pnpm's named registries.
    named_packages: BTreeMap<PackageName, Url>,
    manager: Manager,
    /// npm's default registry, if nothing names another and npm has been asked before.
    npm_default: Option<Url>,
}

impl Config {
    /// Reads the environment, and the files of the user and of the project in `root`.
    pub fn read(host: &Host, root: &Path, format: Format) -> Result<Self, Error> {
        let access = if host.is_clone { Access::Named } else { Access::All };
        let stack = stack::read(host, root, format, access)?;
        let npm_default = default_registry::remembered(host);
        let (user, all) = (stack.user(), stack.all());
        let (mut curbed, mut named_packages) = (None, BTreeMap::new());
        if let Format::Pnpm(major, _) = format
            && major >= 9
        {
            if access == Access::All {
                let layer = stack::read(host, root, format, Access::Named)?.all();
                curbed = layer.is_curbed.then_some(layer);
            }
            let folders = stack.separate_members.keys().map(|folder| &**folder).chain([""]);
            let lockfile: String =
                folders.map(|it| text_or_empty(&root.join(it).join("pnpm-lock.yaml"))).collect();
            named_packages = pnpm::named_packages(&lockfile, &all.named);
        }
        let stack::Stack { settings, cooldowns, credential_files, separate_members, .. } = stack;
        let (root, manager) = (root.to_owned(), format.manager());
        Ok(Self {
            root,
            settings,
            cooldowns,
            credential_files,
            separate_members,
            user,
            all,
            curbed,
            named_packages,
            manager,
            npm_default,
        })
    }

    /// The scopes, each with its `@`, that have a registry or a credential of their own.
    pub fn private_scopes(&self) -> BTreeSet<String> {
        let default = match &self.all.default.url {
            Some(url) => url.as_ref().ok(),
            None => self.npm_default.as_ref(),
        };
        let is_own = |url: &Url| {
            Some(url) != default || sources::bound_to(&self.all.addressed, url, None).is_some()
        };
        let has_token = |name: &str| {
            let keys = self.all.addressed.keys().chain(self.all.withheld.keys());
            keys.filter_map(|key| key.strip_suffix(name))
                .any(|it| it.is_empty() || it.ends_with(':'))
        };
        (self.all.scopes.iter())
            .filter(|(name, scope)| {
                scope.credential.is_some()
                    || has_token(name)
                    || scope.url.as_ref().is_some_and(|url| url.as_ref().map_or(true, is_own))
            })
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The packages, of any scope or none, that come from a registry of their own.
    pub fn private_packages(&self) -> BTreeSet<PackageName> {
        self.named_packages.keys().cloned().collect()
    }

    /// The user's own proxies and certificate authorities, for services other than the registry.
    pub fn user_network(&self) -> net::Settings {
        self.user.network.clone()
    }

    /// Masks every configured credential in `text`, and whatever else looks like one.
    pub fn mask(&self, text: &str) -> String {
        let masked = self.secrets().iter().fold(text.to_owned(), |text, it| it.mask_in(&text));
        redact(&masked).into_owned()
    }

    /// What to mask, longest first.
    fn secrets(&self) -> Vec<Secret> {
        // Masking a shorter value would garble the text, and so give the value away.
        const SHORTEST: usize = 4;
        let mut secrets = self.all.secrets.clone();
        secrets.retain(|secret| secret.expose().len() >= SHORTEST);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.expose().len()));
        secrets
    }

    /// Where the project's packages come from.
    pub(crate) async fn sources(&self, host: &Host) -> Result<Sources, Error> {
        match &self.curbed {
            Some(curbed) if self.pnpm_guards_variables(host).await? => {
                self.resolve(host, curbed).await
            }
            _ => self.resolve(host, &self.all).await,
        }
    }

    async fn pnpm_guards_variables(&self, host: &Host) -> Result<bool, Error> {
        let Ok(survey) = survey_project(&self.root, Some(Manager::Pnpm)) else { return Ok(true) };
        let node = Node::find(host).await?;
        let program = provision::provide(host, self, &survey.project, &node).await?;
        Ok(pnpm::guards_variables(&program.version))
    }

    /// Where packages come from when the project has no say.
    pub(crate) async fn user_sources(&self, host: &Host) -> Result<Sources, Error> {
        self.resolve(host, &self.user).await
    }

    async fn resolve(&self, host: &Host, layer: &Layer) -> Result<Sources, Error> {
        let default = match (&layer.default.url, &self.npm_default) {
            (Some(url), _) => url.clone()?,
            (None, Some(url)) => url.clone(),
            (None, None) => default_registry::ask(host).await?,
        };
        let mut sources = Sources::resolve(layer, &self.user, default, &self.named_packages)?;
        sources.shield(&self.user, !host.is_clone);
        let network = &mut sources.network;
        if matches!(self.manager, Manager::Npm | Manager::Pnpm) {
            // They send every request to the proxy for `https:`, if there is one.
            network.http_proxy = network.https_proxy.clone().or(network.http_proxy.take());
        }
        // A project can ask for no limit at all.
        let longest = host.time_limit.max(FETCH_TIMEOUT);
        network.timeout = layer.timeout.unwrap_or(FETCH_TIMEOUT).min(longest);
        network.masked = self.secrets();
        Ok(sources)
    }
}

/// What a credential without an address is for: a scope with its `@`, or `""`.
fn owner(scope: Option<&str>) -> String {
    scope.map(|scope| format!("@{}", scope.trim_start_matches('@'))).unwrap_or_default()
}
