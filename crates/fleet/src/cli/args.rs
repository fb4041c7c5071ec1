//! The commands and their flags.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use lockmend::shared::values::{address, duration};
use lockmend::shared::{AnswerArgs, FilterArgs, LimitArgs, ModelArgs, SteeringArgs, environment};
use remediation::{Config, Policy};
use url::Url;

use crate::Error;
use crate::campaign::Campaign;
use crate::payloads::{BranchTerms, HEARTBEAT_TIMEOUT, Terms};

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
        answer: ReviewArgs,
        #[command(flatten)]
        steering: SteeringArgs,
    },
    /// End a paused run
    Reject(ReviewArgs),
    /// Remove the runs that have ended, with their workflows
    Clean {
        /// How long ago they must have begun, such as 12h or 30d
        #[arg(long, value_name = "AGE", default_value = "30d", value_parser = duration)]
        older_than: Duration,
    },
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
    /// The address of GitHub's API, for GitHub Enterprise
    #[arg(long, value_name = "URL")]
    github_url: Option<String>,
    #[command(flatten)]
    limits: LimitArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl WorkerArgs {
    pub(super) fn config(&self) -> Result<Config, Error> {
        let folder = |given: &Option<_>, name| given.clone().unwrap_or(self.state_dir.join(name));
        let mut config = Config::new(&self.state_dir, folder(&self.cache_dir, "cache"));
        config.fixtures_root = folder(&self.fixtures, "fixtures");
        config.advisories.clone_from(&self.advisories);
        config.osv_url = self.osv_url.clone().unwrap_or(config.osv_url);
        config.offline = self.offline;
        config.policy = self.limits.policy();
        config.environment = environment();
        config
            .environment
            .extend(self.github_url.clone().map(|url| ("GITHUB_API_URL".to_owned(), url)));
        self.model.configure(&mut config)?;
        Ok(config)
    }
}

#[derive(Debug, Args)]
pub(super) struct SubmitArgs {
    /// A name for this pass; submitting it again starts only what is new or has stopped
    pub(super) campaign: Campaign,
    /// A file of folders or git URLs, one a line
    pub(super) list: PathBuf,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    steering: SteeringArgs,
    /// Plan, then pause for review
    #[arg(long)]
    dry_run: bool,
    /// Commit each fix to this branch; a git URL also needs --pr
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[arg(long, requires = "branch")]
    #[arg(
        help = "Push the branch, and open or update its pull request; workers need GITHUB_TOKEN"
    )]
    pr: bool,
    /// The branch to fix and to merge into [default: the remote's default]
    #[arg(long, value_name = "NAME", requires = "pr")]
    base: Option<String>,
    /// How long a silent worker keeps a repository, from 5s to 1h [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = heartbeat_timeout)]
    heartbeat_timeout: Option<Duration>,
    /// Wait until every repository has ended or awaits review, and print their status
    #[arg(long)]
    pub(super) wait: bool,
}

impl SubmitArgs {
    pub(super) fn terms(&self) -> Result<Terms, Error> {
        let Policy { allow, steering, .. } = self.steering.added_to(Policy::default())?;
        let branch = |name| BranchTerms { name, is_proposed: self.pr, base: self.base.clone() };
        Ok(Terms {
            selection: self.filter.selection(None),
            branch: self.branch.clone().map(branch),
            dry_run: self.dry_run,
            allow,
            steering,
            heartbeat_timeout: self.heartbeat_timeout.unwrap_or(HEARTBEAT_TIMEOUT),
        })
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
pub(super) struct ReviewArgs {
    #[command(flatten)]
    pub(super) answer: AnswerArgs,
    /// Wait until the run has ended or awaits review again, and print its status
    #[arg(long)]
    pub(super) wait: bool,
}

fn heartbeat_timeout(text: &str) -> Result<Duration, &'static str> {
    let usable = Duration::from_secs(5)..=Duration::from_hours(1);
    duration(text).ok().filter(|time| usable.contains(time)).ok_or("expected a time from 5s to 1h")
}
