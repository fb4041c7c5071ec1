//! The seams where a test double or another implementation can enter.
//!
//! Each trait is handed a job that can carry itself out, so a double may do its own thing, or
//! watch and delegate. The rescan and the lockfile gate are in no slot: whatever is plugged in,
//! only a rescan of the written lockfile makes a finding fixed.

use std::collections::BTreeSet;
use std::path::Path;

use async_trait::async_trait;
use model::{FindingKey, Gate, GateOutcome, GateStatus};
use npm_graph::{Blueprint, Override};
use npm_planner::{Missing, Plan, RuledOut, World};
use npm_tools::{LockError, Locker};
use report::Failure;
use vocab::Digest;
use workflow::Run;
use worktree::Changes;

use crate::Error;
use crate::excerpt::excerpt;
use crate::installed::Unlisted;
use crate::progress::Progress;
use crate::workbench::Workbench;

/// Chooses moves. It is asked again after the data that it misses has been fetched.
pub trait Planner: Send + Sync {
    /// Plans `job`.
    fn plan(&self, job: Planning<'_>) -> Result<Plan, Missing>;
}

/// What a plan is made from.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Planning<'a> {
    /// The project, and what is known of its packages.
    pub world: World<'a>,
    /// The findings to clear.
    pub targets: &'a BTreeSet<FindingKey>,
    /// What earlier attempts learned.
    pub ruled_out: &'a RuledOut,
}

impl Planning<'_> {
    /// Plans as lockmend does.
    pub fn carry_out(self) -> Result<Plan, Missing> {
        npm_planner::plan(self.world, self.targets, self.ruled_out)
    }
}

/// Writes planned moves into a copy of the project.
#[async_trait]
pub trait Transform: Send + Sync {
    /// Returns the paths in the copy that it changed, added or removed.
    async fn write(&self, job: Locking<'_>) -> Result<BTreeSet<String>, LockError>;
}

/// A fresh copy, and what it should become.
pub struct Locking<'a> {
    pub(crate) locker: Locker<'a>,
    pub(crate) copy: &'a Path,
    pub(crate) blueprint: &'a Blueprint,
    pub(crate) prune: Vec<Override>,
}

impl<'a> Locking<'a> {
    /// The copy's folder.
    pub fn copy(&self) -> &'a Path {
        self.copy
    }

    /// Has the project's own package manager write the change.
    pub async fn carry_out(self) -> Result<BTreeSet<String>, LockError> {
        if self.prune.is_empty() {
            self.locker.write(self.copy, self.blueprint).await
        } else {
            self.locker.prune(self.copy, &self.prune).await
        }
    }
}

/// Judges a patch by the project's own checks. Each call is one attempt.
#[async_trait]
pub trait GateRunner: Send + Sync {
    /// An error is the surroundings' fault, and counts as no attempt.
    async fn run(&self, attempt: Attempt<'_>) -> Result<Verdict, Error>;
}

/// A patch that awaits the project's checks.
pub struct Attempt<'a> {
    pub(crate) bench: &'a Workbench,
    pub(crate) run: &'a Run,
    pub(crate) progress: &'a Progress,
    pub(crate) changes: &'a Changes,
    /// Names the stretch of the run since its last approval, in which permissions do not change.
    pub(crate) epoch: Option<Digest>,
}

impl Attempt<'_> {
    /// Which of its run's attempts this is, from 1.
    pub fn number(&self) -> u32 {
        self.progress.attempts + 1
    }

    /// Runs the checks. If one fails, it tries the untouched project and looks for culprits.
    pub async fn carry_out(self) -> Result<Verdict, Error> {
        crate::gates::judge(&self).await
    }

    /// Passes the patch with no check run. The report then names none as passed.
    pub fn pass(self) -> Verdict {
        Verdict { gates: Vec::new(), unlisted: None, ruling: Ruling::Passed }
    }

    /// Fails `gate` with this `log`, and blames every fix.
    pub fn fail(self, gate: Gate, log: &str) -> Verdict {
        let failure =
            Failure { gate, moves: Vec::new(), excerpt: excerpt(log), lacked_network: false };
        let culprits =
            (0..self.progress.work.fixes.len()).map(|at| (at, failure.clone())).collect();
        Verdict {
            gates: vec![GateOutcome { gate, status: GateStatus::Failed, command: None }],
            unlisted: None,
            ruling: Ruling::Failed { failure, culprits },
        }
    }
}

/// How an [`Attempt`] ended.
#[derive(Debug)]
#[must_use]
pub struct Verdict {
    pub(crate) gates: Vec<GateOutcome>,
    /// The findings that only the installed tree shows, if it was read.
    pub(crate) unlisted: Option<Vec<Unlisted>>,
    pub(crate) ruling: Ruling,
}

#[derive(Debug)]
pub(crate) enum Ruling {
    Passed,
    /// Every check that failed fails on the untouched project too, like this, and the user allows it.
    Excused(Vec<Failure>),
    /// The manager cannot download even the untouched project.
    Undownloadable {
        failure: Failure,
        cause: String,
    },
    /// The check that failed fails on the untouched project too, like this.
    BaselineFailing(Failure),
    /// Each culprit is a fix, by its place in the plan, with the failure that it caused.
    Failed {
        failure: Failure,
        culprits: Vec<(usize, Failure)>,
    },
}

/// Fills every slot with lockmend's own behaviour.
pub(crate) struct Standard;

impl Planner for Standard {
    fn plan(&self, job: Planning<'_>) -> Result<Plan, Missing> {
        job.carry_out()
    }
}

#[async_trait]
impl Transform for Standard {
    async fn write(&self, job: Locking<'_>) -> Result<BTreeSet<String>, LockError> {
        job.carry_out().await
    }
}

#[async_trait]
impl GateRunner for Standard {
    async fn run(&self, attempt: Attempt<'_>) -> Result<Verdict, Error> {
        attempt.carry_out().await
    }
}
