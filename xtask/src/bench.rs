//! `cargo xtask bench`: the scorecard or, with `--projects` or `--row`, the speed table.

mod commit;
mod fix;
mod lab;
mod project;
mod scale;
mod scan;
mod synthetic;
mod table;
mod timing;

use std::env;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use cargo_metadata::MetadataCommand;
use clap::{Args, ValueEnum};

use self::lab::Lab;
use self::project::Project;
use self::table::{Figure, Row, Table};

#[derive(Args)]
pub(crate) struct Bench {
    /// The form of the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Where each tool keeps its downloads [default: `bench` in the target folder]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Keep the cases' results here, and reuse them; a change of code or fixture goes unseen
    #[arg(long, value_name = "DIR", conflicts_with = "Speed")]
    scores: Option<PathBuf>,
    #[command(flatten)]
    speed: Speed,
}

#[derive(Args)]
#[command(next_help_heading = "Speed")]
struct Speed {
    /// Measure on copies of this project, or of each project in this folder; may be repeated
    #[arg(long, value_name = "DIR", requires = "advisories")]
    projects: Vec<PathBuf>,
    /// Measure only this row; may be repeated
    #[arg(long = "row", value_enum, value_name = "ROW")]
    rows: Vec<Row>,
    /// The OSV zip that lockmend and osv-scanner read
    #[arg(long, value_name = "ZIP", requires = "projects")]
    advisories: Option<PathBuf>,
    /// A much larger OSV zip, for the `index` row
    #[arg(long, value_name = "ZIP", requires = "projects")]
    large_advisories: Option<PathBuf>,
    /// A registry that answers audits from the same advisories, and refuses to be a proxy
    #[arg(long, value_name = "URL", requires = "projects")]
    audit_server: Option<String>,
    /// How many times each side is timed, after one run that warms its caches
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZeroUsize,
    /// Measure this lockmend [default: make a release build]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

type OnProject = fn(&Lab, &Project, &mut Vec<Figure>) -> Result<()>;

impl Bench {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let metadata = MetadataCommand::new().no_deps().exec()?;
        let target = metadata.target_directory.as_std_path();
        let cache = self.cache_dir.clone().unwrap_or_else(|| target.join("bench"));
        if self.speed.projects.is_empty() && self.speed.rows.is_empty() {
            return self.score(metadata.workspace_root.as_std_path(), &cache);
        }
        let table = self.speed.measure(target, &cache)?;
        match self.format {
            Format::Text => print!("{table}"),
            Format::Json => println!("{:#}", table.to_json()),
        }
        Ok(ExitCode::from(table.exit_code()))
    }

    /// The harness is a program of its own, so that the other tasks never wait for the plugin to build.
    fn score(&self, root: &Path, cache: &Path) -> Result<ExitCode> {
        let mut harness = cargo()?;
        harness.args(["run", "--quiet", "--package", "bench-harness", "--"]);
        harness.arg("--cases").arg(root.join("crates/bench/cases"));
        harness.arg("--fixtures").arg(root.join("fixtures"));
        harness.arg("--advisories").arg(root.join("fixtures/advisories"));
        harness.arg("--cache-dir").arg(cache.join("lockmend"));
        if let Some(scores) = &self.scores {
            harness.arg("--scores").arg(scores);
        }
        if matches!(self.format, Format::Json) {
            harness.arg("--format=json");
        }
        Ok(ExitCode::from(match harness.status().context("cannot run cargo")?.code() {
            Some(0) => 0,
            Some(1) => 1,
            _ => 2,
        }))
    }
}

impl Speed {
    fn measure(&self, target: &Path, cache: &Path) -> Result<Table> {
        let projects = Project::all_in(&self.projects)?;
        let lab = Lab::open(self, target, cache)?;
        let mut table = Table::default();
        for &row in if self.rows.is_empty() { Row::value_variants() } else { &self.rows } {
            let measure: OnProject = match row {
                Row::Scan => scan::against_peers,
                Row::Index => scan::against_more_advisories,
                Row::DryRun => fix::dry_run,
                Row::Fix => fix::first_attempt,
                Row::Commit => {
                    table.add(row, "checkpoint", commit::measure);
                    continue;
                }
                Row::Scale => {
                    for shape in synthetic::Shape::ALL {
                        table.add(row, &shape.to_string(), |out| scale::measure(&lab, shape, out));
                    }
                    continue;
                }
            };
            if projects.is_empty() {
                table.add(row, "", |_| Err(table::left_out("it needs --projects")));
            }
            for project in &projects {
                table.add(row, &project.name, |out| measure(&lab, project, out));
            }
        }
        Ok(table)
    }
}

fn cargo() -> Result<Command> {
    Ok(Command::new(env::var_os("CARGO").context("run it as `cargo xtask bench`")?))
}
