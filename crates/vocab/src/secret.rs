//! The one set of secret patterns, and a string that never prints itself.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "[redacted]";

/// A credential. It has no `Display` and no serde form, so it cannot reach a log or a row by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Wraps a credential.
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// The credential itself, for the one place that must send it.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Masks this credential wherever it stands in `text`, whatever its shape.
    pub fn mask_in(&self, text: &str) -> String {
        if self.0.is_empty() { text.to_owned() } else { text.replace(&self.0, MASK) }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// Values that are credentials by their shape alone: JWT, AWS, GitHub, npm and model API keys.
const SHAPES: &str = r"eyJ[A-Za-z0-9_-]{5,}\.[A-Za-z0-9_-]{5,}\.[A-Za-z0-9_-]*|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{22,}|npm_[A-Za-z0-9]{30,}|sk-(?:ant|proj)-[A-Za-z0-9_-]{20,}";

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    // A quote may be escaped, as it is inside a JSON string.
    let quote = r#"(?:\\?["'])?"#;
    let key = "(?i-u:_authToken|_auth|_password|npmAuthToken|npmAuthIdent)";
    let header = format!(r"(?i-u:authorization){quote}:[ \t]*{quote}(?i-u:bearer|basic|token) ");
    // A quote that punctuation follows closes a string, and opens no value.
    let value = r#"[^ \t\r\n"'\\,:\]}][^ \t\r\n"'\\]*"#;
    let assigned = format!(r"(?<setting>{key}{quote}[ \t]*[=:][ \t]*{quote}|{header}){value}");
    let in_url = r#"(?<scheme>(?i-u:https?|postgres(?:ql)?)://)[^/ \t\r\n"'\\]+(?<at>@)"#;
    Regex::new(&format!("{assigned}|{in_url}|{SHAPES}")).expect("the patterns are constants")
});

/// Masks everything in `text` that looks like a credential.
pub fn redact(text: &str) -> Cow<'_, str> {
    CREDENTIAL.replace_all(text, format!("${{setting}}${{scheme}}{MASK}${{at}}"))
}

/// Whether `text` holds anything that [`redact`] masks.
pub(crate) fn holds_credential(text: &str) -> bool {
    CREDENTIAL.is_match(text)
}

/// A word that announces a secret, standing alone. An underscore separates words.
static SECRET_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?:^|[^A-Za-z0-9])(?<word>(?i-u:key|token|secret|password|pat|jwt|cred))(?:$|[^A-Za-z0-9])")
        .expect("the pattern is a constant")
});

/// Whether `text` holds a word such as the `TOKEN` of `GITHUB_TOKEN=x`.
pub(crate) fn names_secret(text: &str) -> bool {
    SECRET_WORD.is_match(text)
}

/// Masks credentials, and the value that follows a word such as `TOKEN`, whatever its shape.
pub(crate) fn mask_named_secret(text: &str) -> String {
    let text = redact(text);
    let value_start = SECRET_WORD.captures(&text).and_then(|found| {
        let word_end = found.name("word")?.end();
        let is_separator = |c: char| matches!(c, '=' | ':') || c.is_ascii_whitespace();
        Some(word_end + text[word_end..].find(is_separator)? + 1)
    });
    match value_start {
        Some(start) => format!("{}{MASK}", &text[..start]),
        None => text.into_owned(),
    }
}
