//! The configuration files that lockmend writes for a manager.

use std::collections::BTreeMap;

use net::Authority;
use yaml_serde::{Mapping, Value};

use crate::config::{Credential, Pairs, Source, Sources, address_key, is_inert};
use crate::files::text_or_empty;
use crate::provision::Family;

/// Under this name Berry finds lockmend's file in the copy, and none of the project's.
pub(super) const BERRY_RC: &str = ".lockmend-yarnrc.yml";

pub(super) fn npmrc(pairs: &Pairs) -> String {
    let is_plain = |c: char| c.is_ascii_graphic() && !"\"';#\\".contains(c);
    let line = |(key, value): &(String, String)| {
        let value = if value.chars().all(is_plain) { value.clone() } else { quoted(value) };
        format!("{key}={value}\n")
    };
    pairs.iter().map(line).collect()
}

pub(super) fn yarnrc(pairs: &Pairs) -> String {
    let line = |(key, value): &(String, String)| {
        let is_bare = matches!(value.as_str(), "true" | "false") || value.parse::<u64>().is_ok();
        format!("{} {}\n", quoted(key), if is_bare { value.clone() } else { quoted(value) })
    };
    pairs.iter().map(line).collect()
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn yaml(settings: &Mapping) -> String {
    yaml_serde::to_string(settings).expect("settings that were parsed can be written")
}

/// `~/.npmrc`: the user's `settings`, every registry, and each credential under its address.
pub(super) fn user_npmrc(family: Family, sources: &Sources, settings: &Pairs) -> String {
    let mut pairs = settings.clone();
    // Yarn 1 has a default of its own, which is the host that its lockfiles then name.
    if sources.is_configured || family != Family::YarnClassic {
        pairs.push(("registry".to_owned(), sources.default.url.to_string()));
    }
    for (scope, source) in &sources.scopes {
        pairs.push((format!("{scope}:registry"), source.url.to_string()));
    }
    let mut credentials: BTreeMap<_, _> =
        sources.addressed.iter().map(|(address, it)| (address.clone(), it)).collect();
    let by_address = sources.scopes.iter().filter(|(scope, _)| !sources.has_own_token(scope));
    let by_address = by_address.map(|(_, source)| source);
    for Source { url, credential, .. } in [&sources.default].into_iter().chain(by_address) {
        credentials.extend(credential.as_ref().map(|credential| (address_key(url), credential)));
    }
    for (address, credential) in credentials {
        let (field, secret) = match credential {
            Credential::Token(token) => ("_authToken", token),
            Credential::Basic(login) => ("_auth", login),
        };
        pairs.push((format!("{address}:{field}"), secret.expose().to_owned()));
        if family == Family::YarnClassic {
            pairs.push((format!("{address}:always-auth"), "true".to_owned()));
        }
    }
    npmrc(&pairs)
}

/// `~/.yarnrc.yml`, to the same effect. Each scope also gets the settings `of_scopes`.
pub(super) fn user_berry(sources: &Sources, settings: &Mapping, of_scopes: &Mapping) -> String {
    let login = |source: &Source| {
        let field = match &source.credential {
            Some(Credential::Token(token)) => ("npmAuthToken", token.expose().into()),
            Some(Credential::Basic(login)) => ("npmAuthIdent", login.expose().into()),
            None => return Mapping::new(),
        };
        mapping([field, ("npmAlwaysAuth", true.into())])
    };
    let address = |source: &Source| source.url.as_str().trim_end_matches('/').to_owned();
    let scopes = sources.scopes.iter().map(|(scope, source)| {
        let mut settings = login(source);
        settings.insert("npmRegistryServer".into(), address(source).into());
        settings.extend(of_scopes.clone());
        (scope.trim_start_matches('@'), settings.into())
    });
    let unencrypted = sources.all().filter(|source| source.url.scheme() == "http");
    let unencrypted: Vec<_> = unencrypted.filter_map(|source| source.url.host_str()).collect();
    let default = address(&sources.default);

    let mut settings = settings.clone();
    settings.extend(mapping([
        ("npmRegistryServer", default.as_str().into()),
        ("npmRegistries", mapping([(default.as_str(), login(&sources.default).into())]).into()),
        ("npmScopes", mapping(scopes).into()),
        ("unsafeHttpWhitelist", unencrypted.into()),
    ]));
    settings.extend(berry_proxies(&sources.network));
    yaml(&settings)
}

fn berry_proxies(network: &net::Settings) -> Mapping {
    let proxies = [("httpProxy", &network.http_proxy), ("httpsProxy", &network.https_proxy)];
    let proxies = proxies.iter().filter_map(|(key, it)| Some((*key, it.as_ref()?.expose().into())));
    let mut settings = mapping(proxies);
    if let Some(hosts) = network.no_proxy.as_ref().filter(|_| !settings.is_empty()) {
        let direct = mapping([("httpProxy", "".into()), ("httpsProxy", "".into())]);
        let hosts = hosts.split(',').map(str::trim).filter(|host| !host.is_empty());
        let hosts = hosts.map(|host| format!("*{}", host.trim_start_matches('*')));
        let rules: Mapping = hosts.map(|glob| (glob.into(), direct.clone().into())).collect();
        settings.insert("networkSettings".into(), rules.into());
    }
    settings
}

fn mapping<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Mapping {
    entries.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// `pnpm-workspace.yaml` without the settings that lockmend decides.
pub(super) fn inert_workspace(text: &str) -> Option<String> {
    let before: Mapping = yaml_serde::from_str(text).ok()?;
    let mut settings = before.clone();
    settings.retain(|key, _| key.as_str().is_some_and(is_inert));
    // What an entry says of its server, such as how it lays out tarballs, shapes the lockfile.
    let entries = before.get("registries").and_then(Value::as_mapping).into_iter().flatten();
    let servers: Mapping = entries
        .filter(|(url, _)| url.as_str().is_some_and(|url| !url.contains('$')))
        .filter_map(|(url, entry)| {
            let mut entry = entry.as_mapping()?.clone();
            entry.remove("scopes");
            (!entry.is_empty()).then(|| (url.clone(), entry.into()))
        })
        .collect();
    if !servers.is_empty() {
        settings.insert("registries".into(), servers.into());
    }
    Some(if settings == before { text.to_owned() } else { yaml(&settings) })
}

/// pnpm's `config.yaml`, with the named registries as this `major` version reads them.
pub(super) fn user_pnpm(sources: &Sources, major: u64) -> String {
    let named = sources.named.iter().map(|(prefix, source)| (prefix.as_str(), source.url.as_str()));
    yaml(&if major < 13 {
        mapping([("namedRegistries", mapping(named.map(|(name, url)| (name, url.into()))).into())])
    } else {
        let mut prefixes = BTreeMap::<_, Vec<_>>::new();
        named.for_each(|(prefix, url)| prefixes.entry(url).or_default().push(prefix));
        let entry = |(url, names): (_, Vec<_>)| (url, mapping([("prefix", names.into())]).into());
        mapping([("registries", mapping(prefixes.into_iter().map(entry)).into())])
    })
}

/// Every trusted certificate, and nothing else that their files may hold.
pub(super) fn certificates(authorities: &[Authority]) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let texts = authorities.iter().map(|authority| match authority {
        Authority::File(path) => text_or_empty(path),
        Authority::Pem(text) => text.clone(),
    });
    let text = texts.collect::<String>();
    let bodies = text.split(BEGIN).skip(1).filter_map(|block| Some(block.split_once(END)?.0));
    let bodies: std::collections::BTreeSet<_> = bodies.collect();
    bodies.into_iter().flat_map(|body| [BEGIN, body, END, "\n"]).collect()
}
