//! Which registry serves which package, and with which credential.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use model::PackageName;
use url::Url;
use vocab::Secret;

use super::layer::{Choice, Layer};
use crate::BadConfig;

/// What proves a user to a registry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Credential {
    Token(Secret),
    /// `user:password`, in base64.
    Basic(Secret),
}

impl Credential {
    pub(super) fn login(user: &str, password: &str) -> Self {
        Self::Basic(Secret::new(STANDARD.encode(format!("{user}:{password}"))))
    }

    /// The value of the `Authorization` header.
    pub(crate) fn header(&self) -> Secret {
        Secret::new(match self {
            Self::Token(token) => format!("Bearer {}", token.expose()),
            Self::Basic(login) => format!("Basic {}", login.expose()),
        })
    }

    /// Every spelling in which a manager might print it.
    pub(super) fn spellings(&self) -> Vec<Secret> {
        match self {
            Self::Token(token) => vec![token.clone()],
            Self::Basic(login) => {
                let plain = STANDARD.decode(login.expose()).unwrap_or_default();
                let plain = String::from_utf8_lossy(&plain);
                let password = plain.split_once(':').unwrap_or_default().1;
                vec![login.clone(), Secret::new(password), Secret::new(STANDARD.encode(password))]
            }
        }
    }
}

/// One registry.
#[derive(Debug, Clone)]
pub(crate) struct Source {
    /// It ends in `/`, and holds no user or password.
    pub(crate) url: Url,
    pub(crate) credential: Option<Credential>,
}

/// Every registry of a project, and how to reach them.
#[derive(Debug, Clone)]
pub(crate) struct Sources {
    pub(crate) default: Source,
    /// Whether a setting names the default, which is otherwise npm's own.
    pub(crate) is_configured: bool,
    /// By scope, with its `@`.
    pub(crate) scopes: BTreeMap<String, Source>,
    /// By [`address_key`]. These also serve tarballs that lie outside their registry.
    pub(crate) addressed: BTreeMap<String, Credential>,
    pub(crate) network: net::Settings,
}

impl Sources {
    /// Pairs each registry in `layer` with a credential.
    ///
    /// One that `user` wrote down without an address goes only where `user` alone would send it.
    pub(super) fn resolve(layer: &Layer, user: &Layer, default: Url) -> Result<Self, BadConfig> {
        let loose = |choice: &Choice, is_users_address: bool| {
            let loose = choice.credential.as_ref();
            loose.filter(|loose| loose.is_portable || is_users_address).map(|l| l.value.clone())
        };
        let credential = (layer.credential_for(&default).cloned())
            .or_else(|| loose(&layer.default, layer.default.url == user.default.url));
        let default = Source { url: default, credential };

        let mut scopes = BTreeMap::new();
        for (name, choice) in &layer.scopes {
            let url = choice.url.clone().transpose()?.unwrap_or_else(|| default.url.clone());
            let credential = loose(choice, layer.url_of(name) == user.url_of(name))
                .or_else(|| layer.credential_for(&url).cloned())
                .or_else(|| default.credential.clone().filter(|_| url == default.url));
            scopes.insert(name.clone(), Source { url, credential });
        }
        Ok(Self {
            default,
            is_configured: layer.default.url.is_some(),
            scopes,
            addressed: layer.addressed.clone(),
            network: layer.network.clone(),
        })
    }

    pub(crate) fn of(&self, package: &PackageName) -> &Source {
        package.scope().and_then(|scope| self.scopes.get(scope)).unwrap_or(&self.default)
    }

    /// The default registry, then those of the scopes.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Source> {
        std::iter::once(&self.default).chain(self.scopes.values())
    }

    /// The same registries, with nothing that project code must not read.
    pub(crate) fn anonymous(&self) -> Self {
        let mut sources = self.clone();
        sources.addressed.clear();
        for source in sources.scopes.values_mut().chain([&mut sources.default]) {
            source.credential = None;
        }
        for proxy in [&mut sources.network.http_proxy, &mut sources.network.https_proxy] {
            proxy.take_if(|address| address.expose().contains('@'));
        }
        sources
    }
}

/// `//host:port/path/`, which is how an `.npmrc` says where a credential may go.
pub(crate) fn address_key(url: &Url) -> String {
    format!("//{}/", url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/'))
}
