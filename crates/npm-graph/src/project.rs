//! A project: its manager, its manifests and its locked graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::{PackageName, Range, Version};
use serde::{Deserialize, Serialize};

use crate::{Graph, Spec};

/// A package manager.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    /// npm.
    Npm,
    /// pnpm.
    Pnpm,
    /// Yarn 1 and Berry.
    Yarn,
    /// bun.
    Bun,
}

/// A lockfile format, with the version that the file states.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// `package-lock.json` or `npm-shrinkwrap.json`.
    Npm(u32),
    /// `pnpm-lock.yaml`, by major and minor version.
    Pnpm(u32, u32),
    /// Yarn 1's `yarn.lock`.
    YarnClassic,
    /// Berry's `yarn.lock`.
    YarnBerry(u32),
    /// `bun.lock`.
    Bun(u32),
}

/// What a `package.json` of the project says, beyond its dependencies.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Workspace {
    /// Its `name`.
    pub name: Option<String>,
    /// Its `scripts`.
    pub scripts: BTreeMap<String, String>,
    /// Its `engines.node`.
    pub node: Option<Range>,
}

/// An override or resolution that the project already has, in any manager's notation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Override {
    /// The selector as the project wrote it, with nested keys joined by `>`.
    pub selector: String,
    /// The nearest ancestor that the selector names, with the versions of it that it covers.
    pub parent: Option<(PackageName, Option<Range>)>,
    /// The package that it overrides.
    pub name: PackageName,
    /// The versions or requests of that package that it covers, if not all.
    pub only: Option<Range>,
    /// What it puts in their place.
    pub spec: Spec,
}

/// Everything that the manifests and the lockfile say.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// The lockfile's name, in the project's root.
    pub lockfile: &'static str,
    /// The lockfile's format.
    pub format: Format,
    /// The version in `packageManager`, if that names this lockfile's manager.
    pub pinned_manager: Option<Version>,
    /// The project's own packages, by folder, as in [`NodeId::Workspace`](crate::NodeId).
    pub workspaces: BTreeMap<Arc<str>, Workspace>,
    /// The overrides that the manager honours.
    pub overrides: Vec<Override>,
    /// What is locked.
    pub graph: Graph,
}
