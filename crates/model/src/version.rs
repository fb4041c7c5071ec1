//! Versions, as npm understands them.

use std::fmt;
use std::str::FromStr;

use vocab::InvalidValue;

/// A SemVer version. It orders by plain SemVer precedence, prereleases included.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub(crate) nodejs_semver::Version);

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
