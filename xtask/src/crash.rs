//! `cargo xtask crash`: the test that kills lockmend at random moments, with many more kills.

use std::env;
use std::io::{BufRead as _, BufReader};
use std::num::NonZeroU32;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;

const TEST: &str = "crash::random::a_kill_at_a_random_moment_loses_nothing";

#[derive(Args)]
pub(crate) struct Crash {
    /// How many runs to kill
    #[arg(long, value_name = "N", default_value = "200")]
    kills: NonZeroU32,
    /// Picks the moments, each as a share of an undisturbed run's length
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

impl Crash {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let Self { kills, seed } = self;
        let mut test = Command::new(env::var_os("CARGO").context("run it as `cargo xtask crash`")?)
            .args(["test", "--package", "lockmend", "--test", "it", "--"])
            .args(["--exact", TEST, "--no-capture", "--quiet"])
            .env("LOCKMEND_CRASH_KILLS", kills.to_string())
            .env("LOCKMEND_CRASH_SEED", seed.to_string())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let mut made = 0;
        for line in BufReader::new(test.stdout.take().context("cargo has no output")?).lines() {
            let line = line?;
            made += u32::from(line.starts_with("kill "));
            println!("{line}");
        }
        if !test.wait()?.success() {
            return Ok(ExitCode::FAILURE);
        }
        // Cargo also succeeds when no test has the name, as on a system other than GNU/Linux.
        ensure!(made == kills.get(), "{TEST} made {made} of {kills} kills; it needs GNU/Linux");
        println!("crash: all {kills} killed runs ended like one never killed (seed {seed})");
        Ok(ExitCode::SUCCESS)
    }
}
