//! What a run may do. The user sets this. A project can only [steer](crate::settings) its own plan.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use model::{PackageId, PackageName, Steering};
use sandbox::Address;
use serde::{Deserialize, Serialize};
use vocab::{InvalidValue, ReasonId};
use workflow::{Approval, ResumeInput};

const HOST: &str = "host";
const VARIABLE: &str = "variable";
const MAJOR_OF: &str = "major_of";
const HOLD: &str = "hold";
const TO: &str = "to";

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
    /// A release that has lesser flaws than those that it clears, where no clean one will do.
    Tradeoff,
    /// A release under 30 days old that gains an install script or loses its provenance.
    RiskyRelease,
}

impl Permission {
    /// Every permission.
    pub const ALL: &[Self] = &[
        Self::Major,
        Self::FailingBaseline,
        Self::Network,
        Self::ProjectHooks,
        Self::Tradeoff,
        Self::RiskyRelease,
    ];

    /// The word that follows `--allow`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Major => "major",
            Self::FailingBaseline => "failing-baseline",
            Self::Network => "network",
            Self::ProjectHooks => "project-hooks",
            Self::Tradeoff => "tradeoff",
            Self::RiskyRelease => "risky-release",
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
            Permission::Tradeoff => "tradeoff",
            Permission::RiskyRelease => "risky_release",
        })
    }
}

impl FromStr for Permission {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let word = text.replace('_', "-");
        Self::ALL.iter().copied().find(|known| known.as_str() == word).ok_or_else(|| {
            let rule = "expected major, tradeoff, risky-release, failing-baseline, network or \
                        project-hooks";
            InvalidValue::new("Permission", text, rule)
        })
    }
}

/// What follows `--allow`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Allowance {
    /// A permission for the whole run.
    Always(Permission),
    /// `major=PACKAGE`.
    MajorOf(PackageName),
}

impl FromStr for Allowance {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        match text.strip_prefix("major=") {
            Some(name) => PackageName::of_any_ecosystem(name).map(Self::MajorOf),
            None => text.parse().map(Self::Always),
        }
    }
}

/// The rules of a run. They are recorded when it starts, and only an approval adds to them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of its own")]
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
    /// Whether a breaking upgrade awaits review unless the checks are seen to load it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_evidence: bool,
    /// The addresses that project code can reach without [`Permission::Network`].
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub allowed_hosts: BTreeSet<Address>,
    /// What has been decided about particular packages.
    #[serde(default, skip_serializing_if = "Steering::is_empty")]
    pub steering: Steering,
    /// Whether the breaking upgrades that `lockmend.toml` allows are left to other runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) ignores_project_majors: bool,
}

impl Policy {
    /// Whether it has `permission`.
    pub fn allows(&self, permission: Permission) -> bool {
        self.allow.contains(&permission)
    }

    /// Adds what `--allow` was given.
    pub fn permit(&mut self, allowance: Allowance) {
        match allowance {
            Allowance::Always(permission) => self.allow.insert(permission),
            Allowance::MajorOf(name) => self.steering.majors.insert(name),
        };
    }

    /// `approval`, granting this policy's permissions, hosts, variables and steering as well.
    pub fn grant(&self, approval: ResumeInput) -> ResumeInput {
        let Steering { majors, holds, to, .. } = &self.steering;
        let named = (self.allowed_hosts.iter().map(|host| (HOST, host.to_string())))
            .chain(self.pass_env.iter().map(|name| (VARIABLE, name.clone())))
            .chain(majors.iter().map(|name| (MAJOR_OF, name.to_string())))
            .chain(holds.iter().map(|name| (HOLD, name.to_string())))
            .chain(to.iter().map(|release| (TO, release.to_string())));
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
        let mut later = Steering::default();
        later.majors.extend(named(MAJOR_OF).flat_map(|it| PackageName::of_any_ecosystem(it)));
        later.holds.extend(named(HOLD).flat_map(|it| PackageName::of_any_ecosystem(it)));
        later.to.extend(named(TO).flat_map(|it| PackageId::of_any_ecosystem(it)));
        self.steering.overlay(&later);
    }

    /// Whether it says anything about which releases a plan may choose.
    pub(crate) fn steers(&self) -> bool {
        self.allows(Permission::Major)
            || self.allows(Permission::Tradeoff)
            || self.allows(Permission::RiskyRelease)
            || !self.steering.is_empty()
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
            require_evidence: false,
            allowed_hosts: BTreeSet::new(),
            steering: Steering::default(),
            ignores_project_majors: false,
        }
    }
}
