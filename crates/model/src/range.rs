//! Version ranges, as npm understands them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use vocab::InvalidValue;

use crate::Version;

const MOST_BYTES: usize = 4096;

/// No version is below this one.
const LOWEST: &str = "0.0.0-0";

/// An npm version range, which keeps the spelling that its author chose.
#[derive(Clone)]
pub struct Range {
    text: Arc<str>,
    parsed: Arc<nodejs_semver::Range>,
}

impl Range {
    /// Whether npm would accept `version` for this range.
    pub fn admits(&self, version: &Version) -> bool {
        version.semver().is_some_and(|version| self.parsed.satisfies(version))
    }

    /// Whether some version is in both ranges.
    pub fn intersects(&self, other: &Self) -> bool {
        // The parser spells an empty range as "below the lowest version", and two of those overlap.
        let all = nodejs_semver::Range::parse(format!(">={LOWEST}"));
        let shared = self.parsed.intersect(&other.parsed);
        shared.is_some_and(|shared| all.is_ok_and(|all| shared.allows_any(&all)))
    }

    /// The range as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for Range {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        plain_comparators(text)
            .and_then(|plain| nodejs_semver::Range::parse(plain).ok())
            .map(|parsed| Self { text: text.into(), parsed: Arc::new(parsed) })
            .ok_or_else(|| InvalidValue::new("Range", text, "expected a range such as ^1.2.3"))
    }
}

/// `text` in the forms that the parser reads as npm does, or `None` if it is not a range.
///
/// Left alone, the parser skips words that do not belong, misreads an operator on a bare wildcard,
/// and refuses a hyphen range that is empty.
fn plain_comparators(text: &str) -> Option<String> {
    if text.len() > MOST_BYTES {
        return None;
    }
    let mut plain = String::with_capacity(text.len());
    for alternative in text.split("||") {
        if !plain.is_empty() {
            plain.push_str(" ||");
        }
        match alternative.split_whitespace().collect::<Vec<_>>()[..] {
            [] => push_comparator(&mut plain, "", "*")?,
            [from, "-", to] => {
                push_comparator(&mut plain, ">=", from)?;
                push_comparator(&mut plain, "<=", to)?;
            }
            ref words => {
                let mut words = words.iter();
                while let Some(word) = words.next() {
                    let version = word.trim_start_matches(['<', '>', '=', '~', '^']);
                    let operator = &word[..word.len() - version.len()];
                    let version = if version.is_empty() { words.next()? } else { version };
                    push_comparator(&mut plain, operator, version)?;
                }
            }
        }
    }
    Some(plain)
}

fn push_comparator(plain: &mut String, operator: &str, version: &str) -> Option<()> {
    let bare = Some(version.trim_start_matches(['v', '='])).filter(|it| is_partial_version(it))?;
    if !plain.is_empty() {
        plain.push(' ');
    }
    plain.extend(match (operator, bare.starts_with(['x', 'X', '*'])) {
        ("<" | ">", true) => ["<", LOWEST],
        (_, true) => ["", "*"],
        (_, false) => [operator, version],
    });
    Some(())
}

/// Whether `text` is like `1`, `1.x` or `1.2.3-beta+build`.
fn is_partial_version(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_wildcard = |part: &str| matches!(part, "x" | "X" | "*");
    let is_label = |label: &str| {
        label.split('.').all(|part| {
            !part.is_empty()
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        })
    };
    let (text, build) = text.split_once('+').unwrap_or((text, "0"));
    let mut parts = text.splitn(3, '.');
    is_label(build)
        && parts.by_ref().take(2).all(|part| is_number(part) || is_wildcard(part))
        && parts.next().is_none_or(|patch| match patch.strip_prefix(['x', 'X', '*']) {
            Some(rest) => rest.is_empty() || is_label(rest),
            None => patch.starts_with(|c: char| c.is_ascii_digit()) && is_label(patch),
        })
}

impl PartialEq for Range {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Range {}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

vocab::serde_as_text!(Range);
