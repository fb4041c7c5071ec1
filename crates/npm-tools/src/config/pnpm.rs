//! pnpm's own ways to name registries and credentials.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use model::{PackageName, Version};
use regex::Regex;
use url::Url;
use yaml_serde::{Mapping, Value};

use super::Credential;
use super::berry::{entries, network, scalars};
use super::builder::LayerBuilder;
use super::layer::Layer;
use crate::BadConfig;

/// Whether this pnpm keeps variables out of a project's registries, proxies and credentials.
pub(super) fn guards_variables(version: &Version) -> bool {
    let range = "^10.34.2 || >=11.5.3".parse::<model::Range>().expect("the range is a constant");
    range.admits(version)
}

/// `pnpm-workspace.yaml` or the user's `config.yaml`.
pub(super) fn layer(mut builder: LayerBuilder<'_>, settings: &Mapping) -> Layer {
    for url in scalars(settings.get("registry")) {
        builder.registry(None, &url);
    }
    for (prefix, url) in entries(settings.get("namedRegistries")) {
        scalars(Some(url)).for_each(|url| builder.named_registry(prefix, &url));
    }
    // An entry is `scope: URL`, or from 11.23 `URL: { scopes, prefix }`.
    for (key, entry) in entries(settings.get("registries")) {
        if let Some(url) = entry.as_str() {
            builder.registry(Some(key).filter(|scope| *scope != "default"), url);
        }
        for scope in scalars(entry.get("scopes")) {
            builder.registry(scope_of(&scope), key);
        }
        for prefix in scalars(entry.get("prefix")) {
            builder.named_registry(&prefix, key);
        }
    }
    network(builder, settings)
}

/// `_auth`, which is `URL: { scope: { authToken } }`. Each entry also routes its scope to its URL.
pub(super) fn add_auth(builder: &mut LayerBuilder<'_>, auth: Option<&Value>, is_fallback: bool) {
    for (url, scopes) in entries(auth) {
        for (scope, fields) in entries(Some(scopes)) {
            let scope = scope_of(scope);
            let owner = scope.map_or_else(|| url.to_owned(), |scope| format!("{url}:{scope}"));
            let token = scalars(fields.get("authToken")).next();
            if let Some(token) = token.and_then(|text| builder.secret(&owner, &text)) {
                builder.credential_at(&owner, Credential::Token(token));
            }
            builder.route(scope, url, is_fallback);
        }
    }
}

/// The `_auth` that the environment gives as JSON.
pub(super) fn auth_variable(builder: &LayerBuilder<'_>) -> Result<Option<Value>, BadConfig> {
    let names = ["pnpm_config__auth", "PNPM_CONFIG__AUTH"];
    let Some(json) = names.iter().find_map(|name| builder.host.variable(name)) else {
        return Ok(None);
    };
    // The parser's own message could quote a token.
    let auth = serde_json::from_str::<Mapping>(json).map(|auth| Some(auth.into()));
    auth.map_err(|_| builder.problem("`pnpm_config__auth` is not a JSON object"))
}

/// `@` alone stands for the default registry.
fn scope_of(key: &str) -> Option<&str> {
    Some(key).filter(|key| *key != "@")
}

/// The packages that come from a named registry although `lockfile` has them as plain releases,
/// each with that registry.
///
/// The others have keys such as `name@prefix:1.0.0` and no address, and nobody is asked about them.
pub(super) fn named_packages(
    lockfile: &str,
    named: &BTreeMap<String, Url>,
) -> BTreeMap<PackageName, Url> {
    static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let (name, prefix) = (r"(?<name>@?[^\s'@:]+)", r"(?<prefix>[A-Za-z][\w.-]*)");
        [
            format!(r"(?m)^  '?{name}@{prefix}:\d.*\n +resolution: .*tarball:"),
            format!(r"{name}'?:\r?\n +specifier: '?{prefix}:.*\n +version: \d"),
            format!(r"specifier: '?{prefix}:.*\n +version: '?{name}@\d"),
        ]
        .map(|source| Regex::new(&source).expect("the pattern is a constant"))
    });
    // pnpm knows this prefix by itself, and its tarballs show where it leads.
    const BUILT_IN: &str = "gh";
    if named.is_empty() && !lockfile.contains("gh:") {
        return BTreeMap::new();
    }
    let host_of = |name: &str| {
        let (before, _) = lockfile.split_once(&format!("/download/{name}/"))?;
        before.rsplit([' ', '\'']).next()?.parse().ok()
    };
    let found = FORMS.iter().flat_map(|form| form.captures_iter(lockfile));
    let packages = found.filter_map(|found| {
        let (name, prefix) = (&found["name"], &found["prefix"]);
        let url =
            named.get(prefix).cloned().or_else(|| host_of(name).filter(|_| prefix == BUILT_IN));
        Some((name.parse().ok()?, url?))
    });
    packages.collect()
}
