//! Versions: SemVer as npm understands it, and other ecosystems' as text.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use vocab::InvalidValue;

/// A version. SemVer ones order by plain SemVer precedence, prereleases included. Any other sorts
/// by its leading numbers and then as text, which suits a list but does not say which is newer.
///
/// `FromStr` reads npm's versions alone. `Deserialize` is for stored runs and takes any
/// ecosystem's, so parse a project's or a registry's text instead.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Version(Form);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Form {
    SemVer(nodejs_semver::Version),
    Text(Arc<str>),
}

impl Version {
    /// The text alone decides the form, so a stored version reads back equal.
    pub(crate) fn as_written(text: &str) -> Result<Self, InvalidValue> {
        if let Some(semver) = text.parse::<Self>().ok().filter(|it| it.to_string() == text) {
            return Ok(semver);
        }
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~+:!".contains(&byte);
        let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
        if starts_well && text.len() <= 256 && text.bytes().all(is_allowed) {
            return Ok(Self(Form::Text(text.into())));
        }
        Err(InvalidValue::new("Version", text, "expected a version such as 1.2.3 or 20-alpine"))
    }

    pub(crate) fn stored(text: &str) -> Result<Self, InvalidValue> {
        Self::as_written(text).or_else(|_| text.parse())
    }

    pub(crate) fn semver(&self) -> Option<&nodejs_semver::Version> {
        if let Form::SemVer(semver) = &self.0 { Some(semver) } else { None }
    }

    /// The first three numbers, with 0 for each that is missing.
    fn numbers(&self) -> [u64; 3] {
        match &self.0 {
            Form::SemVer(it) => [it.major(), it.minor(), it.patch()],
            Form::Text(text) => {
                let mut runs =
                    text.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty());
                [(); 3].map(|()| runs.next().map_or(0, |run| run.parse().unwrap_or(u64::MAX)))
            }
        }
    }

    /// The first number.
    pub fn major(&self) -> u64 {
        self.numbers()[0]
    }

    /// The second number.
    pub fn minor(&self) -> u64 {
        self.numbers()[1]
    }

    /// The third number.
    pub fn patch(&self) -> u64 {
        self.numbers()[2]
    }

    /// Whether it is SemVer with a prerelease tag.
    pub fn is_prerelease(&self) -> bool {
        self.semver().is_some_and(nodejs_semver::Version::is_prerelease)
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

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.numbers().cmp(&other.numbers()).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Version {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        nodejs_semver::Version::parse(text)
            .map(|semver| Self(Form::SemVer(semver)))
            .map_err(|_| InvalidValue::new("Version", text, "expected a version such as 1.2.3"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::SemVer(semver) => semver.fmt(f),
            Form::Text(text) => f.write_str(text),
        }
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

vocab::serde_as_text!(Version, { "type": "string" }, Version::stored);
