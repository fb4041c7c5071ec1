//! How a project comes to depend on its releases.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PackageId, PackageName};

/// What the project's own source does with the direct dependencies that lead to a release, from
/// least to most.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Usage {
    /// Nothing imports or runs one.
    NotImported,
    /// Only scripts, configuration or tests do.
    Tooling,
    /// The source does not show it.
    #[default]
    Unknown,
    /// Shipped code imports one.
    Imported,
}

/// The most exposed way in which a project reaches a release.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reach {
    /// What the source does with `via`.
    pub usage: Usage,
    /// The direct dependency that leads to the release, if that is known.
    pub via: Option<PackageName>,
}

impl Reach {
    /// Through the direct dependency `via`.
    pub fn through(via: PackageName, usage: Usage) -> Self {
        Self { usage, via: Some(via) }
    }
}

/// A node of a project's dependency graph.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Component {
    /// One of the project's own packages, by its folder, which is empty for the root.
    Member(String),
    /// A release from a registry.
    Release(PackageId),
    /// A dependency from elsewhere, such as git.
    Foreign(PackageName),
}

/// Each component, with those that it depends on directly.
pub type Dependencies = BTreeMap<Component, BTreeSet<Component>>;
