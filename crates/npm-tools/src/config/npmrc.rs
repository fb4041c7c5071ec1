//! Flat settings: `.npmrc`, Yarn 1's `.yarnrc`, and environment variables.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Credential;
use super::builder::LayerBuilder;
use super::layer::Layer;

/// Keys and values, in the order in which they were written.
pub(crate) type Pairs = Vec<(String, String)>;

/// Reads npm's ini syntax. Like npm, it refuses nothing, and ignores all that is in a section.
pub(super) fn parse(text: &str) -> Pairs {
    (text.split(['\r', '\n']).map(str::trim))
        .take_while(|line| !(line.starts_with('[') && line.ends_with(']')))
        .filter(|line| !line.is_empty() && !line.starts_with([';', '#']))
        .map(|line| line.split_once('=').unwrap_or((line, "true")))
        .map(|(key, value)| (unquote(key), unquote(value)))
        .collect()
}

/// Reads Yarn 1's `key "value"` lines. Indented ones belong to a block, and are left out.
pub(super) fn parse_yarnrc(text: &str) -> Pairs {
    (text.lines())
        .filter(|line| !line.starts_with([' ', '\t', '#']))
        .filter_map(|line| line.trim().split_once([' ', '\t']))
        .map(|(key, value)| (unquote(key.trim_end_matches(':')), unquote(value)))
        .collect()
}

/// The variables that start with `prefix`, in any letter case, as the settings that they stand for.
pub(super) fn from_environment(variables: &BTreeMap<String, String>, prefix: &str) -> Pairs {
    let setting = |(name, value): (&String, &String)| {
        let (start, key) = name.split_at_checked(prefix.len())?;
        let key = if key.starts_with(['/', '@', '_']) {
            key.to_owned()
        } else {
            key.to_ascii_lowercase().replace('_', "-")
        };
        (start.eq_ignore_ascii_case(prefix) && !value.is_empty()).then(|| (key, value.clone()))
    };
    variables.iter().filter_map(setting).collect()
}

fn unquote(text: &str) -> String {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inner) = inside('"') {
        return serde_json::from_str(text).unwrap_or_else(|_| inner.to_owned());
    }
    let uncommented = || text.split([';', '#']).next().unwrap_or_default().trim_end();
    inside('\'').unwrap_or_else(uncommented).to_owned()
}

pub(super) fn layer(mut builder: LayerBuilder<'_>, pairs: &Pairs) -> Layer {
    let mut logins: BTreeMap<&str, BTreeMap<String, &str>> = BTreeMap::new();
    for (key, value) in pairs {
        let (owner, field) = key.rsplit_once(':').unwrap_or(("", key));
        match field.to_ascii_lowercase().as_str() {
            "registry" => builder.registry(Some(owner).filter(|scope| !scope.is_empty()), value),
            field @ ("_authtoken" | "_auth" | "username" | "_password") => {
                logins.entry(owner).or_default().insert(field.to_owned(), value);
            }
            _ => builder.network(field, value),
        }
    }
    for (owner, fields) in logins {
        let mut field = |name: &str| builder.secret(owner, fields.get(name)?);
        let found = if let Some(token) = field("_authtoken") {
            Some(("_authtoken", Credential::Token(token)))
        // A map is pnpm's `_auth`, whose tokens are each for one host.
        } else if let Some(login) = field("_auth").filter(|it| !it.expose().starts_with('{')) {
            Some(("_auth", Credential::Basic(login)))
        } else {
            field("username").zip(field("_password")).and_then(|(user, password)| {
                let password = STANDARD.decode(password.expose()).ok()?;
                let password = String::from_utf8_lossy(&password);
                Some(("_password", Credential::login(user.expose(), &password)))
            })
        };
        match found {
            Some((key, it)) if owner.is_empty() => builder.credential(None, key, it),
            Some((key, it)) if owner.starts_with('@') => builder.credential(Some(owner), key, it),
            Some((_, credential)) => builder.credential_at(owner, credential),
            None => {}
        }
    }
    builder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(pairs: &Pairs) -> Vec<String> {
        pairs.iter().map(|(key, value)| format!("{key}|{value}")).collect()
    }

    #[test]
    fn npmrc_as_people_write_it() {
        let text = "; note\r\n a = b ; why\r\n\"c\"=\"d;\\n\"\re='f#'\nflag\ng=x==\n[part]\nh=i";
        assert_eq!(shown(&parse(text)), ["a|b", "c|d;\n", "e|f#", "flag|true", "g|x=="]);
    }

    #[test]
    fn yarnrc_as_people_write_it() {
        let text = "# note\r\n\"@a:registry\" \"b\"\r\n--c.d true\nenv:\n  E f\ng: h";
        assert_eq!(shown(&parse_yarnrc(text)), ["@a:registry|b", "--c.d|true", "g|h"]);
    }
}
