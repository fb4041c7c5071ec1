//! The commands and their flags.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::{Span, SpanRelativeTo};
use model::Severity;
use plugin_npm::{Permission, Selection, SutConfig};
use url::Url;

use crate::campaign::Campaign;
use crate::payloads::Terms;
use crate::workflows::HEARTBEAT_TIMEOUT;

const SETTINGS: &str = "\
Environment:
  LOCKMEND_FLEET_DATABASE    A postgres:// address
  LOCKMEND_FLEET_KEY         The 64 hex digits that seal every run
  LOCKMEND_FLEET_TASK_QUEUE  Temporal's task queue [default: lockmend]
  TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY, TEMPORAL_TLS*";

/// Removes known vulnerabilities from many repositories, on many machines
#[derive(Debug, Parser)]
#[command(name = "lockmend-fleet", version, after_help = SETTINGS)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    /// How to print results
    #[arg(long, global = true, default_value = "text")]
    pub(super) format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Take repositories from Temporal and fix them, until stopped
    Worker(Box<WorkerArgs>),
    /// Start a workflow for each repository in a list
    Submit(SubmitArgs),
    /// Verify a campaign's runs, or one run, and say where each stands
    Status(StatusArgs),
    /// Let a paused run go on
    Approve {
        #[command(flatten)]
        answer: AnswerArgs,
        /// Permit what was refused; may be repeated
        #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = permission())]
        allow: Vec<Permission>,
    },
    /// End a paused run
    Reject(AnswerArgs),
}

#[derive(Debug, Args)]
pub(super) struct WorkerArgs {
    /// Where this worker alone keeps its checkouts and copies
    #[arg(long, value_name = "DIR", env = "LOCKMEND_STATE_DIR")]
    state_dir: PathBuf,
    /// Where advisories and packages are cached [default: cache, in the state folder]
    #[arg(long, value_name = "DIR", env = "LOCKMEND_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
    /// How many repositories to work on at a time
    #[arg(long, value_name = "N", default_value = "2")]
    pub(super) jobs: NonZeroUsize,
    /// An OSV file, folder or zip, at the same path on every worker, in place of the OSV API
    #[arg(long, value_name = "PATH")]
    advisories: Option<PathBuf>,
    /// The base address of the OSV API
    #[arg(long, value_name = "URL", env = "LOCKMEND_OSV_URL", value_parser = address)]
    osv_url: Option<Url>,
    /// Take advisories and packages from the cache alone
    #[arg(long)]
    offline: bool,
    /// The folder in which a case of the contract names its fixture [default: fixtures, in the state folder]
    #[arg(long, value_name = "DIR")]
    fixtures: Option<PathBuf>,
    /// How long a release waits before it is picked, such as 0, 12h or 7d [default: 3d]
    #[arg(long, value_name = "AGE", value_parser = duration)]
    min_release_age: Option<Duration>,
    /// How many failed attempts a finding may cause [default: 2]
    #[arg(long, value_name = "N")]
    attempts: Option<NonZeroU32>,
    /// How long one install, build or test may take [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    step_timeout: Option<Duration>,
    /// Let the projects' scripts and settings see this environment variable; may be repeated
    #[arg(long, value_name = "NAME", value_parser = variable_name)]
    env: Vec<String>,
    /// Whether to confine package managers and the projects' scripts
    #[arg(long, default_value = "on", value_parser = ["on", "off"])]
    sandbox: String,
}

impl WorkerArgs {
    pub(super) fn config(&self) -> SutConfig {
        let folder = |given: &Option<_>, name| given.clone().unwrap_or(self.state_dir.join(name));
        let mut config = SutConfig::new(&self.state_dir, folder(&self.cache_dir, "cache"));
        config.fixtures_root = folder(&self.fixtures, "fixtures");
        config.advisories.clone_from(&self.advisories);
        config.osv_url = self.osv_url.clone().unwrap_or(config.osv_url);
        config.offline = self.offline;
        let policy = &mut config.policy;
        policy.min_release_age = self.min_release_age.unwrap_or(policy.min_release_age);
        policy.attempts = self.attempts.unwrap_or(policy.attempts);
        policy.step_time_limit = self.step_timeout.unwrap_or(policy.step_time_limit);
        policy.pass_env.clone_from(&self.env);
        policy.sandbox = self.sandbox == "on";
        config
    }
}

#[derive(Debug, Args)]
pub(super) struct SubmitArgs {
    /// A name for this pass; submitting it again starts only what is new or has stopped
    pub(super) campaign: Campaign,
    /// A file of folders or git URLs, one a line
    pub(super) list: PathBuf,
    /// Only this CVE id, GHSA id or package; may be repeated
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out findings that are rated lower
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    min_severity: Option<Level>,
    /// Leave out findings that only such dependencies lead to
    #[arg(long, value_name = "KIND", value_parser = ["dev"])]
    omit: Option<String>,
    /// Permit what is otherwise refused; may be repeated
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = permission())]
    allow: Vec<Permission>,
    /// Plan, then pause for review
    #[arg(long)]
    dry_run: bool,
    /// How long a silent worker keeps a repository, from 5s to 1h [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = heartbeat_timeout)]
    heartbeat_timeout: Option<Duration>,
    /// Wait until every repository has ended or awaits review, and print their status
    #[arg(long)]
    pub(super) wait: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Level {
    Low,
    #[value(alias = "medium")]
    Moderate,
    High,
    Critical,
}

impl SubmitArgs {
    pub(super) fn terms(&self) -> Terms {
        let mut selection = Selection::default();
        selection.only = self.only.iter().map(|name| name.trim().to_owned()).collect();
        selection.omit_dev = self.omit.is_some();
        selection.min_severity = self.min_severity.map(|level| match level {
            Level::Low => Severity::Low,
            Level::Moderate => Severity::Moderate,
            Level::High => Severity::High,
            Level::Critical => Severity::Critical,
        });
        Terms {
            selection,
            dry_run: self.dry_run,
            allow: self.allow.iter().copied().collect(),
            heartbeat_timeout: self.heartbeat_timeout.unwrap_or(HEARTBEAT_TIMEOUT),
        }
    }
}

#[derive(Debug, Args)]
pub(super) struct StatusArgs {
    /// The name that was given to `submit`
    #[arg(required_unless_present = "run", conflicts_with = "run")]
    pub(super) campaign: Option<Campaign>,
    /// Save this run alone, and show it in full; a unique prefix of its id will do
    #[arg(long, value_name = "RUN", requires = "save")]
    pub(super) run: Option<String>,
    /// Write each run's patch.diff, report.md and handoff.md to DIR/runs/RUN
    #[arg(long, value_name = "DIR")]
    pub(super) save: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(super) struct AnswerArgs {
    /// The run's id, or a unique prefix
    pub(super) run: String,
    /// Answer only if the run still awaits the review with this token
    #[arg(long)]
    pub(super) token: Option<String>,
    /// Why; it is recorded in Temporal's history and in the run
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub(super) note: String,
    /// Wait until the run has ended or awaits review again, and print its status
    #[arg(long)]
    pub(super) wait: bool,
}

fn permission() -> impl TypedValueParser<Value = Permission> {
    let words = Permission::ALL.iter().map(|permission| permission.as_str());
    PossibleValuesParser::new(words).try_map(|word| word.parse::<Permission>())
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Ok(Span::new()) } else { text.parse::<Span>() };
    let length = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    length.and_then(Duration::try_from).map_err(|_| "expected 0, or a time such as 30m, 12h or 3d")
}

fn heartbeat_timeout(text: &str) -> Result<Duration, &'static str> {
    let usable = Duration::from_secs(5)..=Duration::from_hours(1);
    duration(text).ok().filter(|time| usable.contains(time)).ok_or("expected a time from 5s to 1h")
}

/// An address is stored with each run, so it must hold no credential.
fn address(text: &str) -> Result<Url, &'static str> {
    let is_usable =
        |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
    text.parse().ok().filter(is_usable).ok_or("expected an http or https address with no password")
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && !text.contains('=');
    is_name.then(|| text.to_owned()).ok_or("expected a name alone, without its value")
}
