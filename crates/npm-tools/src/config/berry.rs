//! YAML settings: Berry's `.yarnrc.yml` and variables, and what pnpm's files share with them.

use yaml_serde::{Mapping, Value};

use super::builder::LayerBuilder;
use super::layer::Layer;
use super::{Credential, Pairs};
use crate::BadConfig;

/// Parses a file of settings. The parser's own message could quote a token, so it is left out.
pub(super) fn parse(builder: &LayerBuilder<'_>, text: &str) -> Result<Mapping, BadConfig> {
    yaml_serde::from_str::<Option<Mapping>>(text).map(Option::unwrap_or_default).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        builder.problem(format!("line {line} is not valid YAML settings"))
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

pub(super) fn layer(mut builder: LayerBuilder<'_>, settings: &Mapping) -> Layer {
    let scopes = entries(settings.get("npmScopes"))
        .filter_map(|(scope, settings)| Some((Some(scope), settings.as_mapping()?)));
    for (scope, settings) in scopes.chain([(None, settings)]) {
        if let Some(url) = scalar(settings.get("npmRegistryServer")) {
            builder.registry(scope, &url);
        }
        if let Some((key, credential)) = credential(&mut builder, &super::owner(scope), settings) {
            builder.credential(scope, key, credential);
        }
    }
    for (address, settings) in entries(settings.get("npmRegistries")) {
        let found = settings.as_mapping().and_then(|it| credential(&mut builder, address, it));
        if let Some((_, credential)) = found {
            builder.credential_at(address, credential);
        }
    }
    network(builder, settings)
}

/// Adds the settings about proxies, certificates and patience.
pub(super) fn network(mut builder: LayerBuilder<'_>, settings: &Mapping) -> Layer {
    for (key, value) in settings.iter().filter_map(|(key, value)| Some((key.as_str()?, value))) {
        let key = if value.is_sequence() { format!("{key}[]") } else { key.to_owned() };
        for text in scalars(Some(value)) {
            builder.network(&key, &text);
        }
    }
    builder.finish()
}

/// The credential that `settings` give to `owner`, with its key.
fn credential(
    builder: &mut LayerBuilder<'_>,
    owner: &str,
    settings: &Mapping,
) -> Option<(&'static str, Credential)> {
    let mut field = |key| Some((key, builder.secret(owner, &scalar(settings.get(key))?)?));
    field("npmAuthToken").map(|(key, token)| (key, Credential::Token(token))).or_else(|| {
        let (key, login) = field("npmAuthIdent")?;
        Some(match login.expose().split_once(':') {
            Some((user, password)) => (key, Credential::login(user, password)),
            None => (key, Credential::Basic(login)),
        })
    })
}

/// The items of a list, or a lone value.
pub(super) fn scalars(value: Option<&Value>) -> impl Iterator<Item = String> {
    let items = value.and_then(Value::as_sequence).into_iter().flatten();
    items.chain(value).filter_map(|item| scalar(Some(item)))
}

pub(super) fn entries(value: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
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
