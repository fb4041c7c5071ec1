//! `cargo xtask fleet`: the fleet's fault trial, with many more repositories.

use std::env;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::{Args, value_parser};

#[derive(Args)]
pub(crate) struct Fleet {
    /// How many repositories to fix; a worker is killed for every five
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u32).range(4..))]
    repositories: u32,
}

impl Fleet {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let status = Command::new(env::var_os("CARGO").context("run it as `cargo xtask fleet`")?)
            .args(["test", "--workspace", "--test", "servers", "--", "trial::", "--no-capture"])
            .env("LOCKMEND_TRIAL_REPOSITORIES", self.repositories.to_string())
            .status()
            .context("cannot run cargo")?;
        Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
