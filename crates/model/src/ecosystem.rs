//! A package ecosystem, as data.

use vocab::InvalidValue;

use crate::{PackageName, Version};

/// What advisories and reports need to know about a package ecosystem.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ecosystem {
    osv_name: &'static str,
    purl_type: &'static str,
    is_semver: bool,
}

impl Ecosystem {
    /// The npm registry's packages.
    pub const NPM: Self = Self::new("npm", "npm").with_semver();

    /// An ecosystem whose version order is not known, so an advisory's `ECOSYSTEM` range covers
    /// every version. Versions that an advisory lists one by one are matched as written.
    pub const fn new(osv_name: &'static str, purl_type: &'static str) -> Self {
        Self { osv_name, purl_type, is_semver: false }
    }

    /// Declares that all its versions are SemVer, and in SemVer's order.
    #[must_use]
    pub const fn with_semver(self) -> Self {
        Self { is_semver: true, ..self }
    }

    /// Its name in OSV records, such as `crates.io`.
    pub const fn osv_name(self) -> &'static str {
        self.osv_name
    }

    /// Its type in package URLs, such as `cargo`.
    pub const fn purl_type(self) -> &'static str {
        self.purl_type
    }

    /// Whether all its versions are SemVer.
    pub const fn is_semver(self) -> bool {
        self.is_semver
    }

    /// Reads the name of one of its packages.
    pub fn package_name(self, text: &str) -> Result<PackageName, InvalidValue> {
        if self == Self::NPM { text.parse() } else { PackageName::foreign(text) }
    }

    /// Reads one of its versions.
    pub fn version(self, text: &str) -> Result<Version, InvalidValue> {
        if self.is_semver { text.parse() } else { Version::as_written(text) }
    }
}
