//! Runs a step.

use std::collections::BTreeSet;
use std::process::Stdio;

use crate::transcript::Transcript;
use crate::{Ending, Error, Gap, Outcome, Step};

/// The means of confinement that this machine offers. Detect it once and clone it.
#[derive(Clone, Debug)]
pub struct Sandbox {
    gaps: BTreeSet<Gap>,
}

impl Sandbox {
    /// Finds the strongest confinement that works here.
    pub fn detect() -> Result<Self, Error> {
        Ok(Self::off())
    }

    /// Confines nothing. Steps keep their environment, limits and private folders.
    pub fn off() -> Self {
        Self { gaps: BTreeSet::from([Gap::Confinement]) }
    }

    /// What this sandbox lacks. It is empty under full confinement.
    pub fn gaps(&self) -> BTreeSet<Gap> {
        self.gaps.clone()
    }

    /// Runs `step` to its end.
    pub async fn run(&self, step: &Step) -> Result<Outcome, Error> {
        let private = tempfile::tempdir()?;
        let child = tokio::process::Command::new(&step.program)
            .args(&step.args)
            .current_dir(&step.folder)
            .env_clear()
            .envs([("HOME", private.path()), ("TMPDIR", private.path())])
            .envs(&step.environment)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(|source| Error::Start { program: step.program.clone(), source })?;
        let (mut output, mut stdout) = (Transcript::default(), Transcript::default());
        let ending = match tokio::time::timeout(step.time_limit, child.wait_with_output()).await {
            Ok(finished) => {
                let finished = finished?;
                stdout.push(&finished.stdout);
                output.push(&finished.stdout);
                output.push(&finished.stderr);
                Ending::of(finished.status)
            }
            Err(_) => Ending::TimedOut(step.time_limit),
        };
        Ok(Outcome { ending, output: output.into_text(), stdout: stdout.into_text() })
    }
}
