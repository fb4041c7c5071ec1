//! What a reviewer wants to know of a change, besides its moves.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PackageId, PackageName, Version};

/// What a change brings in. The text in it comes from packages, and is untrusted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Details {
    /// The packages that the project did not have.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub new_packages: BTreeSet<PackageName>,
    /// The overrides that were written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<Overridden>,
    /// The packages that leave their compatible line since a new release of a parent asks for that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indirect_majors: Vec<IndirectMajor>,
    /// What stands out in the new releases.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// What the registry does not serve for some of them, and so was not checked.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub not_vetted: BTreeSet<Aspect>,
    /// What the moved packages say of their new releases.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changelogs: Vec<Changelog>,
    /// What the checks ran on, such as `Node 22.1.0`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<String>,
}

/// An override that a change adds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Overridden {
    /// The release that it gives.
    pub release: PackageId,
    /// The releases that get it in place of what they ask for.
    pub parents: Vec<PackageId>,
}

impl Overridden {
    /// See the fields.
    pub fn new(release: PackageId, parents: Vec<PackageId>) -> Self {
        Self { release, parents }
    }
}

/// A breaking upgrade that comes with a new release of a parent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct IndirectMajor {
    /// The new release.
    pub release: PackageId,
    /// The version that it replaces.
    pub from: Version,
    /// The release that asks for it.
    pub parent: PackageId,
    /// Whether only development dependencies lead to it.
    pub dev: bool,
}

impl IndirectMajor {
    /// See the fields.
    pub fn new(release: PackageId, from: Version, parent: PackageId, dev: bool) -> Self {
        Self { release, from, parent, dev }
    }
}

/// One thing that stands out in a new release.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Notice {
    /// The release.
    pub release: PackageId,
    /// What stands out.
    #[serde(flatten)]
    pub signal: Signal,
}

impl Notice {
    /// See the fields.
    pub fn new(release: PackageId, signal: Signal) -> Self {
        Self { release, signal }
    }
}

/// How a release differs from the one that it replaces.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signal {
    /// It gains an install script.
    InstallScript,
    /// It lacks the provenance that earlier releases have.
    LostProvenance,
    /// Another account published it.
    Publisher {
        /// The earlier account.
        from: String,
        /// The new one.
        to: String,
    },
    /// It has another licence.
    Licence {
        /// The earlier licence.
        from: String,
        /// The new one.
        to: String,
    },
    /// Its authors have deprecated it.
    Deprecated {
        /// Why.
        message: String,
    },
    /// It is at least ten times as large.
    Size {
        /// The earlier size, in unpacked bytes.
        from: u64,
        /// The new one.
        to: u64,
    },
}

impl Signal {
    /// Whether it is a mark of a hijacked release, so that a young one must wait.
    pub fn is_risk(&self) -> bool {
        matches!(self, Self::InstallScript | Self::LostProvenance)
    }
}

/// Something that can be vetted only where the registry serves it.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Aspect {
    /// The licence.
    Licence,
    /// The unpacked size.
    Size,
    /// The attestation of where it was built.
    Provenance,
    /// The account that published it.
    Publisher,
}

/// Where to read about one move.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Changelog {
    /// The new release.
    pub release: PackageId,
    /// The start of what its changelog says of the releases that the move takes in.
    pub lines: Vec<String>,
    /// The address of its repository's releases.
    pub url: Option<String>,
}

impl Changelog {
    /// See the fields.
    pub fn new(release: PackageId, lines: Vec<String>, url: Option<String>) -> Self {
        Self { release, lines, url }
    }
}
