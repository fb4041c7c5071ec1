//! What one file, or the environment, says about the network.

use std::collections::BTreeMap;
use std::time::Duration;

use url::Url;
use vocab::Secret;

use super::Credential;
use crate::BadConfig;

/// A registry's address. A bad one is an error only for a command that needs it.
pub(super) type Address = Result<Url, BadConfig>;

/// Who wrote a layer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Author {
    User,
    Environment,
    Project,
}

/// A credential that was given without an address.
#[derive(Clone)]
pub(super) struct Loose {
    pub(super) value: Credential,
    pub(super) follows: Follows,
}

/// Whether a credential without an address may go to a registry that the project chooses.
#[derive(Clone)]
pub(super) enum Follows {
    /// The project gave it, or could have named its variable.
    Always,
    /// It would, if the user named this variable.
    IfNamed(String),
    Never,
}

/// What is said about the default registry, or about one scope.
#[derive(Clone, Default)]
pub(super) struct Choice {
    pub(super) url: Option<Address>,
    /// Whether `url` counts only where no lower layer has one.
    pub(super) is_fallback: bool,
    pub(super) credential: Option<Loose>,
}

impl Choice {
    fn overlay(&mut self, higher: &Self) {
        if higher.url.is_some() && (self.url.is_none() || !higher.is_fallback) {
            self.url.clone_from(&higher.url);
        }
        self.credential = higher.credential.clone().or(self.credential.take());
    }
}

#[derive(Clone, Default)]
pub(super) struct Layer {
    pub(super) default: Choice,
    pub(super) scopes: BTreeMap<String, Choice>,
    /// pnpm's named registries, by prefix.
    pub(super) named: BTreeMap<String, Url>,
    /// By [`address_key`](super::address_key), with `:@scope` after it for a credential of one scope.
    pub(super) addressed: BTreeMap<String, Credential>,
    /// The variables that a project wants as credentials and may not read, by what each is for: a
    /// key like those of `addressed`, a scope, or `""` for the default registry.
    pub(super) withheld: BTreeMap<String, String>,
    /// Whether the project refers to any variable that it may not read.
    pub(super) is_curbed: bool,
    pub(super) network: net::Settings,
    pub(super) timeout: Option<Duration>,
    /// The parts of registries' paths that came from a variable, and that scripts may not see.
    pub(super) path_secrets: Vec<Secret>,
    /// Every credential seen, whether or not it is used.
    pub(super) secrets: Vec<Secret>,
}

impl Layer {
    /// Lets `higher` overrule this layer.
    pub(super) fn overlay(mut self, higher: &Self) -> Self {
        self.default.overlay(&higher.default);
        for (name, choice) in &higher.scopes {
            self.scopes.entry(name.clone()).or_default().overlay(choice);
        }
        self.addressed.extend(higher.addressed.clone());
        self.named.extend(higher.named.clone());
        self.withheld.extend(higher.withheld.clone());
        self.is_curbed |= higher.is_curbed;
        self.timeout = higher.timeout.or(self.timeout);
        self.path_secrets.extend(higher.path_secrets.iter().cloned());
        self.secrets.extend(higher.secrets.iter().cloned());
        let (low, high) = (&mut self.network, higher.network.clone());
        low.offline |= high.offline;
        low.http_proxy = high.http_proxy.or(low.http_proxy.take());
        low.https_proxy = high.https_proxy.or(low.https_proxy.take());
        low.no_proxy = high.no_proxy.or(low.no_proxy.take());
        low.authorities.retain(|authority| !high.authorities.contains(authority));
        low.authorities.extend(high.authorities);
        self
    }

    pub(super) fn holds(&self, credential: &Credential) -> bool {
        let loose = self.scopes.values().chain([&self.default]);
        let loose = loose.filter_map(|choice| Some(&choice.credential.as_ref()?.value));
        loose.chain(self.addressed.values()).any(|own| own == credential)
    }

    pub(super) fn url_of(&self, scope: &str) -> Option<&Address> {
        self.scopes.get(scope).and_then(|choice| choice.url.as_ref()).or(self.default.url.as_ref())
    }
}
