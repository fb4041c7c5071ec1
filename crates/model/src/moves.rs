//! A change of one locked copy, and how it is made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PackageId, PackageName, Version};

/// How a move is made, cheapest first.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Only the lockfile changes, inside every dependent's range.
    Relock,
    /// A direct dependency is raised, or an ancestor relocked, within its compatible line.
    Bump,
    /// A bounded, parent-scoped override within the package's compatible line.
    Override,
    /// A breaking bump of a direct dependency, or a breaking override.
    Major,
    /// A breaking bump whose call sites a model edited.
    Repair,
}

/// One copy of a package goes from one version to another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    /// The package's real name.
    pub package: PackageName,
    /// The version that was locked.
    pub from: Version,
    /// The version that replaces it.
    pub to: Version,
    /// How the move is made.
    pub strategy: Strategy,
}

impl Move {
    /// The release that was locked.
    pub fn old_release(&self) -> PackageId {
        PackageId { name: self.package.clone(), version: self.from.clone() }
    }

    /// The release that replaces it.
    pub fn new_release(&self) -> PackageId {
        PackageId { name: self.package.clone(), version: self.to.clone() }
    }

    /// Whether it is part of a breaking fix, and takes its own package out of its compatible line.
    pub fn is_breaking(&self) -> bool {
        self.strategy >= Strategy::Major && !self.to.is_compatible_with(&self.from)
    }
}
