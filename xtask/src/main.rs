//! Fences, tidy checks and long-running trials.
//!
//! A task is a module, a variant of [`Task`] and an arm in [`Task::run`].
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "tasks report to the terminal")]

mod api;
mod bench;
mod crash;
mod determinism;
mod dist;
mod fence;
mod fleet;
mod layer;
mod locks;
mod source;
mod tidy;
mod violation;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser};

use crate::workspace::Workspace;

/// Checks and trials for lockmend's developers. Exits 1 when a check fails, and 2 when it cannot run.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Check that the stable crates' API has no breaking change
    Api(api::Api),
    /// Score the cases, or measure speed beside other tools
    Bench(bench::Bench),
    /// Kill lockmend at random moments, and check that each run resumes
    Crash(crash::Crash),
    /// Check that concurrent runs of one case give one result, with real package managers
    Determinism(determinism::Determinism),
    /// Build a release archive and npm packages
    Dist(dist::Dist),
    /// Check that every crate stays inside its layer
    Fence(Root),
    /// Kill and freeze the workers of a fleet, crash its database, and check every run
    Fleet(fleet::Fleet),
    /// Fix generated projects with real package managers, or lock a folder's with no move
    Locks(locks::Locks),
    /// Check file sizes, module docs, manifests and the manual
    Tidy(Root),
}

impl Task {
    fn run(self) -> Result<ExitCode> {
        match self {
            Self::Api(api) => api.run(),
            Self::Bench(bench) => bench.run(),
            Self::Crash(crash) => crash.run(),
            Self::Determinism(trial) => trial.run(),
            Self::Dist(dist) => dist.run(),
            Self::Fence(root) => Ok(violation::report("fence", fence::check(&root.load()?)?)),
            Self::Fleet(trial) => trial.run(),
            Self::Locks(trial) => trial.run(),
            Self::Tidy(root) => Ok(violation::report("tidy", tidy::check(&root.load()?)?)),
        }
    }
}

#[derive(Args)]
struct Root {
    /// The workspace to check [default: the one around the current folder]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Root {
    fn load(&self) -> Result<Workspace> {
        Workspace::load(self.root.as_deref())
    }
}

fn main() -> ExitCode {
    Task::parse().run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
