//! Takes credentials out of configuration files, so that a snapshot holds none.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::files;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

/// A line of an `.npmrc` or `.yarnrc` that holds a credential, even as a comment.
static FLAT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?i)^[\s;#"']*(?:\S*:)?(?:_authToken|_auth|_password|key)["']?(?:\s*=|:?\s)"#)
});
static YAML_KEY: LazyLock<Regex> = LazyLock::new(|| pattern("npmAuth(?:Token|Ident)"));
static TOML_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:token|password)\b"));
/// `user:password@` in an address.
static LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(https?://)[^/\s"']*@"#));
/// A value that only names a variable.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\$\w+|\$\{\w+(?::?-)?\})?$"));

/// The bytes of the file at `path` without its credentials.
///
/// They are borrowed unless the file is a manager's configuration and holds a credential.
pub fn scrub<'a>(path: &str, bytes: &'a [u8]) -> Cow<'a, [u8]> {
    let without_secrets: fn(&str) -> String = match path.rsplit('/').next() {
        Some(".npmrc" | ".yarnrc") => |text| without_lines(text, |line| FLAT.is_match(line)),
        Some(".yarnrc.yml") => yaml,
        Some("bunfig.toml" | ".bunfig.toml") => toml,
        Some("pnpm-workspace.yaml") => str::to_owned,
        _ => return Cow::Borrowed(bytes),
    };
    let text = files::text(bytes);
    let scrubbed = without_secrets(&LOGIN.replace_all(&text, "$1"));
    if scrubbed == text { Cow::Borrowed(bytes) } else { Cow::Owned(scrubbed.into_bytes()) }
}

fn without_lines(text: &str, is_secret: impl Fn(&str) -> bool) -> String {
    static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\r\n]*\r?\n?"));
    LINE.find_iter(text).map(|line| line.as_str()).filter(|line| !is_secret(line)).collect()
}

fn without_comments_on(text: &str, key: &Regex) -> String {
    without_lines(text, |line| line.trim_start().starts_with('#') && key.is_match(line))
}

fn yaml(text: &str) -> String {
    use yaml_serde::Value;

    fn blank(value: &mut Value) {
        for (key, value) in value.as_mapping_mut().into_iter().flatten() {
            let is_variable = value.as_str().is_some_and(|text| VARIABLE.is_match(text));
            if key.as_str().is_some_and(|key| YAML_KEY.is_match(key)) && !is_variable {
                *value = "".into();
            }
            blank(value);
        }
    }

    let Ok(before) = yaml_serde::from_str::<Value>(text) else {
        return without_lines(text, |line| YAML_KEY.is_match(line));
    };
    let mut after = before.clone();
    blank(&mut after);
    if after == before {
        return without_comments_on(text, &YAML_KEY);
    }
    yaml_serde::to_string(&after).unwrap_or_default()
}

fn toml(text: &str) -> String {
    use toml::{Table, Value};

    fn drop_secrets(table: &mut Table) {
        table.retain(|key, value| match value {
            Value::Table(inner) => {
                drop_secrets(inner);
                true
            }
            Value::String(text) => !matches!(key, "token" | "password") || VARIABLE.is_match(text),
            _ => true,
        });
    }

    let Ok(before) = text.parse::<Table>() else {
        return without_lines(text, |line| TOML_KEY.is_match(line));
    };
    let mut after = before.clone();
    if let Some(Value::Table(install)) = after.get_mut("install") {
        drop_secrets(install);
    }
    if after == before { without_comments_on(text, &TOML_KEY) } else { after.to_string() }
}
