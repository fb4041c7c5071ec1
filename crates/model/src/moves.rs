//! A change of one locked copy, and how it is made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PackageName, Version};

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
