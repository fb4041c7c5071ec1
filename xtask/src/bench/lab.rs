//! What every row shares: the programs, where each is aimed, and the rounds.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::table::left_out;
use super::timing::{Proof, Series, Side, Step};
use super::{Speed, cargo};

const YARN: &str = "yarn@1.22.22";

pub(super) struct Lab {
    lockmend: PathBuf,
    cache: PathBuf,
    scratch: TempDir,
    runs: u16,
    advisories: Option<PathBuf>,
    large_advisories: Option<PathBuf>,
    audit_server: Option<String>,
}

impl Lab {
    pub(super) fn open(speed: &Speed, target: &Path, cache: &Path) -> Result<Self> {
        let real = |path: &Option<PathBuf>| path.as_ref().map(fs_err::canonicalize).transpose();
        let (advisories, large_advisories) =
            (real(&speed.advisories)?, real(&speed.large_advisories)?);
        let scratch = tempfile::tempdir()?;
        if let Some(zip) = &advisories {
            let database = scratch.path().join("osv-scanner/npm");
            fs_err::create_dir_all(&database)?;
            fs_err::copy(zip, database.join("all.zip"))?;
        }
        Ok(Self {
            lockmend: real(&speed.binary)?.map_or_else(|| build(target), Ok)?,
            cache: std::path::absolute(cache)?,
            scratch,
            runs: speed.runs.get(),
            advisories,
            large_advisories,
            audit_server: speed.audit_server.clone(),
        })
    }

    pub(super) fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub(super) fn cache(&self) -> &Path {
        &self.cache
    }

    /// How many rounds there are.
    pub(super) fn runs(&self) -> f64 {
        self.runs.into()
    }

    /// A folder that holds Yarn 1. The first call installs it.
    pub(super) fn yarn(&self) -> Result<PathBuf> {
        let home = self.cache.join(YARN);
        // lockmend takes no manager from a `node_modules/.bin`.
        let bin = home.join("bin");
        if !bin.join("yarn").exists() {
            fs_err::create_dir_all(&bin)?;
            let install = format!("npm install --ignore-scripts --no-save --prefix=. {YARN}");
            self.shell(&install).run_in(&home, self.scratch())?;
            fs_err::os::unix::fs::symlink("../node_modules/yarn/bin/yarn.js", bin.join("yarn"))?;
        }
        Ok(bin)
    }

    pub(super) fn advisories(&self) -> Result<&Path> {
        self.advisories.as_deref().ok_or_else(|| left_out("it needs --advisories"))
    }

    pub(super) fn large_advisories(&self) -> Result<&Path> {
        self.large_advisories.as_deref().ok_or_else(|| left_out("it needs --large-advisories"))
    }

    fn audit_server(&self, peer: &str) -> Result<&str> {
        self.audit_server.as_deref().ok_or_else(|| left_out(format!("{peer} needs --audit-server")))
    }

    pub(super) fn lockmend(&self, args: &[&str], advisories: &Path) -> Step {
        self.lockmend_with(args, advisories, &self.cache.join("lockmend"))
    }

    pub(super) fn lockmend_with(&self, args: &[&str], advisories: &Path, cache: &Path) -> Step {
        Step::new(&self.lockmend, Proof::Report("schema"))
            .args(args)
            .args(["--quiet", "--format=json"])
            .option("--advisories", advisories)
            .option("--cache-dir", cache)
            .option("--state-dir", self.scratch().join("state"))
    }

    /// A package manager, which neither audits nor looks for another version of itself.
    pub(super) fn manager(&self, name: &str, proof: Proof) -> Result<Step> {
        Ok(self.quiet(Step::new(installed(name)?, proof)))
    }

    pub(super) fn shell(&self, command: &str) -> Step {
        self.quiet(Step::new("sh", Proof::Success).args(["-c", command]))
    }

    fn quiet(&self, step: Step) -> Step {
        step.env("CI", "true")
            .env("DO_NOT_TRACK", "1")
            .env("npm_config_cache", self.cache.join("npm"))
            .env("npm_config_audit", "false")
            .env("npm_config_fund", "false")
            .env("npm_config_update_notifier", "false")
            .env("npm_config_manage_package_manager_versions", "false")
            .env("npm_config_package_manager_strict", "false")
            .env("pnpm_config_update_notifier", "false")
            .env("pnpm_config_pm_on_fail", "ignore")
    }

    /// `audit` of npm or pnpm, whose report has the key `key`.
    pub(super) fn audit(&self, manager: &str, key: &'static str) -> Result<Step> {
        let server = self.audit_server(&format!("{manager} audit"))?;
        let step = self.manager(manager, Proof::Report(key))?.env("npm_config_audit", "true");
        Ok(step.args(["audit", "--json"]).option("--registry", server))
    }

    fn osv_scanner(&self, key: &'static str) -> Result<Step> {
        let step = Step::new(installed("osv-scanner")?, Proof::Report(key));
        Ok(step.env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", self.scratch()))
    }

    pub(super) fn osv_scan(&self, lockfile: &str) -> Result<Step> {
        let args = ["scan", "source", "--offline", "--format=json", "--lockfile", lockfile];
        Ok(self.osv_scanner("results")?.args(args))
    }

    /// For a bundled dependency it calls deps.dev whatever its flags say. The audit server, as its
    /// proxy for every host but the registry's, refuses that.
    pub(super) fn osv_fix(&self, lockfile: &str) -> Result<Step> {
        let proxy = self.audit_server("osv-scanner fix")?;
        let registry = npm_registry()?;
        let host = registry.split('/').nth(2).context("npm names no registry")?;
        Ok((self.osv_scanner("strategy")?)
            .args(["fix", "--offline-vulnerabilities", "--data-source=native"])
            .args(["--strategy=in-place", "--format=json", "--lockfile", lockfile])
            .env("HTTPS_PROXY", proxy)
            .env("NO_PROXY", host))
    }

    /// Runs each side once to warm its caches, then times them all in each of several rounds.
    pub(super) fn compare(&self, sides: &[Side]) -> Result<Vec<Series>> {
        for side in sides {
            side.run(self.scratch())?;
        }
        self.rounds(sides)
    }

    /// The sides take turns to go first.
    pub(super) fn rounds(&self, sides: &[Side]) -> Result<Vec<Series>> {
        let series = |side: &Side| Series { name: side.name.clone(), samples: Vec::new() };
        let mut all: Vec<_> = sides.iter().map(series).collect();
        for round in 0..usize::from(self.runs) {
            for at in (0..sides.len()).map(|turn| (round + turn) % sides.len()) {
                all[at].samples.push(sides[at].run(self.scratch())?);
            }
        }
        Ok(all)
    }
}

fn installed(program: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|it| it.join(program)).find(|it| it.is_file());
    found.ok_or_else(|| left_out(format!("{program} is not on PATH")))
}

fn build(target: &Path) -> Result<PathBuf> {
    let status = cargo()?.args(["build", "--release", "--package", "lockmend"]).status()?;
    ensure!(status.success(), "the release build failed");
    Ok(target.join("release/lockmend"))
}

/// The registry that npm is configured with.
pub(super) fn npm_registry() -> Result<String> {
    let output = Command::new("npm").args(["config", "get", "registry"]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
