//! The determinism property with real managers and checks. `cargo xtask determinism` runs this.
#![expect(clippy::print_stdout, reason = "the trial reports to the terminal")]

use std::convert::identity;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use scenarios::determinism::Sample;
use scenarios::{FIXTURES, fixture_config};

const TIME_FOR_EACH_RUN: Duration = Duration::from_mins(5);

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [cache, runs, named @ ..] = &args[..] else { bail!("expected CACHE RUNS [FIXTURE]...") };
    let runs = runs.parse()?;
    let fixtures = match named {
        [] => FIXTURES.to_vec(),
        named => named.iter().map(String::as_str).collect(),
    };
    for fixture in fixtures {
        let state = tempfile::tempdir()?;
        let config = fixture_config(state.path(), Path::new(cache));
        let sample = Sample::draw(fixture)?;
        let result = sample.check(config, identity, runs, TIME_FOR_EACH_RUN * runs).await?;
        println!("{fixture}: {runs} concurrent runs, one result\n{result}");
    }
    Ok(())
}
