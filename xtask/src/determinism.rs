//! `cargo xtask determinism`: concurrent runs of one case, with real managers, give one result.
//!
//! The trial is a program of its own, so that the fences still run when the plugin does not compile.

use std::env;
use std::process::{Command, ExitCode};

use anyhow::Result;
use cargo_metadata::MetadataCommand;
use clap::{Args, value_parser};

#[derive(Args)]
pub(crate) struct Determinism {
    /// How many runs of each fixture start at once
    #[arg(long, default_value_t = 50, value_parser = value_parser!(u32).range(2..))]
    runs: u32,
    /// Try this project of `fixtures` alone; may be repeated [default: every one]
    #[arg(long, value_name = "NAME")]
    fixture: Vec<String>,
}

impl Determinism {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let target = MetadataCommand::new().no_deps().exec()?.target_directory;
        let trial = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
            .args(["run", "--quiet", "--bin", "determinism", "--"])
            .arg(target.join("tmp/scenarios-cache"))
            .arg(self.runs.to_string())
            .args(self.fixture)
            .status()?;
        Ok(match trial.code() {
            Some(0) => ExitCode::SUCCESS,
            Some(1) => ExitCode::FAILURE,
            _ => ExitCode::from(2),
        })
    }
}
