//! A made-up machine in the worst layout: the copy and the cache lie inside the state folder,
//! which lies inside the home, which lies inside a readable folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use sandbox::{Confinement, Outcome, Step};
use tempfile::TempDir;

pub(crate) const COPY: &str = "readable/hôme dir/state/copy";
pub(crate) const CACHE: &str = "readable/hôme dir/state/cache";
pub(crate) const HOME: &str = "readable/hôme dir";
pub(crate) const STATE: &str = "readable/hôme dir/state";

/// The real Node, behind any version manager's shim.
pub(crate) static NODE: LazyLock<PathBuf> = LazyLock::new(|| {
    locate("node", &["-p", "process.execPath"]).expect("these tests need Node on PATH")
});

pub(crate) fn locate(program: &str, args: &[&str]) -> Option<PathBuf> {
    let output = Command::new(program).args(args).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The folder that holds a program's `bin`.
pub(crate) fn prefix(program: &Path) -> &Path {
    program.ancestors().nth(2).unwrap()
}

pub(crate) struct World(TempDir);

impl World {
    pub(crate) fn new() -> Self {
        let world = Self(tempfile::tempdir().unwrap());
        for folder in [COPY, CACHE, HOME, STATE, "readable", "elsewhere"] {
            fs_err::create_dir_all(world.path(folder)).unwrap();
            fs_err::write(world.path(folder).join("file"), "precious").unwrap();
        }
        world
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn confinement(&self) -> Confinement {
        Confinement::default()
            .writable([self.path(COPY)])
            .readable([self.path(CACHE), self.path("readable"), prefix(&NODE).to_owned()])
            .hidden([self.path(HOME), self.path(STATE)])
    }

    pub(crate) fn step(&self, program: impl Into<PathBuf>) -> Step {
        Step::new(program, self.path(COPY))
            .envs([("PATH", "/usr/bin:/bin")])
            .time_limit(Duration::from_mins(2))
            .confined(self.confinement())
    }

    pub(crate) fn shell(&self, script: &str) -> Step {
        self.step("sh").args(["-c", script])
    }

    pub(crate) fn node(&self, script: &str) -> Step {
        self.step(&*NODE).args(["-e", script])
    }
}

/// The standard output of a step that must have succeeded.
#[track_caller]
pub(crate) fn stdout(outcome: Result<Outcome, sandbox::Error>) -> String {
    let outcome = outcome.unwrap();
    assert!(outcome.succeeded(), "the step {}:\n{}", outcome.ending, outcome.output);
    outcome.stdout
}
