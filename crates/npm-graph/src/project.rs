//! A project: its manager, its manifests and its locked graph.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use model::{PackageName, Range, Version};
use serde::{Deserialize, Serialize};
use vocab::InvalidValue;

use crate::read::LOCKFILES;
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

impl Manager {
    /// Its command's name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Yarn => "yarn",
            Self::Bun => "bun",
        }
    }

    /// The manager that writes a lockfile of this name.
    pub fn of_lockfile(name: &str) -> Option<Self> {
        LOCKFILES.iter().find(|(lockfile, _)| *lockfile == name).map(|(_, manager)| *manager)
    }

    /// The name that it gives a new lockfile.
    pub(crate) fn lockfile(self) -> &'static str {
        match self {
            Self::Npm => "package-lock.json",
            Self::Pnpm => "pnpm-lock.yaml",
            Self::Yarn => "yarn.lock",
            Self::Bun => "bun.lock",
        }
    }

    /// What a person types to bring its lockfile up to date.
    pub(crate) fn lock_command(self) -> &'static str {
        match self {
            Self::Npm => "npm install --package-lock-only",
            Self::Pnpm => "pnpm install --lockfile-only",
            Self::Yarn => "yarn install",
            Self::Bun => "bun install --lockfile-only",
        }
    }
}

impl FromStr for Manager {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        [Self::Npm, Self::Pnpm, Self::Yarn, Self::Bun]
            .into_iter()
            .find(|manager| manager.as_str().eq_ignore_ascii_case(text))
            .ok_or_else(|| InvalidValue::new("Manager", text, "expected npm, pnpm, yarn or bun"))
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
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

impl Format {
    /// The manager that writes it.
    pub fn manager(self) -> Manager {
        match self {
            Self::Npm(_) => Manager::Npm,
            Self::Pnpm(..) => Manager::Pnpm,
            Self::YarnClassic | Self::YarnBerry(_) => Manager::Yarn,
            Self::Bun(_) => Manager::Bun,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Npm(version) => write!(f, "npm lockfile {version}"),
            Self::Pnpm(major, minor) => write!(f, "pnpm lockfile {major}.{minor}"),
            Self::YarnClassic => f.write_str("Yarn lockfile 1"),
            Self::YarnBerry(version) => write!(f, "Yarn Berry lockfile {version}"),
            Self::Bun(version) => write!(f, "bun lockfile {version}"),
        }
    }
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
    /// What it puts in their place. [`Project::spec_of`] follows a reference such as `$name`.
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

impl Project {
    /// The manager that wrote its lockfile.
    pub fn manager(&self) -> Manager {
        self.format.manager()
    }
}
