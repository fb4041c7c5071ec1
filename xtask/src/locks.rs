//! `cargo xtask locks`: real managers judge lockmend's lockfiles, for generated projects or a folder's.

use std::env;
use std::io::{BufRead as _, BufReader};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;

const SEEDS_TEST: &str = "lock::stories::every_generated_project_is_fixed";
const FOLDER_TEST: &str = "lock::corpus::no_move_changes_no_project_in_a_folder";

#[derive(Args)]
pub(crate) struct Locks {
    /// How many projects to generate
    #[arg(long, value_name = "N", default_value = "500")]
    seeds: NonZeroU32,
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    from: u32,
    /// Lock each project below this folder with no move, in place of generated ones
    #[arg(long, value_name = "DIR", conflicts_with_all = ["seeds", "from"])]
    folder: Option<PathBuf>,
}

impl Locks {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let Self { seeds, from, folder } = self;
        let name = if folder.is_some() { FOLDER_TEST } else { SEEDS_TEST };
        let folder = folder.map(fs_err::canonicalize).transpose()?;
        let mut test = Command::new(env::var_os("CARGO").context("run it as `cargo xtask locks`")?)
            .args(["test", "--package", "npm-tools", "--test", "it", "--"])
            .args(["--exact", name, "--include-ignored", "--no-capture", "--quiet"])
            .env("LOCKMEND_LOCKS_SEEDS", seeds.to_string())
            .env("LOCKMEND_LOCKS_FROM", from.to_string())
            .envs(folder.iter().map(|folder| ("LOCKMEND_LOCKS_FOLDER", folder)))
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let (mut ended, mut fixed, mut failed, mut counted) = (0, 0, 0, false);
        for line in BufReader::new(test.stdout.take().context("cargo has no output")?).lines() {
            let line = line?;
            if line.starts_with("seed ") {
                ended += 1;
                fixed += u32::from(line.ends_with(", ok"));
                failed += u32::from(line.contains(", FAILED"));
            }
            counted |= line.starts_with("counts: ");
            println!("{line}");
        }
        let passed = test.wait()?.success();
        if folder.is_none() {
            let void = ended - fixed - failed;
            println!("locks: {fixed} fixed, {failed} failed and {void} void, from seed {from}");
        }
        // Cargo also succeeds when no test has the name.
        ensure!(!passed || counted || ended == seeds.get(), "{name} did not run to its end");
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
