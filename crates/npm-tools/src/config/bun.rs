//! `bunfig.toml`.

use toml::{Table, Value};

use super::Credential;
use super::builder::LayerBuilder;
use super::layer::Layer;
use crate::BadConfig;

/// Parses the `[install]` table. The parser's own message could quote a token, so it is left out.
pub(super) fn parse(builder: &LayerBuilder<'_>, text: &str) -> Result<Table, BadConfig> {
    let mut file: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.get(..error.span().unwrap_or_default().start).unwrap_or_default();
        builder.problem(format!("line {} is not valid TOML", before.split('\n').count()))
    })?;
    match file.remove("install") {
        Some(Value::Table(install)) => Ok(install),
        _ => Ok(Table::new()),
    }
}

pub(super) fn layer(mut builder: LayerBuilder<'_>, install: &Table) -> Layer {
    let scopes = install.get("scopes").and_then(Value::as_table).into_iter().flatten();
    let scopes = scopes.map(|(scope, registry)| (Some(scope.as_str()), registry));
    for (scope, registry) in scopes.chain(install.get("registry").map(|registry| (None, registry)))
    {
        if let Some(url) = text(Some(registry)).or_else(|| text(registry.get("url"))) {
            builder.registry(scope, &url);
        }
        let owner = super::owner(scope);
        let mut field = |name| builder.secret(&owner, &text(registry.get(name))?);
        let credential = field("token").map(Credential::Token).or_else(|| {
            let (user, password) = field("username").zip(field("password"))?;
            Some(Credential::login(user.expose(), password.expose()))
        });
        if let Some(credential) = credential {
            builder.credential(scope, "token", credential);
        }
    }
    for key in ["ca", "cafile"] {
        let listed = install.get(key).and_then(Value::as_array).into_iter().flatten();
        for value in listed.chain(install.get(key)).filter_map(Value::as_str) {
            builder.network(key, value);
        }
    }
    builder.finish()
}

/// bun writes a variable as `$NAME`, which must be the whole value.
fn text(value: Option<&Value>) -> Option<String> {
    let text = value?.as_str()?;
    Some(match text.strip_prefix('$').filter(|name| !name.starts_with('{')) {
        Some(name) => format!("${{{name}}}"),
        None => text.to_owned(),
    })
}
