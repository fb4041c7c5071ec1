//! Turns one file's settings into a layer, with the variables that its author may read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use net::Authority;
use percent_encoding::percent_decode_str;
use url::Url;
use vocab::Secret;

use super::expand::{expand, variables_in};
use super::layer::{Address, Author, Choice, Follows, Layer, Loose};
use super::settings::normal;
use super::{Credential, address_key};
use crate::{BadConfig, Host};

/// Which of the user's variables a project's files may read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    All,
    /// Those that the user names.
    Named,
}

/// Collects a [`Layer`] from one file's settings, whatever that file's syntax.
pub(super) struct LayerBuilder<'a> {
    pub(super) host: &'a Host,
    /// The file, or a stand-in for the environment. Relative paths start beside it.
    origin: &'a Path,
    author: Author,
    access: Access,
    /// For the environment, what the names of its settings start with.
    pub(super) prefix: &'a str,
    pub(super) variables: Cow<'a, BTreeMap<String, String>>,
    layer: Layer,
}

impl<'a> LayerBuilder<'a> {
    pub(super) fn new(host: &'a Host, origin: &'a Path, author: Author, access: Access) -> Self {
        let mut variables = Cow::Borrowed(&host.environment);
        if (author, access) == (Author::Project, Access::Named) {
            variables.to_mut().retain(|name, _| host.grants.env.contains(name));
        }
        Self { host, origin, author, access, prefix: "", variables, layer: Layer::default() }
    }

    /// `text` with its variables filled in, or `None` if one is unset or nothing is left.
    fn value(&mut self, text: &str) -> Option<String> {
        self.layer.is_curbed |= self.withheld_in(text).is_some();
        expand(text, &self.variables).ok().filter(|value| !value.is_empty())
    }

    /// The text of a credential for `owner`, which is an address, a scope or `""`.
    ///
    /// One with a line break in it could add settings to a file.
    pub(super) fn secret(&mut self, owner: &str, text: &str) -> Option<Secret> {
        if let Some(name) = self.withheld_in(text) {
            let is_address = !owner.is_empty() && !owner.starts_with('@');
            let key = if is_address { self.key_of(owner) } else { Some(owner.to_owned()) };
            self.layer.withheld.extend(key.map(|key| (key, name.to_owned())));
        }
        let value = self.value(text)?;
        let value = value.trim();
        (!value.is_empty() && !value.contains(char::is_control)).then(|| Secret::new(value))
    }

    pub(super) fn problem(&self, problem: impl Into<String>) -> BadConfig {
        BadConfig::new(&self.origin.to_string_lossy(), problem)
    }

    /// Sets the registry of a scope, or the default one.
    pub(super) fn registry(&mut self, scope: Option<&str>, text: &str) {
        // pnpm passes over a setting that it will not expand. For a clone that could send private
        // names to another registry.
        let is_fallback = self.withheld_in(text).is_some() && !self.host.is_clone;
        self.route(scope, text, is_fallback);
    }

    /// The same, but if it `is_fallback`, any other file that names one wins.
    pub(super) fn route(&mut self, scope: Option<&str>, text: &str, is_fallback: bool) {
        let Some(address) = self.address(text) else { return };
        if let Some(choice) = self.choice(scope) {
            (choice.url, choice.is_fallback) = (Some(address), is_fallback);
        }
    }

    /// Sets the registry of the dependencies that are written `prefix:range`.
    pub(super) fn named_registry(&mut self, prefix: &str, text: &str) {
        if let Some(Ok(url)) = self.address(text) {
            self.layer.named.insert(prefix.to_owned(), url);
        }
    }

    /// Sets the credential of a scope, or of the default registry, wherever that turns out to be.
    /// `key` is its setting's.
    pub(super) fn credential(&mut self, scope: Option<&str>, key: &str, value: Credential) {
        self.layer.secrets.extend(value.spellings());
        let follows = match (self.author, self.access) {
            (Author::User, _) => Follows::Never,
            (Author::Project, _) | (Author::Environment, Access::All) => Follows::Always,
            (Author::Environment, Access::Named) => {
                let setting = normal(&[self.prefix, scope.unwrap_or_default(), key].concat());
                match self.host.environment.keys().rfind(|name| normal(name) == setting) {
                    Some(name) if self.host.grants.env.contains(name) => Follows::Always,
                    name => name.cloned().map_or(Follows::Never, Follows::IfNamed),
                }
            }
        };
        self.layer.is_curbed |= matches!(follows, Follows::IfNamed(_));
        if let Some(choice) = self.choice(scope) {
            choice.credential = Some(Loose { value, follows });
        }
    }

    /// Sets the credential for everything under an address, whose scheme may be left out. With
    /// `:@scope` after the address, it is for that scope's packages alone.
    pub(super) fn credential_at(&mut self, address: &str, value: Credential) {
        self.layer.secrets.extend(value.spellings());
        if let Some(key) = self.key_of(address) {
            self.layer.addressed.insert(key, value);
        }
    }

    /// Takes a setting about proxies, certificates or patience, in any manager's spelling. Others
    /// are ignored. A key that ends in `[]` adds to a list.
    pub(super) fn network(&mut self, key: &str, text: &str) {
        let value = |builder: &mut Self| {
            builder.value(text).filter(|value| !matches!(value.as_str(), "false" | "null"))
        };
        match normal(key).as_str() {
            name @ ("proxy" | "httpproxy" | "httpsproxy") => {
                let Some(proxy) = value(self).map(Secret::new) else { return };
                let net::Settings { http_proxy, https_proxy, .. } = &mut self.layer.network;
                if name == "proxy" {
                    https_proxy.get_or_insert_with(|| proxy.clone());
                }
                *(if name == "httpsproxy" { https_proxy } else { http_proxy }) = Some(proxy);
            }
            "noproxy" => {
                let Some(hosts) = value(self) else { return };
                let earlier = self.layer.network.no_proxy.take().filter(|_| key.ends_with("[]"));
                // In a variable, npm separates the items of a list with blank lines.
                let hosts = earlier.as_deref().into_iter().chain(hosts.split_whitespace());
                let hosts: Vec<_> = hosts.map(|host| host.trim_matches(',')).collect();
                self.layer.network.no_proxy = Some(hosts.join(","));
            }
            "fetchtimeout" | "networktimeout" | "httptimeout" => {
                self.layer.timeout = match value(self).and_then(|text| text.parse().ok()) {
                    Some(0) => Some(Duration::MAX),
                    Some(millis) => Some(Duration::from_millis(millis)),
                    None => return,
                };
            }
            "ca" => {
                let pem = value(self).map(|text| Authority::Pem(text.replace("\\n", "\n")));
                self.layer.network.authorities.extend(pem);
            }
            "cafile" | "cafilepath" | "httpscafilepath" | "nodeextracacerts" | "sslcertfile" => {
                let Some(value) = value(self) else { return };
                let path = match value.strip_prefix("~/") {
                    Some(rest) => self.host.home.join(rest),
                    None => self.origin.with_file_name("").join(value),
                };
                let authority = path.is_file().then_some(Authority::File(path));
                let authorities = &mut self.layer.network.authorities;
                authorities.retain(|known| Some(known) != authority.as_ref());
                authorities.extend(authority);
            }
            _ => {}
        }
    }

    pub(super) fn finish(mut self) -> Layer {
        // A file that names both a registry and a credential has said where the credential goes.
        if let Choice { url: Some(Ok(url)), credential, .. } = &mut self.layer.default
            && let Some(loose) = credential.take()
        {
            self.layer.addressed.entry(address_key(url)).or_insert(loose.value);
        }
        self.layer
    }

    /// A variable in `text` that this author may not read, whether or not it is set.
    fn withheld_in<'t>(&self, text: &'t str) -> Option<&'t str> {
        let is_curbed = (self.author, self.access) == (Author::Project, Access::Named);
        variables_in(text).find(|name| is_curbed && !self.is_named(name))
    }

    fn is_named(&self, variable: &str) -> bool {
        self.host.grants.env.iter().any(|name| name == variable)
    }

    /// `None` for a scope that no package could have.
    fn choice(&mut self, scope: Option<&str>) -> Option<&mut Choice> {
        let Some(scope) = scope else { return Some(&mut self.layer.default) };
        let scope = format!("@{}", scope.trim_start_matches('@'));
        format!("{scope}/name").parse::<model::PackageName>().ok()?;
        Some(self.layer.scopes.entry(scope).or_default())
    }

    /// The key of an address in [`Layer::addressed`].
    fn key_of(&mut self, address: &str) -> Option<String> {
        let address = self.value(address)?;
        let rest = address.split_once("//").map_or(address.as_str(), |(_, rest)| rest);
        if rest.contains(|c: char| c.is_whitespace() || "=;#\"'${}".contains(c)) {
            return None;
        }
        let Some((rest, scope)) = rest.rsplit_once(":@") else {
            return Some(format!("//{}/", rest.trim_end_matches('/')));
        };
        self.choice(Some(scope))?;
        Some(format!("//{}/:@{scope}", rest.trim_end_matches('/')))
    }

    /// `None` if `text` comes to nothing.
    fn address(&mut self, text: &str) -> Option<Address> {
        let withheld = self.withheld_in(text);
        self.layer.is_curbed |= withheld.is_some();
        Some(match expand(text, &self.variables) {
            Ok(filled) if filled.is_empty() => return None,
            Ok(filled) => self.parse(&filled).inspect(|url| self.hide_path(text, url)),
            Err(name) if withheld.is_some() && !self.is_named(&name) => Err(self.problem(format!(
                "a registry needs `{name}`, which this project may read only with `--env {name}`"
            ))),
            Err(name) => Err(self.problem(format!("a registry needs `{name}`, which is not set"))),
        })
    }

    fn parse(&mut self, text: &str) -> Address {
        let mut url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && !url.as_str().contains('$'))
            .ok_or_else(|| self.problem("a registry is not an http or https address"))?;
        if !url.username().is_empty() || url.password().is_some() {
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

    /// Some registries take their token as a part of the path, which `text` fills in from a
    /// variable, or which the user's own file spells out.
    fn hide_path(&mut self, text: &str, url: &Url) {
        /// A variable that holds a whole address also holds words such as `repository`.
        const SHORTEST_IN_AN_ADDRESS: usize = 16;
        /// A shorter one is masked only between slashes, since it may be a common word.
        const SHORTEST_ALONE: usize = 8;

        let values = variables_in(text).filter_map(|name| self.variables.get(name));
        let (addresses, parts): (Vec<_>, Vec<_>) = values.partition(|value| value.contains("://"));
        let is_address = self.author == Author::Environment || !addresses.is_empty();
        let parts: Vec<_> = parts.iter().flat_map(|value| value.split('/')).collect();
        let is_visible = text.contains("${") && variables_in(text).all(|it| self.is_named(it));
        for segment in url.path().split('/') {
            let plain = decoded(segment);
            let held = parts.iter().filter(|part| !part.is_empty() && plain.contains(**part));
            let held: Vec<_> = held.copied().collect();
            // In a file, only a digit tells a token from a repository's name.
            let is_users =
                self.author == Author::User && segment.contains(|it: char| it.is_ascii_digit());
            let is_token = (is_address || is_users) && segment.len() >= SHORTEST_IN_AN_ADDRESS;
            if held.is_empty() && !is_token {
                continue;
            }
            let alone = held.into_iter().chain([segment]).filter(|it| it.len() >= SHORTEST_ALONE);
            self.layer.secrets.extend(alone.map(Secret::new));
            let short = (segment.len() < SHORTEST_ALONE).then(|| format!("/{segment}/"));
            self.layer.secrets.extend(short.map(Secret::new));
            self.layer.path_secrets.extend((!is_visible).then(|| Secret::new(segment)));
        }
    }
}

fn decoded(part: &str) -> Cow<'_, str> {
    percent_decode_str(part).decode_utf8_lossy()
}
