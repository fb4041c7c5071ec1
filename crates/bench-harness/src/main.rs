//! Scores the local npm plugin on a folder of cases. `cargo xtask bench` runs it on the project's own.
#![expect(clippy::print_stdout, clippy::print_stderr, reason = "it reports to the terminal")]

use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use bench::{Runner, Scorecard, Suite};
use clap::{Parser, ValueEnum};
use plugin_npm::{SutConfig, build_local_sut};

/// Exits 1 when a case does not end as expected, and 2 when none can run.
#[derive(Parser)]
struct Harness {
    /// A folder with one file for each case
    #[arg(long, value_name = "DIR")]
    cases: PathBuf,
    /// The folder of the projects that the cases name
    #[arg(long, value_name = "DIR")]
    fixtures: PathBuf,
    /// An OSV file, folder or zip
    #[arg(long, value_name = "PATH")]
    advisories: PathBuf,
    /// Where downloads are kept
    #[arg(long, value_name = "DIR")]
    cache_dir: PathBuf,
    /// Keep results here, and reuse them while the system's and the case's digests stay the same
    #[arg(long, value_name = "DIR")]
    scores: Option<PathBuf>,
    /// How many cases run at once
    #[arg(long, value_name = "N", default_value = "2")]
    jobs: NonZeroUsize,
    /// How long one case may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u64,
    /// The form of the scorecard
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Harness {
    async fn score(self) -> Result<Scorecard> {
        let suite = Suite::load(&self.cases)?;
        let state = tempfile::tempdir()?;
        let mut config = SutConfig::new(state.path(), self.cache_dir);
        config.fixtures_root = self.fixtures;
        config.advisories = Some(self.advisories);
        config.environment = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let sut = Arc::new(build_local_sut(config)?);

        let mut runner = Runner::new(self.jobs, Duration::from_secs(self.timeout));
        runner.cache = self.scores;
        // Dropping the run ends the package managers that it started.
        tokio::select! {
            scorecard = runner.run(sut, &suite) => Ok(scorecard),
            _ = tokio::signal::ctrl_c() => bail!("interrupted"),
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let harness = Harness::parse();
    let format = harness.format;
    match harness.score().await {
        Ok(scorecard) => {
            match format {
                Format::Text => print!("{scorecard}"),
                Format::Json => println!("{}", scorecard.to_json()),
            }
            ExitCode::from(u8::from(!scorecard.all_passed()))
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
