//! References to a run's files, which may leave the machine and so hold no path of it and no secret.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::secret::{holds_credential, mask_named_secret, names_secret};
use crate::{InvalidValue, plain_line};

const MAX_CHARS: usize = 1024;

/// A root, a home folder or a drive, wherever a path could start.
const ABSOLUTE: &str = r#"(^|[\s=:,;"'`(<\[{|])(~[A-Za-z0-9_]*)?[/\\]|(^|[^A-Za-z0-9])[A-Za-z]:"#;

/// A file in the run folder. It holds no absolute path, `..`, control character or credential, and
/// none of the words KEY, TOKEN, SECRET, PASSWORD, PAT, JWT and CRED standing alone.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub struct EvidenceRef {
    #[serde(rename = "ref", deserialize_with = "checked_path")]
    #[schemars(length(min = 1, max = MAX_CHARS), extend("not" = { "anyOf": [
        { "pattern": ABSOLUTE },
        { "pattern": r"\.\." },
        { "pattern": r"[\u0000-\u001f\u007f-\u009f]" },
    ] }))]
    path: String,
}

impl EvidenceRef {
    /// The path, relative to the run folder.
    pub fn as_str(&self) -> &str {
        &self.path
    }
}

impl FromStr for EvidenceRef {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        match broken_rule(text) {
            None => Ok(Self { path: text.to_owned() }),
            Some(rule) => Err(InvalidValue::new("EvidenceRef", &mask_named_secret(text), rule)),
        }
    }
}

impl fmt::Display for EvidenceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.path)
    }
}

fn broken_rule(path: &str) -> Option<&'static str> {
    static IS_ABSOLUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(ABSOLUTE).expect("the pattern is a constant"));

    if path.trim().is_empty() || path.chars().count() > MAX_CHARS {
        Some("expected a file name of 1 to 1024 characters")
    } else if plain_line(path) != path {
        Some("it holds a control character")
    } else if holds_credential(path) {
        Some("it holds a value shaped like a credential")
    } else if names_secret(path) {
        Some("it holds a word that names a secret")
    } else if IS_ABSOLUTE.is_match(path) {
        Some("it holds an absolute path")
    } else if path.contains("..") {
        Some("it holds `..`")
    } else {
        None
    }
}

fn checked_path<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let checked: EvidenceRef =
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)?;
    Ok(checked.path)
}
