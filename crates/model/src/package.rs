//! Package names, and one release of a package.

use std::fmt;
use std::str::FromStr;

use vocab::InvalidValue;

use crate::Version;

vocab::identifier!(
    /// A package's name in the registry, with its scope if it has one.
    ///
    /// It holds no space, control character or path traversal. It may still start with `-`: never
    /// pass one where a flag could stand.
    ///
    /// `FromStr` applies npm's oldest and loosest rule. `Deserialize` is for stored runs and takes
    /// any ecosystem's names, so parse a project's or a registry's text instead.
    PackageName,
    check_name,
    { "type": "string" },
    PackageName::of_any_ecosystem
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
        self.0.split_once('/').map(|(scope, _)| scope).filter(|scope| scope.starts_with('@'))
    }

    /// A name for the project in `folder`, in which `_` stands for what a name cannot hold.
    pub fn of_folder(folder: &str) -> Option<Self> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_./".contains(it);
        let name: String =
            folder.chars().map(|it| if is_plain(it) { it } else { '_' }).take(200).collect();
        let name = name.trim_end_matches(['/', '.']);
        Self::foreign(name).or_else(|_| Self::foreign(&format!("_{name}"))).ok()
    }

    /// A name outside npm. Its characters mean nothing to a shell.
    pub(crate) fn foreign(text: &str) -> Result<Self, InvalidValue> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~+:@/".contains(&byte);
        let is_valid = text.len() <= 256
            && text.bytes().all(is_allowed)
            && !text.starts_with(['-', '~'])
            && !text.split('/').any(|part| matches!(part, "" | "." | ".."));
        let rule = "expected a name such as `library/node` or `org.apache:commons`";
        is_valid
            .then(|| Self(text.into()))
            .ok_or_else(|| InvalidValue::new("PackageName", text, rule))
    }

    /// A name of any ecosystem, for text that is read before the project's is known.
    pub fn of_any_ecosystem(text: &str) -> Result<Self, InvalidValue> {
        text.parse().or_else(|_| Self::foreign(text))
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

impl PackageId {
    fn split(text: &str) -> Result<(&str, &str), InvalidValue> {
        text.rsplit_once('@')
            .ok_or_else(|| InvalidValue::new("PackageId", text, "expected `name@version`"))
    }

    /// A release of any ecosystem, for text that is read before the project's is known.
    pub fn of_any_ecosystem(text: &str) -> Result<Self, InvalidValue> {
        let (name, version) = Self::split(text)?;
        Ok(Self { name: PackageName::of_any_ecosystem(name)?, version: Version::stored(version)? })
    }
}

impl FromStr for PackageId {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let (name, version) = Self::split(text)?;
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

vocab::serde_as_text!(PackageId, { "type": "string" }, PackageId::of_any_ecosystem);
