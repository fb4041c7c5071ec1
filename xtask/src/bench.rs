//! `cargo xtask bench`: the scorecard or, with `--projects` or `--row`, the speed table.

mod commit;
mod culprits;
mod faults;
mod fix;
mod install;
mod lab;
mod planning;
mod project;
mod scale;
mod scan;
mod subject;
mod synthetic;
mod table;
mod timing;

use std::env;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use cargo_metadata::MetadataCommand;
use clap::{Args, ValueEnum};

use self::lab::Lab;
use self::project::{Manager, Project};
use self::subject::Subject;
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
    runs: NonZeroU16,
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
type OnSubject = fn(&Lab, &Subject, &mut Vec<Figure>) -> Result<()>;

impl Bench {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let metadata = MetadataCommand::new().no_deps().exec()?;
        let target = metadata.target_directory.as_std_path();
        let cache = self.cache_dir.clone().unwrap_or_else(|| target.join("bench"));
        if self.speed.projects.is_empty() && self.speed.rows.is_empty() {
            return self.score(metadata.workspace_root.as_std_path(), &cache);
        }
        let mut table = Table::new(match self.format {
            Format::Text => |row| print!("{row}"),
            Format::Json => |row| eprint!("{row}"),
        });
        self.speed.measure(target, &cache, &mut table)?;
        if matches!(self.format, Format::Json) {
            println!("{:#}", table.to_json());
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
    fn measure(&self, target: &Path, cache: &Path, table: &mut Table) -> Result<()> {
        let projects = Project::all_in(&self.projects)?;
        let lab = &Lab::open(self, target, cache)?;
        for &row in if self.rows.is_empty() { Row::value_variants() } else { &self.rows } {
            let mut each = Each { lab, projects: &projects, table, row };
            match row {
                Row::Scan => each.project(scan::against_peers),
                Row::Index => each.project(scan::against_more_advisories),
                Row::DryRun => each.project(fix::dry_run),
                Row::Fix => each.project(fix::first_attempt),
                Row::Commit => table.add(row, "checkpoint", commit::measure),
                Row::Scale => {
                    for shape in synthetic::Shape::ALL {
                        table.add(row, &shape.to_string(), |out| scale::measure(lab, shape, out));
                    }
                }
                Row::Planning => {
                    for growth in planning::Growth::ALL {
                        table.add(row, growth.name(), |out| planning::measure(lab, growth, out));
                    }
                }
                Row::Faults => table.add(row, "all", |out| faults::measure(lab, &projects, out)),
                Row::Suspects => table.add(row, "generated", |out| culprits::test_runs(lab, out)),
                Row::Culprits => each.or_made_up(Manager::Npm, 200, culprits::against_floor),
                Row::Probe => each.or_made_up(Manager::Npm, 200, culprits::probe_install),
                Row::YarnLock => each.or_made_up(Manager::Yarn, 1_300, install::yarn_lock),
                // A loopback registry is as quick as a cache, so no made-up project would do.
                Row::FirstRun => each.project(|lab, project, out| {
                    install::first_run(lab, &Subject::given(lab, project)?, out)
                }),
            }
        }
        Ok(())
    }
}

/// One row, which is measured on each of the projects.
struct Each<'a> {
    lab: &'a Lab,
    projects: &'a [Project],
    table: &'a mut Table,
    row: Row,
}

impl Each<'_> {
    fn project(&mut self, measure: OnProject) {
        if self.projects.is_empty() {
            self.table.add(self.row, "", |_| Err(table::left_out("it needs --projects")));
        }
        for project in self.projects {
            self.table.add(self.row, &project.name, |out| measure(self.lab, project, out));
        }
    }

    /// If there are none, on one that is made up for `manager`, with so many `packages`.
    fn or_made_up(&mut self, manager: Manager, packages: usize, measure: OnSubject) {
        let lab = self.lab;
        if self.projects.is_empty() {
            self.table.add(self.row, &format!("generated, {packages} packages"), |out| {
                measure(lab, &Subject::made_up(lab, manager, packages)?, out)
            });
        }
        for project in self.projects {
            self.table.add(self.row, &project.name, |out| {
                measure(lab, &Subject::given(lab, project)?, out)
            });
        }
    }
}

fn cargo() -> Result<Command> {
    Ok(Command::new(env::var_os("CARGO").context("run it as `cargo xtask bench`")?))
}
