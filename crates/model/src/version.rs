//! Versions and ranges, as npm understands them.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use vocab::InvalidValue;

/// A SemVer version. It orders by plain SemVer precedence, prereleases included.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(nodejs_semver::Version);

impl Version {
    /// The first number.
    pub fn major(&self) -> u64 {
        self.0.major()
    }

    /// The second number.
    pub fn minor(&self) -> u64 {
        self.0.minor()
    }

    /// The third number.
    pub fn patch(&self) -> u64 {
        self.0.patch()
    }

    /// Whether it has a prerelease tag.
    pub fn is_prerelease(&self) -> bool {
        self.0.is_prerelease()
    }

    /// Whether both are in one semver-compatible line: they share their first non-zero number.
    pub fn is_compatible_with(&self, other: &Self) -> bool {
        self.line() == other.line()
    }

    fn line(&self) -> [u64; 3] {
        match (self.major(), self.minor()) {
            (0, 0) => [0, 0, self.patch()],
            (0, minor) => [0, minor, 0],
            (major, _) => [major, 0, 0],
        }
    }
}

impl FromStr for Version {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        nodejs_semver::Version::parse(text)
            .map(Self)
            .map_err(|_| InvalidValue::new("Version", text, "expected a version such as 1.2.3"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

vocab::serde_as_text!(Version);

/// An npm version range, which keeps the spelling that its author chose.
#[derive(Clone)]
pub struct Range {
    text: Arc<str>,
    parsed: Arc<nodejs_semver::Range>,
}

impl Range {
    /// Whether npm would accept `version` for this range.
    pub fn admits(&self, version: &Version) -> bool {
        self.parsed.satisfies(&version.0)
    }

    /// Whether some version is in both ranges.
    pub fn intersects(&self, other: &Self) -> bool {
        self.parsed.allows_any(&other.parsed)
    }

    /// The range as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for Range {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let source = if text.trim().is_empty() { "*" } else { text };
        (is_range(source).then(|| nodejs_semver::Range::parse(source).ok()).flatten())
            .map(|parsed| Self { text: text.into(), parsed: Arc::new(parsed) })
            .ok_or_else(|| InvalidValue::new("Range", text, "expected a range such as ^1.2.3"))
    }
}

/// Whether every word of `text` belongs in a range. The parser skips the words that do not.
fn is_range(text: &str) -> bool {
    const MAX_BYTES: usize = 4096;
    let is_comparator = |words: &[&str], at: usize| {
        let is_last = at + 1 == words.len();
        match words[at].trim_start_matches(['<', '>', '=', '~', '^']) {
            "" => !is_last,
            "-" => words == [words[0], "-", words[words.len() - 1]],
            version => is_partial_version(version.trim_start_matches(['v', '='])),
        }
    };
    text.len() <= MAX_BYTES
        && text.split("||").all(|alternative| {
            let words: Vec<_> = alternative.split_whitespace().collect();
            (0..words.len()).all(|at| is_comparator(&words, at))
        })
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
