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
    let assigned = r#"(?<setting>(?i-u:_authToken|_auth|_password|npmAuthToken|npmAuthIdent)["']?[ \t]*[=:][ \t]*["']?|(?i-u:authorization)["']?:[ \t]*["']?(?i-u:bearer|basic|token) )[^ \t\r\n"'\\]+"#;
    let in_url = r#"(?<scheme>https?://)[^/ \t\r\n@"'\\]+(?<at>@)"#;
    Regex::new(&format!("{assigned}|{in_url}|{SHAPES}")).expect("the patterns are constants")
});

/// Masks everything in `text` that looks like a credential.
pub fn redact(text: &str) -> Cow<'_, str> {
    CREDENTIAL.replace_all(text, format!("${{setting}}${{scheme}}{MASK}${{at}}"))
}
