//! What a run may do. Only the user sets this: nothing in a project can change it.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use vocab::{InvalidValue, ReasonId};

/// Something that a run does only when a person allows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Permission {
    /// Breaking bumps and overrides, each kept only if the gates pass.
    Major,
    /// Going on although a check fails on the untouched project.
    FailingBaseline,
    /// The network, for install scripts and the project's checks.
    Network,
    /// Running the project's hooks, such as a pnpmfile or Yarn plugins, while locking.
    ProjectHooks,
}

impl Permission {
    /// Every permission.
    pub const ALL: &[Self] =
        &[Self::Major, Self::FailingBaseline, Self::Network, Self::ProjectHooks];

    /// The word that follows `--allow`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Major => "major",
            Self::FailingBaseline => "failing-baseline",
            Self::Network => "network",
            Self::ProjectHooks => "project-hooks",
        }
    }
}

/// The form in which an approval grants it.
impl From<Permission> for ReasonId {
    fn from(permission: Permission) -> Self {
        Self::literal(match permission {
            Permission::Major => "major",
            Permission::FailingBaseline => "failing_baseline",
            Permission::Network => "network",
            Permission::ProjectHooks => "project_hooks",
        })
    }
}

impl FromStr for Permission {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let word = text.replace('_', "-");
        Self::ALL.iter().copied().find(|known| known.as_str() == word).ok_or_else(|| {
            let rule = "expected major, failing-baseline, network or project-hooks";
            InvalidValue::new("Permission", text, rule)
        })
    }
}

/// The rules of a run. They are recorded when it starts, and only an approval adds to them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Policy {
    /// What the run may do beyond its defaults.
    pub allow: BTreeSet<Permission>,
    /// How long a release waits before a move may pick it.
    pub min_release_age: Duration,
    /// How many failed attempts a finding may cause before it is set aside.
    pub attempts: NonZeroU32,
    /// How long one install, build or test may take.
    pub step_time_limit: Duration,
    /// Whether package managers and project code are confined.
    pub sandbox: bool,
    /// The environment variables that project code sees beyond the allowlist, by name.
    pub pass_env: Vec<String>,
    /// Whether the project is a clone, whose settings may read only the variables in `pass_env`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_clone: bool,
}

impl Policy {
    /// Whether it has `permission`.
    pub fn allows(&self, permission: Permission) -> bool {
        self.allow.contains(&permission)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            allow: BTreeSet::new(),
            min_release_age: Duration::from_hours(3 * 24),
            attempts: NonZeroU32::MIN.saturating_add(1),
            step_time_limit: Duration::from_mins(15),
            sandbox: true,
            pass_env: Vec::new(),
            is_clone: false,
        }
    }
}
