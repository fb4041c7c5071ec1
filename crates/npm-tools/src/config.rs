//! Registries, credentials and proxies, as the project's own manager would see them.

mod berry;
mod bun;
mod default_registry;
mod expand;
mod layer;
mod npmrc;
mod scrub;
mod settings;
mod sources;
mod stack;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use npm_graph::Format;
use url::Url;
use vocab::{Secret, redact};

pub(crate) use self::expand::required_variables;
use self::layer::Layer;
pub(crate) use self::npmrc::Pairs;
pub use self::scrub::scrub;
pub(crate) use self::settings::{Settings, is_inert};
pub(crate) use self::sources::{Credential, Source, Sources, address_key};
use crate::{Error, Host};

/// The configuration that applies to one project. Reading it starts no process.
#[derive(Clone)]
pub struct Config {
    /// The project's real folder.
    pub(crate) root: PathBuf,
    /// What the project and the user say about things other than the network.
    pub(crate) settings: Settings,
    /// The user's files that hold credentials. npm's global one lies among the system's folders.
    pub(crate) credential_files: Vec<PathBuf>,
    /// Everything that the user says.
    user: Layer,
    /// The same, with what the project says.
    all: Layer,
    /// npm's default registry, if nothing names another and npm has been asked before.
    npm_default: Option<Url>,
}

impl Config {
    /// Reads the environment, and the files of the user and of the project in `root`.
    pub fn read(host: &Host, root: &Path, format: Format) -> Result<Self, Error> {
        let stack = stack::read(host, root, format)?;
        let npm_default = default_registry::remembered(host);
        let (user, all) = (stack.user(), stack.all());
        let stack::Stack { settings, credential_files, .. } = stack;
        Ok(Self { root: root.to_owned(), settings, credential_files, user, all, npm_default })
    }

    /// The scopes, each with its `@`, that have a registry or a credential of their own.
    pub fn private_scopes(&self) -> BTreeSet<String> {
        let default = match &self.all.default.url {
            Some(url) => url.as_ref().ok(),
            None => self.npm_default.as_ref(),
        };
        let is_own = |url: &Url| Some(url) != default || self.all.credential_for(url).is_some();
        (self.all.scopes.iter())
            .filter(|(_, scope)| {
                scope.credential.is_some()
                    || scope.url.as_ref().is_some_and(|url| url.as_ref().map_or(true, is_own))
            })
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The user's own proxies and certificate authorities, for services other than the registry.
    pub fn user_network(&self) -> net::Settings {
        self.user.network.clone()
    }

    /// Masks every configured credential in `text`, and whatever else looks like one.
    pub fn mask(&self, text: &str) -> String {
        // Masking a shorter value would garble the text, and so give the value away.
        const SHORTEST: usize = 4;
        let mut secrets: Vec<&Secret> =
            self.all.secrets.iter().filter(|secret| secret.expose().len() >= SHORTEST).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.expose().len()));
        let masked = secrets.iter().fold(text.to_owned(), |text, secret| secret.mask_in(&text));
        redact(&masked).into_owned()
    }

    /// Where the project's packages come from.
    pub(crate) async fn sources(&self, host: &Host) -> Result<Sources, Error> {
        self.resolve(host, &self.all).await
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
        Ok(Sources::resolve(layer, &self.user, default)?)
    }
}
