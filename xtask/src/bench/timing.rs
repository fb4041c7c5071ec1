//! Times commands, and compares them round by round.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

/// A folder of the scratch folder that does not exist when a side starts.
pub(super) const FRESH: &str = "fresh";

/// How a command shows that it did its work. One that fails quickly must never count as fast.
#[derive(Clone, Copy)]
pub(super) enum Proof {
    Success,
    /// Scanners exit 1 both on findings and on faults, so the JSON they print must have this key.
    Report(&'static str),
}

impl Proof {
    fn holds(self, exit_code: Option<i32>, report: &Value) -> bool {
        match self {
            Self::Success => exit_code == Some(0),
            Self::Report(key) => matches!(exit_code, Some(0 | 1)) && report.get(key).is_some(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Step {
    words: Vec<OsString>,
    environment: Vec<(&'static str, OsString)>,
    proof: Proof,
}

impl Step {
    pub(super) fn new(program: impl AsRef<OsStr>, proof: Proof) -> Self {
        Self { words: vec![program.as_ref().into()], environment: Vec::new(), proof }
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.words.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub(super) fn option(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.args([name.as_ref(), value.as_ref()])
    }

    pub(super) fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name, value.as_ref().into()));
        self
    }

    /// Runs it in `folder` itself, to prepare something.
    pub(super) fn run_in(&self, folder: &Path, scratch: &Path) -> Result<()> {
        self.run(folder, &scratch.join("usage"), &mut Sample::default())
    }

    /// Runs it in `folder`, and adds what it cost to `sample`.
    fn run(&self, folder: &Path, usage: &Path, sample: &mut Sample) -> Result<()> {
        let mut command = Command::new("time");
        command.args(["--quiet", "--format=%U %S %M", "--output"]).arg(usage).args(&self.words);
        command.envs(self.environment.clone()).current_dir(folder).stdin(Stdio::null());
        let start = Instant::now();
        let output = command.output().context("cannot run `time`; install GNU time")?;
        sample.wall += start.elapsed().as_secs_f64();

        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        ensure!(
            self.proof.holds(output.status.code(), &report),
            "`{}` failed ({}):\n{}\n{}",
            self.words.join(" ".as_ref()).display(),
            output.status,
            tail(&output.stdout),
            tail(&output.stderr)
        );
        let usage = fs_err::read_to_string(usage)?;
        let numbers: Result<Vec<f64>, _> = usage.split_whitespace().map(str::parse).collect();
        let Ok(&[user, system, kibibytes]) = numbers.as_deref() else {
            bail!("GNU time wrote {usage:?}");
        };
        sample.cpu += user + system;
        sample.megabytes = sample.megabytes.max(kibibytes * 1024.0 / 1e6);
        sample.report = report;
        Ok(())
    }
}

fn tail(output: &[u8]) -> String {
    String::from_utf8_lossy(&output[output.len().saturating_sub(600)..]).trim().to_owned()
}

/// One of the things that are compared.
#[derive(Clone)]
pub(super) struct Side {
    pub(super) name: String,
    /// Every run starts from a new copy of this folder. Copying is not timed.
    pub(super) project: PathBuf,
    pub(super) steps: Vec<Step>,
}

impl Side {
    pub(super) fn run(&self, scratch: &Path) -> Result<Sample> {
        let copy = scratch.join("project");
        for folder in [&copy, &scratch.join(FRESH)].into_iter().filter(|it| it.exists()) {
            fs_err::remove_dir_all(folder)?;
        }
        let copied = Command::new("cp").arg("-a").arg(&self.project).arg(&copy).status()?;
        ensure!(copied.success(), "cannot copy {}", self.project.display());
        // Otherwise a side that syncs would pay for writing out the copy.
        Command::new("sync").status()?;
        let mut sample = Sample::default();
        for step in &self.steps {
            step.run(&copy, &scratch.join("usage"), &mut sample)?;
        }
        Ok(sample)
    }
}

/// What one run of a side cost. Times are in seconds.
#[derive(Default)]
pub(super) struct Sample {
    pub(super) wall: f64,
    pub(super) cpu: f64,
    /// The peak resident memory of its largest process.
    pub(super) megabytes: f64,
    /// The JSON that its last step printed.
    pub(super) report: Value,
}

/// A side's samples, one for each round.
pub(super) struct Series {
    pub(super) name: String,
    pub(super) samples: Vec<Sample>,
}

impl Series {
    pub(super) fn median(&self, of: impl Fn(&Sample) -> f64) -> f64 {
        median(self.samples.iter().map(of).collect())
    }

    /// A part of each run, as if it were a run's whole time.
    pub(super) fn part(&self, of: impl Fn(&Sample) -> f64) -> Self {
        self.timed(self.samples.iter().map(of))
    }

    /// The same, less that part of `other`'s run in the same round.
    pub(super) fn less(&self, other: &Self, of: impl Fn(&Sample) -> f64) -> Self {
        self.timed(self.samples.iter().zip(&other.samples).map(|(a, b)| of(a) - of(b)))
    }

    fn timed(&self, times: impl Iterator<Item = f64>) -> Self {
        let samples = times.map(|wall| Sample { wall, ..Sample::default() }).collect();
        Self { name: self.name.clone(), samples }
    }

    /// The median, over the rounds, of this side's cost divided by `other`'s.
    pub(super) fn over(&self, other: &Self, of: impl Fn(&Sample) -> f64) -> f64 {
        median(self.samples.iter().zip(&other.samples).map(|(a, b)| of(a) / of(b)).collect())
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (wall, cpu) = (self.median(|it| it.wall), self.median(|it| it.cpu));
        let memory = self.median(|it| it.megabytes);
        write!(f, "{}: {wall:.3} s, {cpu:.2} s of CPU, {memory:.0} MB", self.name)
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Proof, Sample, Series};

    #[test]
    fn a_scanner_that_failed_is_not_timed() {
        let proof = Proof::Report("advisories");
        assert!(proof.holds(Some(1), &json!({ "advisories": {} })));
        assert!(!proof.holds(Some(1), &json!({ "error": "connection refused" })));
        assert!(!proof.holds(Some(2), &json!({ "advisories": {} })));
    }

    #[test]
    fn a_ratio_is_taken_within_each_round() {
        let series = |walls: [f64; 4]| Series {
            name: String::new(),
            samples: walls.map(|wall| Sample { wall, ..Sample::default() }).into(),
        };
        // The rounds give 2, 4, 100 and 1. The sides' own medians would give 5.3.
        let (slow, fast) = (series([2.0, 8.0, 100.0, 8.0]), series([1.0, 2.0, 1.0, 8.0]));
        assert_eq!(slow.over(&fast, |it| it.wall).to_string(), "3");
    }
}
