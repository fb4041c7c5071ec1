//! The command line, as declared to clap. Doc comments here are the help text.

mod groups;
mod model;
pub mod values;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use advisories::Feed;
use clap::builder::{PossibleValuesParser, TypedValueParser as _};
use clap::{Arg, Args, CommandFactory as _, Parser, Subcommand, ValueEnum};
use remediation::{ManagerName, Ranking, Registered};
use url::Url;

pub(crate) use self::groups::{AccessArgs, DeliveryArgs, PolicyArgs, ProjectArgs, SearchArgs};
pub use self::groups::{FilterArgs, LimitArgs, SteeringArgs};
pub use self::model::ModelArgs;
use crate::pull_request::PullRequestArgs;

/// The flags that `fix -h` shows. `fix --help` shows all.
const COMMON_FIX_FLAGS: [&str; 11] = [
    "dir",
    "only",
    "min_severity",
    "omit",
    "dry_run",
    "branch",
    "patch",
    "pr",
    "split",
    "allow",
    "hold",
];

/// Removes known vulnerabilities from a JavaScript or Rust project, with the smallest change that passes
/// the project's own checks.
#[derive(Debug, Parser)]
#[command(
    name = "lockmend",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  lockmend scan                 List the findings of this project
  lockmend fix                  Fix them, and write what passes the checks
  lockmend fix --allow major    Also try breaking upgrades
  lockmend why minimist         Show what holds a package back

Exit codes:
  0  No findings left, or the command did its job
  1  Findings remain, or the run awaits review
  2  Bad usage, input or environment; the project is untouched
  3  The run failed, or its record does not verify"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

impl Cli {
    /// The command line, in which `--manager` takes the managers of `plugins`.
    pub(crate) fn command_for(plugins: &[Registered]) -> clap::Command {
        fn complete(command: clap::Command, plugins: &[Registered]) -> clap::Command {
            let names = || PossibleValuesParser::new(plugins.iter().flat_map(Registered::managers));
            let with_names = |arg: Arg| match arg.get_long() {
                Some("manager") => {
                    arg.value_parser(names().try_map(|it| it.parse::<ManagerName>()))
                }
                _ => arg,
            };
            command.mut_args(with_names).mut_subcommands(|it| complete(it, plugins))
        }
        let shorten = |arg: Arg| {
            let is_common = COMMON_FIX_FLAGS.contains(&arg.get_id().as_str());
            arg.hide_short_help(!is_common)
        };
        let shorten =
            |it: clap::Command| if it.get_name() == "fix" { it.mut_args(shorten) } else { it };
        complete(Self::command(), plugins).mut_subcommands(shorten)
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// An OSV file, folder or zip to use in place of the OSV API
    #[arg(long, global = true, value_name = "PATH", env = "LOCKMEND_ADVISORIES")]
    pub(crate) advisories: Option<PathBuf>,
    /// The form of the result; sarif, cyclonedx and gitlab are for `scan`, openvex and markdown for `show`
    #[arg(long, global = true, default_value = "text")]
    pub(crate) format: Format,
    /// Use caches and the synced advisories, and never the network
    #[arg(long, global = true)]
    pub(crate) offline: bool,
    /// The address of the OSV API
    #[arg(long, global = true, value_name = "URL", env = "LOCKMEND_OSV_URL")]
    #[arg(default_value = advisories::OSV_API_URL, value_parser = values::address)]
    #[arg(hide_env_values = true, hide_short_help = true)]
    pub(crate) osv_url: Url,
    /// Where runs are recorded [default: ~/.local/state/lockmend]
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "LOCKMEND_STATE_DIR",
        hide_short_help = true
    )]
    pub(crate) state_dir: Option<PathBuf>,
    /// Where downloads are kept [default: ~/.cache/lockmend]
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "LOCKMEND_CACHE_DIR",
        hide_short_help = true
    )]
    pub(crate) cache_dir: Option<PathBuf>,
    /// Show no progress
    #[arg(long, short, global = true, conflicts_with = "verbose")]
    pub(crate) quiet: bool,
    /// Show what each command prints
    #[arg(long, short, global = true)]
    pub(crate) verbose: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Sarif,
    Openvex,
    Markdown,
    Cyclonedx,
    Gitlab,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// List the known vulnerabilities in a project's lockfile
    #[command(after_help = "\
Examples:
  lockmend scan --min-severity high --omit dev
  lockmend scan --since origin/main --fixable
  lockmend scan --format sarif > lockmend.sarif")]
    Scan(ScanArgs),
    /// Fix them in a copy, run the project's checks, and deliver what passes
    #[command(after_help = "\
Examples:
  lockmend fix --dry-run
  lockmend fix --only CVE-2021-44906 --patch fix.diff
  lockmend fix --allow major --branch lockmend/fixes --pr")]
    Fix(FixArgs),
    /// Fix many repositories; running it again goes on where it stopped
    #[command(after_help = "\
Examples:
  lockmend batch repositories.txt --only CVE-2021-44906 --branch minimist --pr
  lockmend batch repositories.txt --jobs 8 --patch patches --format json")]
    #[command(mut_arg("patch", |it| it.value_name("DIR").help("Write each diff into this folder")))]
    Batch(BatchArgs),
    /// Show how a package is reached, what blocks its fix, and what would free it
    #[command(after_help = "Examples:\n  lockmend why minimist\n  lockmend why CVE-2021-44906")]
    Why(WhyArgs),
    /// List the overrides that a project no longer needs, or remove them
    #[command(after_help = "Examples:\n  lockmend overrides\n  lockmend overrides --prune")]
    Overrides(OverridesArgs),
    /// List runs, newest first
    Runs,
    /// Show a run
    #[command(after_help = "Examples:\n  lockmend show 01KD --format markdown")]
    Show(RunArg),
    /// Check that a run's record is what lockmend wrote
    Verify(RunArg),
    /// Continue a run that was interrupted
    Resume {
        /// The run, or a prefix of its id [default: this project's latest unfinished run]
        run: Option<String>,
        #[command(flatten)]
        pull_request: PullRequestArgs,
    },
    /// Let a paused run go on, with fresh attempts and any permissions named
    #[command(after_help = "Examples:\n  lockmend approve 01KD --allow major --note 'agreed'")]
    Approve {
        #[command(flatten)]
        answer: AnswerArgs,
        #[command(flatten)]
        steering: SteeringArgs,
        #[command(flatten)]
        access: AccessArgs,
        #[command(flatten)]
        pull_request: PullRequestArgs,
    },
    /// End a paused run, and keep what it has delivered
    Reject(AnswerArgs),
    /// Restore the files that a run wrote to the working tree
    Undo(RunArg),
    /// Write a lockmend.toml, and a workflow for GitHub or GitLab
    Init(InitArgs),
    /// Manage the local copy of the advisories
    #[command(subcommand)]
    Advisories(AdvisoriesCommand),
    /// Remove old runs and caches
    Clean {
        /// How old they must be, such as 12h or 30d; 0 takes all that can go
        #[arg(long, value_name = "AGE", default_value = "7d", value_parser = values::duration)]
        older_than: Duration,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    Man,
}

#[derive(Debug, Args)]
pub(crate) struct ScanArgs {
    #[command(flatten)]
    pub(crate) project: ProjectArgs,
    #[command(flatten)]
    pub(crate) search: SearchArgs,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
    /// List every finding, however many screens that takes
    #[arg(long)]
    pub(crate) all: bool,
    /// Only findings that the project lacked at its merge base with this git revision
    #[arg(long, value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    since: Option<String>,
    /// Only findings that have a fixed release, and malware
    #[arg(long)]
    fixable: bool,
    /// A file of EPSS's scores, in place of any synced one
    #[arg(long, value_name = "FILE", env = "LOCKMEND_EPSS")]
    epss: Option<PathBuf>,
    /// A file of CISA's known exploited vulnerabilities, in place of any synced one
    #[arg(long, value_name = "FILE", env = "LOCKMEND_KEV")]
    kev: Option<PathBuf>,
}

impl ScanArgs {
    pub(crate) fn ranking(&self) -> Ranking {
        let mut ranking = Ranking::default();
        (ranking.since, ranking.only_fixable) = (self.since.clone(), self.fixable);
        let feeds = [(Feed::Epss, &self.epss), (Feed::Kev, &self.kev)];
        ranking.feeds.extend(feeds.into_iter().filter_map(|(feed, it)| Some((feed, it.clone()?))));
        ranking
    }
}

#[derive(Debug, Args)]
pub(crate) struct InitArgs {
    #[command(flatten)]
    pub(crate) project: ProjectArgs,
    /// Whose workflow to write [default: by the remote]
    #[arg(long, value_name = "NAME")]
    pub(crate) ci: Option<Ci>,
    /// Where runners download lockmend's archive
    #[arg(long, value_name = "URL", value_parser = values::address, requires = "archive_sha256")]
    pub(crate) archive_url: Option<Url>,
    /// That archive's SHA-256
    #[arg(long, value_name = "HEX", value_parser = values::sha256, requires = "archive_url")]
    pub(crate) archive_sha256: Option<String>,
    /// Replace a workflow that exists
    #[arg(long)]
    pub(crate) force: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(crate) enum Ci {
    Github,
    Gitlab,
}

#[derive(Debug, Args)]
pub(crate) struct FixArgs {
    #[command(flatten)]
    pub(crate) project: ProjectArgs,
    #[command(flatten)]
    pub(crate) search: SearchArgs,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
    /// Plan, then pause; `approve` carries the plan out
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Also put each breaking upgrade on a branch of its own, checked alone
    #[arg(long, requires = "branch", conflicts_with = "dry_run")]
    pub(crate) split: bool,
    /// Exit with 0 although findings are left, unless no fix could be checked
    #[arg(long)]
    pub(crate) pass_with_findings: bool,
    #[command(flatten)]
    pub(crate) start: StartArgs,
}

#[derive(Debug, Args)]
pub(crate) struct BatchArgs {
    /// A file of folders or git URLs, one a line
    pub(crate) list: PathBuf,
    /// How many repositories to work on at once [default: the cores, up to 4]
    #[arg(long, short, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Start new runs, whatever earlier batches did
    #[arg(long)]
    pub(crate) restart: bool,
    /// Whose lockfile counts; a repository that lacks it fails
    #[arg(long, value_name = "NAME")]
    pub(crate) manager: Option<ManagerName>,
    #[command(flatten)]
    pub(crate) search: SearchArgs,
    #[command(flatten)]
    pub(crate) filter: FilterArgs,
    /// Plan, then pause; `approve` carries a plan out
    #[arg(long)]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    pub(crate) start: StartArgs,
}

#[derive(Debug, Args)]
pub(crate) struct WhyArgs {
    /// A package, a name@version, or a CVE or GHSA id
    #[arg(value_name = "PACKAGE|ADVISORY")]
    pub(crate) name: String,
    #[command(flatten)]
    pub(crate) project: ProjectArgs,
}

#[derive(Debug, Args)]
pub(crate) struct OverridesArgs {
    #[command(flatten)]
    pub(crate) project: ProjectArgs,
    /// Remove them, if the project's checks then pass
    #[arg(long)]
    pub(crate) prune: bool,
    #[command(flatten)]
    pub(crate) start: StartArgs,
}

// The flags of every command that starts a run.
#[derive(Debug, Args)]
pub(crate) struct StartArgs {
    #[command(flatten)]
    pub(crate) delivery: DeliveryArgs,
    #[command(flatten)]
    pub(crate) pull_request: PullRequestArgs,
    #[command(flatten)]
    pub(crate) policy: PolicyArgs,
    #[command(flatten)]
    pub(crate) model: ModelArgs,
}

#[derive(Debug, Args)]
pub(crate) struct RunArg {
    /// The run, or a prefix of its id
    pub(crate) run: String,
}

#[derive(Debug, Args)]
pub struct AnswerArgs {
    /// The run, or a prefix of its id
    pub run: String,
    /// Answer only the pause that has this token, as `show --format json` gives it
    #[arg(long)]
    pub token: Option<String>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub note: String,
}

#[derive(Debug, Subcommand)]
pub(crate) enum AdvisoriesCommand {
    /// Download OSV's advisories, for --offline, and the feeds that rank findings
    Sync(SyncArgs),
}

#[derive(Debug, Args)]
pub(crate) struct SyncArgs {
    /// The folder of OSV's export that holds the ecosystem's all.zip [default: OSV's own]
    #[arg(long, value_name = "URL", env = "LOCKMEND_OSV_EXPORT_URL", hide_env_values = true)]
    #[arg(value_parser = values::address)]
    pub(crate) export_url: Option<Url>,
    /// EPSS's scores [default: FIRST's own, unless --export-url names a mirror]
    #[arg(long, value_name = "URL", env = "LOCKMEND_EPSS_URL", hide_env_values = true)]
    #[arg(value_parser = values::address)]
    pub(crate) epss_url: Option<Url>,
    /// The known exploited vulnerabilities [default: CISA's own, unless --export-url names a mirror]
    #[arg(long, value_name = "URL", env = "LOCKMEND_KEV_URL", hide_env_values = true)]
    #[arg(value_parser = values::address)]
    pub(crate) kev_url: Option<Url>,
    /// Whose ecosystem to download [default: the first]
    #[arg(long, value_name = "NAME")]
    pub(crate) manager: Option<ManagerName>,
}
