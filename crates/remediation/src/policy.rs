//! What a run may do. Only the user sets this: nothing in a project can change it.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use sandbox::Address;
use serde::{Deserialize, Serialize};
use vocab::{InvalidValue, ReasonId};
use workflow::{Approval, ResumeInput};

const HOST: &str = "host";
const VARIABLE: &str = "variable";

/// Something that a run does only when a person allows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Permission {
    /// Breaking bumps and overrides, each kept only if the gates pass.
    Major,
    /// Going on although checks fail on the untouched project, if they are no worse with the fix.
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
    /// Whether a check that fails on the untouched project too is compared with it, test by test.
    /// A fix then passes if it is no worse, and the build or some test passed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub compare_baseline: bool,
    /// The addresses that project code can reach without [`Permission::Network`].
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub allowed_hosts: BTreeSet<Address>,
}

impl Policy {
    /// Whether it has `permission`.
    pub fn allows(&self, permission: Permission) -> bool {
        self.allow.contains(&permission)
    }

    /// `approval`, granting this policy's permissions, hosts and variables as well.
    pub fn grant(&self, approval: ResumeInput) -> ResumeInput {
        let hosts = self.allowed_hosts.iter().map(|host| (HOST, host.to_string()));
        let named = hosts.chain(self.pass_env.iter().map(|name| (VARIABLE, name.clone())));
        let approval = self.allow.iter().fold(approval, |input, &it| input.allow(it.into()));
        named.fold(approval, |input, (kind, name)| input.allow_for(ReasonId::literal(kind), name))
    }

    /// Adds what was [granted](Self::grant).
    pub(crate) fn add(&mut self, approval: &Approval) {
        let named = |kind| approval.permitted.get(&ReasonId::literal(kind)).into_iter().flatten();
        let permissions = approval.permissions.iter().map(|id| id.as_str().parse::<Permission>());
        self.allow.extend(permissions.flatten());
        self.allowed_hosts.extend(named(HOST).flat_map(|host| host.parse::<Address>()));
        self.pass_env.extend(named(VARIABLE).cloned());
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
            compare_baseline: false,
            allowed_hosts: BTreeSet::new(),
        }
    }
}
