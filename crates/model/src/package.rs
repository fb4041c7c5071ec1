//! Package names, and one release of a package.

use std::fmt;
use std::str::FromStr;

use vocab::InvalidValue;

use crate::Version;

vocab::identifier!(
    /// A package's name in the registry, with its scope if it has one.
    ///
    /// The rule is the registry's oldest and loosest one, so it holds no space, control character or
    /// path traversal. It may still start with `-`: never pass one where a flag could stand.
    PackageName,
    check_name
);

fn check_name(name: &str) -> Result<(), &'static str> {
    let is_part = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~'!()*".contains(&byte))
    };
    let valid = match name.strip_prefix('@') {
        Some(scoped) => {
            scoped.split_once('/').is_some_and(|(scope, rest)| is_part(scope) && is_part(rest))
        }
        None => is_part(name),
    };
    if valid && name.len() <= 256 { Ok(()) } else { Err("expected `name` or `@scope/name`") }
}

impl PackageName {
    /// The scope with its `@`, if the name has one.
    pub fn scope(&self) -> Option<&str> {
        self.as_str().split_once('/').map(|(scope, _)| scope)
    }
}

/// One release of a package, written `name@version`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageId {
    /// Its real name, never an alias.
    pub name: PackageName,
    /// Its version.
    pub version: Version,
}

impl FromStr for PackageId {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let (name, version) = text
            .rsplit_once('@')
            .ok_or_else(|| InvalidValue::new("PackageId", text, "expected `name@version`"))?;
        Ok(Self { name: name.parse()?, version: version.parse()? })
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

impl fmt::Debug for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

vocab::serde_as_text!(PackageId);
