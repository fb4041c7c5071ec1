//! What a dependent asks for.

use std::fmt;

use model::{PackageName, Range, Version};
use serde::{Deserialize, Serialize};

/// The right-hand side of a dependency, in the forms that matter to a move.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spec {
    /// A range of the package that the dependency names.
    Range(Range),
    /// `npm:name@range`: a range of another package.
    Alias(PackageName, Range),
    /// A tag, a git or file address, a workspace or anything else that no move may change.
    Other(String),
}

impl Spec {
    /// Reads a spec as manifests and packuments write it.
    pub fn parse(text: &str) -> Self {
        let ranged = match text.strip_prefix("npm:") {
            Some(target) => match target.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
                Some((name, range)) => {
                    name.parse().ok().zip(range.parse().ok()).map(|(n, r)| Self::Alias(n, r))
                }
                None => target.parse().ok().map(Self::Range),
            },
            None if text.contains([':', '/']) => None,
            None => text.parse().ok().map(Self::Range),
        };
        ranged.unwrap_or_else(|| Self::Other(text.to_owned()))
    }

    /// The versions asked for, if the registry serves this spec.
    pub fn range(&self) -> Option<&Range> {
        match self {
            Self::Range(range) | Self::Alias(_, range) => Some(range),
            Self::Other(_) => None,
        }
    }

    /// Whether the spec is a range that `version` is in.
    pub fn admits(&self, version: &Version) -> bool {
        self.range().is_some_and(|range| range.admits(version))
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range(range) => range.fmt(f),
            Self::Alias(name, range) => write!(f, "npm:{name}@{range}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

/// Splits `name@rest` at the `@` that ends the name, which may have a scope.
pub(crate) fn split_descriptor(text: &str) -> Option<(&str, &str)> {
    let (at, _) = text.match_indices('@').find(|(at, _)| *at > 0)?;
    Some((&text[..at], &text[at + 1..]))
}
