//! Flags that several commands share, and what they mean to the plugin.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use model::{PackageId, PackageName, Severity};
use remediation::{Address, Allowance, Delivery, ManagerName, Policy, Selection};

use super::values;
use crate::error::Error;

#[derive(Debug, Args)]
pub(crate) struct ProjectArgs {
    /// The project's folder, or one inside it
    #[arg(default_value = ".")]
    pub(crate) dir: PathBuf,
    /// Whose lockfile counts, where there are several
    #[arg(long, value_name = "NAME")]
    pub(crate) manager: Option<ManagerName>,
}

#[derive(Debug, Args)]
pub(crate) struct SearchArgs {
    /// Also take the projects below a folder that has a lockfile of its own
    #[arg(long, short)]
    pub(crate) recursive: bool,
}

#[derive(Debug, Args)]
pub struct FilterArgs {
    /// Only this CVE id, GHSA id or package; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out findings that are rated lower
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    min_severity: Option<Level>,
    /// Leave out findings that only such dependencies lead to
    #[arg(long, value_name = "KIND")]
    omit: Option<Omit>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Level {
    Low,
    #[value(alias = "medium")]
    Moderate,
    High,
    Critical,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Omit {
    Dev,
}

impl FilterArgs {
    pub fn selection(&self, manager: Option<&ManagerName>) -> Selection {
        let mut selection = Selection::default();
        selection.manager = manager.cloned();
        selection.only = self.only.iter().map(|name| name.trim().to_owned()).collect();
        selection.omit_dev = self.omit.is_some();
        selection.min_severity = self.min_severity.map(|level| match level {
            Level::Low => Severity::Low,
            Level::Moderate => Severity::Moderate,
            Level::High => Severity::High,
            Level::Critical => Severity::Critical,
        });
        selection
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Delivery (the working tree, by default)")]
pub(crate) struct DeliveryArgs {
    /// Commit to this branch, and leave the working tree alone
    #[arg(long, value_name = "NAME", conflicts_with = "patch")]
    branch: Option<String>,
    /// Write a diff for `git apply` to this file; - is standard output
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
}

impl DeliveryArgs {
    pub(crate) fn delivery(&self) -> Delivery {
        match (&self.branch, &self.patch) {
            (Some(name), _) => Delivery::Branch(name.clone()),
            (_, Some(file)) if file == Path::new("-") => Delivery::Print,
            (_, Some(file)) => Delivery::File(file.clone()),
            (None, None) => Delivery::WorkingTree,
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Rules")]
pub(crate) struct PolicyArgs {
    #[command(flatten)]
    steering: SteeringArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Debug, Args)]
pub struct SteeringArgs {
    /// Permit what is otherwise refused; may be repeated
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = values::Allowances)]
    allow: Vec<Allowance>,
    /// Move a package to this release and no other; may be repeated
    #[arg(long, value_name = "PACKAGE@VERSION", value_delimiter = ',', value_parser = PackageId::of_any_ecosystem)]
    to: Vec<PackageId>,
    /// Move no copy of this package; may be repeated
    #[arg(long, value_name = "PACKAGE", value_delimiter = ',', value_parser = PackageName::of_any_ecosystem)]
    hold: Vec<PackageName>,
}

impl SteeringArgs {
    /// `policy`, with these flags added.
    pub fn added_to(&self, mut policy: Policy) -> Result<Policy, Error> {
        self.allow.iter().for_each(|it| policy.permit(it.clone()));
        policy.steering.to.extend(self.to.iter().cloned());
        policy.steering.holds.extend(self.hold.iter().cloned());
        match policy.steering.contradiction() {
            Some(problem) => Err(Error::usage(problem, "Keep one of the two flags.")),
            None => Ok(policy),
        }
    }
}

#[derive(Debug, Args)]
pub struct LimitArgs {
    /// How long a release waits before it is picked, such as 0, 12h or 7d [default: 3d]
    #[arg(long, value_name = "AGE", value_parser = values::duration)]
    min_release_age: Option<Duration>,
    /// How many failed attempts a finding may cause [default: 2]
    #[arg(long, value_name = "N")]
    attempts: Option<NonZeroU32>,
    /// How long one install, build or test may take [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    step_timeout: Option<Duration>,
    /// Require every check to pass, even one that fails on the untouched project too
    #[arg(long)]
    strict: bool,
    /// Leave a breaking upgrade for review unless the checks are seen to load it
    #[arg(long)]
    require_evidence: bool,
    #[command(flatten)]
    access: AccessArgs,
    /// Whether to confine package managers and the project's scripts
    #[arg(long, default_value = "on")]
    sandbox: Switch,
}

#[derive(Debug, Args)]
pub(crate) struct AccessArgs {
    /// Let the project's scripts and settings see this environment variable; may be repeated
    #[arg(long, value_name = "NAME", value_parser = values::variable_name)]
    env: Vec<String>,
    /// Let the project's scripts reach this one address; may be repeated
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    allow_host: Vec<Address>,
}

impl AccessArgs {
    pub(crate) fn policy(&self) -> Policy {
        let mut policy = Policy::default();
        policy.pass_env.clone_from(&self.env);
        policy.allowed_hosts.extend(self.allow_host.iter().cloned());
        policy
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Switch {
    On,
    Off,
}

impl PolicyArgs {
    pub(crate) fn policy(&self) -> Result<Policy, Error> {
        self.steering.added_to(self.limits.policy())
    }
}

impl LimitArgs {
    pub fn policy(&self) -> Policy {
        let mut policy = self.access.policy();
        policy.min_release_age = self.min_release_age.unwrap_or(policy.min_release_age);
        policy.attempts = self.attempts.unwrap_or(policy.attempts);
        policy.step_time_limit = self.step_timeout.unwrap_or(policy.step_time_limit);
        policy.compare_baseline = !self.strict;
        policy.require_evidence = self.require_evidence;
        policy.sandbox = self.sandbox == Switch::On;
        policy
    }
}
