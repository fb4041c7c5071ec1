//! YAML settings: Berry's `.yarnrc.yml` and variables, and `pnpm-workspace.yaml`.

use yaml_serde::{Mapping, Value};

use super::layer::{Draft, Layer};
use super::{Credential, Pairs};
use crate::BadConfig;

/// Parses a file of settings. The parser's own message could quote a token, so it is left out.
pub(super) fn parse(draft: &Draft<'_>, text: &str) -> Result<Mapping, BadConfig> {
    yaml_serde::from_str::<Option<Mapping>>(text).map(Option::unwrap_or_default).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        draft.problem(format!("line {line} is not valid YAML settings"))
    })
}

/// Berry's settings from its variables, such as `npm-auth-token` for `npmAuthToken`.
pub(super) fn from_pairs(pairs: Pairs) -> Mapping {
    let camel = |key: &str| {
        let mut words = key.split('-').filter(|word| !word.is_empty());
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |mut key, word| {
            let mut letters = word.chars();
            key.extend(letters.next().map(|letter| letter.to_ascii_uppercase()));
            key + letters.as_str()
        })
    };
    pairs.into_iter().map(|(key, value)| (camel(&key).into(), value.into())).collect()
}

pub(super) fn layer(mut draft: Draft<'_>, settings: &Mapping) -> Layer {
    let scopes = entries(settings.get("npmScopes"))
        .filter_map(|(scope, settings)| Some((Some(scope), settings.as_mapping()?)));
    for (scope, settings) in scopes.chain([(None, settings)]) {
        if let Some(url) = scalar(settings.get("npmRegistryServer")) {
            draft.registry(scope, &url);
        }
        if let Some(credential) = credential(&draft, settings) {
            draft.credential(scope, credential);
        }
    }
    for (address, settings) in entries(settings.get("npmRegistries")) {
        if let Some(credential) = settings.as_mapping().and_then(|it| credential(&draft, it)) {
            draft.credential_at(address, credential);
        }
    }
    network(draft, settings)
}

pub(super) fn pnpm_layer(mut draft: Draft<'_>, settings: &Mapping) -> Layer {
    let default = settings.get("registry").map(|url| ("default", url));
    for (scope, url) in default.into_iter().chain(entries(settings.get("registries"))) {
        if let Some(url) = url.as_str() {
            draft.registry(Some(scope).filter(|scope| *scope != "default"), url);
        }
    }
    network(draft, settings)
}

fn network(mut draft: Draft<'_>, settings: &Mapping) -> Layer {
    for (key, value) in settings {
        if let Some((key, value)) = key.as_str().zip(value.as_str()) {
            draft.network(key, value);
        }
    }
    draft.finish()
}

fn credential(draft: &Draft<'_>, settings: &Mapping) -> Option<Credential> {
    let field = |name| draft.secret(&scalar(settings.get(name))?);
    field("npmAuthToken").map(Credential::Token).or_else(|| {
        let login = field("npmAuthIdent")?;
        Some(match login.expose().split_once(':') {
            Some((user, password)) => Credential::login(user, password),
            None => Credential::Basic(login),
        })
    })
}

fn entries(value: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    let entries = value.and_then(Value::as_mapping).into_iter().flatten();
    entries.filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// Berry reads every scalar as text, also a token of digits alone.
fn scalar(value: Option<&Value>) -> Option<String> {
    match value? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
