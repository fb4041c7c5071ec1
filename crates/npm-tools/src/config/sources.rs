//! Which registry serves which package, and with which credential.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use model::PackageName;
use url::Url;
use vocab::Secret;

use super::layer::{Choice, Follows, Layer};
use crate::{BadConfig, Error, Fault};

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
    /// The variable that would be its credential, if the user named it.
    withheld: Option<String>,
}

/// Every registry of a project, and how to reach them.
#[derive(Debug, Clone)]
pub(crate) struct Sources {
    pub(crate) default: Source,
    /// Whether a setting names the default, which is otherwise npm's own.
    pub(crate) is_configured: bool,
    /// By scope, with its `@`.
    pub(crate) scopes: BTreeMap<String, Source>,
    /// pnpm's named registries, by prefix.
    pub(crate) named: BTreeMap<String, Source>,
    /// The packages that come from one of those.
    packages: BTreeMap<PackageName, Source>,
    /// As in a layer. These also serve tarballs that lie outside their registry.
    pub(crate) addressed: BTreeMap<String, Credential>,
    pub(crate) network: net::Settings,
    /// Whether the project names a proxy or an authority that is not used.
    is_rerouted: bool,
    /// The parts of the registries' paths that project code must not read.
    path_secrets: Vec<Secret>,
}

impl Sources {
    /// Pairs each registry in `layer` with a credential.
    ///
    /// One that `user` wrote down without an address goes only where `user` alone would send it.
    pub(super) fn resolve(
        layer: &Layer,
        user: &Layer,
        default: Url,
        packages: &BTreeMap<PackageName, Url>,
    ) -> Result<Self, BadConfig> {
        let mut default = Source::at(layer, default, None);
        default.fall_back_on(layer, "", &layer.default, layer.default.url == user.default.url);

        let mut scopes = BTreeMap::new();
        for (name, choice) in &layer.scopes {
            let url = choice.url.clone().transpose()?.unwrap_or_else(|| default.url.clone());
            let addressed = Source::at(layer, url.clone(), Some(name));
            let mut source = Source { url, credential: None, withheld: None };
            source.fall_back_on(layer, name, choice, layer.url_of(name) == user.url_of(name));
            for other in [&addressed, &default].into_iter().filter(|it| it.url == addressed.url) {
                source.credential = source.credential.or_else(|| other.credential.clone());
                source.withheld = source.withheld.or_else(|| other.withheld.clone());
            }
            scopes.insert(name.clone(), source);
        }
        let at = |url: &Url, scope| Source::at(layer, url.clone(), scope);
        Ok(Self {
            default,
            is_configured: layer.default.url.is_some(),
            scopes,
            named: layer.named.iter().map(|(name, url)| (name.clone(), at(url, None))).collect(),
            packages: packages.iter().map(|(it, url)| (it.clone(), at(url, it.scope()))).collect(),
            addressed: layer.addressed.clone(),
            network: layer.network.clone(),
            is_rerouted: false,
            path_secrets: layer.path_secrets.clone(),
        })
    }

    /// Keeps the credentials of `user` from a proxy that the project names, which could read them.
    ///
    /// If a registry needs one, the user's own route is taken. Otherwise they are left out. Unless
    /// the project `is_trusted`, the same goes for its certificate authorities.
    pub(super) fn shield(&mut self, user: &Layer, is_trusted: bool) {
        let mut own = self.network.clone();
        own.http_proxy.clone_from(&user.network.http_proxy);
        own.https_proxy.clone_from(&user.network.https_proxy);
        if !is_trusted {
            own.authorities.retain(|authority| user.network.authorities.contains(authority));
        }
        if own == self.network {
            return;
        }
        let is_users = |source: &Source| {
            source.credential.as_ref().is_some_and(|credential| user.holds(credential))
                || user.path_secrets.iter().any(|it| source.url.path().contains(it.expose()))
        };
        if self.every().any(is_users) {
            (self.network, self.is_rerouted) = (own, true);
        } else {
            self.addressed.retain(|_, credential| !user.holds(credential));
        }
    }

    pub(crate) fn of(&self, package: &PackageName) -> &Source {
        let scoped = || self.scopes.get(package.scope()?);
        self.packages.get(package).or_else(scoped).unwrap_or(&self.default)
    }

    /// The default registry, then those of the scopes.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Source> {
        std::iter::once(&self.default).chain(self.scopes.values())
    }

    /// The same, and the named registries.
    fn every(&self) -> impl Iterator<Item = &Source> {
        self.all().chain(self.named.values()).chain(self.packages.values())
    }

    /// Adds to `error` what was kept from the project, if that may be its cause.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let source = match &error {
            Error::Refused { package, .. } => Some(self.of(package)),
            Error::LockedButUnserved { package, .. } => Some(self.of(&package.name)),
            Error::Environment { fault: Fault::Unauthorized, .. } => {
                self.every().find(|source| source.lacks().is_some())
            }
            Error::Registry { .. } | Error::Environment { fault: Fault::Unreachable, .. }
                if self.is_rerouted =>
            {
                return Error::RouteWithheld(error.into());
            }
            _ => None,
        };
        match source.and_then(|source| Some((source.lacks()?, &source.url))) {
            Some((variable, url)) => Error::VariableWithheld {
                variable: variable.to_owned(),
                registry: url.origin().ascii_serialization(),
                source: error.into(),
            },
            None => error,
        }
    }

    /// Whether a 404 for `package` is likelier a refusal, as private registries give to strangers.
    pub(crate) fn may_conceal(&self, package: &PackageName) -> bool {
        let source = self.of(package);
        source.lacks().is_some() && source.url != self.default.url
    }

    /// Whether the credential of `scope` is bound to that scope, and not only to an address.
    pub(crate) fn has_own_token(&self, scope: &str) -> bool {
        let source = self.scopes.get(scope);
        source.is_some_and(|source| for_scope(&self.addressed, &source.url, scope).is_some())
    }

    /// The same registries, with nothing that project code must not read.
    pub(crate) fn anonymous(&self) -> Self {
        let mut sources = self.clone();
        sources.addressed.clear();
        sources.packages.clear();
        let others = sources.scopes.values_mut().chain(sources.named.values_mut());
        for source in others.chain([&mut sources.default]) {
            source.credential = None;
            let path = self.without_path_secrets(source.url.path());
            source.url.set_path(&path);
        }
        for proxy in [&mut sources.network.http_proxy, &mut sources.network.https_proxy] {
            proxy.take_if(|address| address.expose().contains('@'));
        }
        sources
    }

    /// The same, but a part of a path that stands in `text` is no secret.
    pub(crate) fn admitting(&self, text: &str) -> Self {
        let mut sources = self.clone();
        sources.path_secrets.retain(|secret| !text.contains(&format!("/{}/", secret.expose())));
        sources
    }

    /// Whether `after` holds a secret part of a registry's path that `before` does not.
    pub(crate) fn gains_path_secret(&self, before: &str, after: &str) -> bool {
        let mut parts = self.path_secrets.iter().map(|secret| format!("/{}/", secret.expose()));
        parts.any(|part| after.contains(&part) && !before.contains(&part))
    }

    pub(crate) fn has_path_secrets(&self) -> bool {
        !self.path_secrets.is_empty()
    }

    /// `text` with each address as it reads when the variables in its path are empty.
    pub(crate) fn without_path_secrets(&self, text: &str) -> String {
        let parts = self.path_secrets.iter().map(|secret| format!("/{}/", secret.expose()));
        parts.fold(text.to_owned(), |text, part| text.replace(&part, "//"))
    }
}

impl Source {
    /// The variable for want of which it has no credential.
    fn lacks(&self) -> Option<&str> {
        self.withheld.as_deref().filter(|_| self.credential.is_none())
    }

    /// The registry at `url`, with what is bound to that address.
    fn at(layer: &Layer, url: Url, scope: Option<&str>) -> Self {
        let credential = bound_to(&layer.addressed, &url, scope).cloned();
        let withheld = bound_to(&layer.withheld, &url, scope).cloned();
        Self { url, credential, withheld }
    }

    /// Unless it has a credential, takes the one that `owner` was given without an address.
    fn fall_back_on(&mut self, layer: &Layer, owner: &str, choice: &Choice, is_users_url: bool) {
        self.withheld = self.withheld.take().or_else(|| layer.withheld.get(owner).cloned());
        let Some(loose) = choice.credential.as_ref().filter(|_| self.credential.is_none()) else {
            return;
        };
        match &loose.follows {
            Follows::IfNamed(name) if !is_users_url => self.withheld = Some(name.clone()),
            Follows::Never if !is_users_url => {}
            _ => self.credential = Some(loose.value.clone()),
        }
    }
}

/// The entry for `scope` at `url`, or else the one with the longest address that `url` is under.
pub(super) fn bound_to<'a, T>(
    entries: &'a BTreeMap<String, T>,
    url: &Url,
    scope: Option<&str>,
) -> Option<&'a T> {
    scope.and_then(|scope| for_scope(entries, url, scope)).or_else(|| {
        let key = address_key(url);
        let covers = |address: &str| address.starts_with("//") && key.starts_with(address);
        entries.iter().rfind(|(address, _)| covers(address)).map(|(_, entry)| entry)
    })
}

/// pnpm writes the key of such an entry as `//host/:@scope`, and also reads `//host/@scope/`.
fn for_scope<'a, T>(entries: &'a BTreeMap<String, T>, url: &Url, scope: &str) -> Option<&'a T> {
    let key = address_key(url);
    let suffixes = [format!(":{scope}"), format!("{scope}/")];
    let covers = |address: &str| {
        suffixes.iter().filter_map(|it| address.strip_suffix(it)).any(|it| key.starts_with(it))
    };
    entries.iter().rfind(|(address, _)| covers(address)).map(|(_, entry)| entry)
}

/// `//host:port/path/`, which is how an `.npmrc` says where a credential may go.
pub(crate) fn address_key(url: &Url) -> String {
    format!("//{}/", url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/'))
}
