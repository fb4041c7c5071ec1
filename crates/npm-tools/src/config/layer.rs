//! What one file, or the environment, says about the network.

use std::collections::BTreeMap;
use std::path::Path;

use net::Authority;
use percent_encoding::percent_decode_str;
use url::Url;
use vocab::Secret;

use super::expand::expand;
use super::{Credential, address_key};
use crate::{BadConfig, Host};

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
    /// Whether the project could have named it itself, so that it may follow the project's address.
    pub(super) is_portable: bool,
}

/// What is said about the default registry, or about one scope.
#[derive(Clone, Default)]
pub(super) struct Choice {
    pub(super) url: Option<Address>,
    pub(super) credential: Option<Loose>,
}

impl Choice {
    fn overlay(&mut self, higher: &Self) {
        self.url = higher.url.clone().or(self.url.take());
        self.credential = higher.credential.clone().or(self.credential.take());
    }
}

#[derive(Clone, Default)]
pub(super) struct Layer {
    pub(super) default: Choice,
    pub(super) scopes: BTreeMap<String, Choice>,
    /// By [`address_key`].
    pub(super) addressed: BTreeMap<String, Credential>,
    pub(super) network: net::Settings,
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

    /// The credential with the longest address that `url` is under.
    pub(super) fn credential_for(&self, url: &Url) -> Option<&Credential> {
        let key = address_key(url);
        let mut covering = self.addressed.iter().filter(|(address, _)| key.starts_with(*address));
        covering.next_back().map(|(_, credential)| credential)
    }

    pub(super) fn url_of(&self, scope: &str) -> Option<&Address> {
        self.scopes.get(scope).and_then(|choice| choice.url.as_ref()).or(self.default.url.as_ref())
    }
}

/// Collects a [`Layer`] from one file's settings, whatever that file's syntax.
pub(super) struct Draft<'a> {
    pub(super) host: &'a Host,
    /// The file, or a stand-in for the environment. Relative paths start beside it.
    pub(super) origin: &'a Path,
    pub(super) author: Author,
    layer: Layer,
}

impl<'a> Draft<'a> {
    pub(super) fn new(host: &'a Host, origin: &'a Path, author: Author) -> Self {
        Self { host, origin, author, layer: Layer::default() }
    }

    /// `text` with its variables filled in, or `None` if one is unset or nothing is left.
    pub(super) fn value(&self, text: &str) -> Option<String> {
        expand(text, &self.host.environment).ok().filter(|value| !value.is_empty())
    }

    /// A credential's text. One with a line break in it could add settings to a file.
    pub(super) fn secret(&self, text: &str) -> Option<Secret> {
        let value = self.value(text)?;
        let value = value.trim();
        (!value.is_empty() && !value.contains(char::is_control)).then(|| Secret::new(value))
    }

    pub(super) fn problem(&self, problem: impl Into<String>) -> BadConfig {
        BadConfig::new(&self.origin.to_string_lossy(), problem)
    }

    /// Sets the registry of a scope, or the default one.
    pub(super) fn registry(&mut self, scope: Option<&str>, text: &str) {
        let address = match expand(text, &self.host.environment) {
            Ok(text) if text.is_empty() => return,
            Ok(text) => self.address(&text),
            Err(name) => Err(self.problem(format!("a registry needs `{name}`, which is not set"))),
        };
        if let Some(choice) = self.choice(scope) {
            choice.url = Some(address);
        }
    }

    /// Sets the credential of a scope, or of the default registry, wherever that turns out to be.
    pub(super) fn credential(&mut self, scope: Option<&str>, value: Credential) {
        self.layer.secrets.extend(value.spellings());
        let is_portable = self.author != Author::User;
        if let Some(choice) = self.choice(scope) {
            choice.credential = Some(Loose { value, is_portable });
        }
    }

    /// Sets the credential for everything under an address, whose scheme may be left out.
    pub(super) fn credential_at(&mut self, address: &str, value: Credential) {
        self.layer.secrets.extend(value.spellings());
        let Some(address) = self.value(address) else { return };
        let rest = address.split_once("//").map_or(address.as_str(), |(_, rest)| rest);
        if !rest.contains(|c: char| c.is_whitespace() || "=;#\"'${}".contains(c)) {
            self.layer.addressed.insert(format!("//{}/", rest.trim_end_matches('/')), value);
        }
    }

    /// Takes a setting about proxies or certificates, in any manager's spelling. Others are ignored.
    pub(super) fn network(&mut self, key: &str, text: &str) {
        let value = self.value(text).filter(|value| !matches!(value.as_str(), "false" | "null"));
        let Some(value) = value else { return };
        let network = &mut self.layer.network;
        match super::settings::normal(key).as_str() {
            "proxy" | "httpproxy" => {
                let proxy = Secret::new(value);
                network.https_proxy.get_or_insert_with(|| proxy.clone());
                network.http_proxy = Some(proxy);
            }
            "httpsproxy" => network.https_proxy = Some(Secret::new(value)),
            "noproxy" => network.no_proxy = Some(value),
            "ca" => network.authorities.push(Authority::Pem(value.replace("\\n", "\n"))),
            "cafile" | "cafilepath" | "httpscafilepath" | "nodeextracacerts" | "sslcertfile" => {
                let path = match value.strip_prefix("~/") {
                    Some(rest) => self.host.home.join(rest),
                    None => self.origin.with_file_name("").join(value),
                };
                let authority = path.is_file().then_some(Authority::File(path));
                network.authorities.retain(|known| Some(known) != authority.as_ref());
                network.authorities.extend(authority);
            }
            _ => {}
        }
    }

    pub(super) fn finish(mut self) -> Layer {
        // A file that names both a registry and a credential has said where the credential goes.
        if let Choice { url: Some(Ok(url)), credential } = &mut self.layer.default
            && let Some(loose) = credential.take()
        {
            self.layer.addressed.entry(address_key(url)).or_insert(loose.value);
        }
        self.layer
    }

    /// `None` for a scope that no package could have.
    fn choice(&mut self, scope: Option<&str>) -> Option<&mut Choice> {
        let Some(scope) = scope else { return Some(&mut self.layer.default) };
        let scope = format!("@{}", scope.trim_start_matches('@'));
        format!("{scope}/name").parse::<model::PackageName>().ok()?;
        Some(self.layer.scopes.entry(scope).or_default())
    }

    fn address(&mut self, text: &str) -> Address {
        let mut url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && !url.as_str().contains('$'))
            .ok_or_else(|| self.problem("a registry is not an http or https address"))?;
        if !url.username().is_empty() || url.password().is_some() {
            let decoded = |part| percent_decode_str(part).decode_utf8_lossy();
            let password = decoded(url.password().unwrap_or_default());
            self.credential_at(
                &address_key(&url),
                Credential::login(&decoded(url.username()), &password),
            );
            url.set_username("").and(url.set_password(None)).expect("an http address has a host");
        }
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        url.set_query(None);
        url.set_fragment(None);
        Ok(url)
    }
}
