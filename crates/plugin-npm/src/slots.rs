//! The seams where a test double or another implementation can enter.
//!
//! Each trait is handed a job that can carry itself out, so a double may do its own thing, or
//! watch and delegate. The rescan and the lockfile gate are in no slot: whatever is plugged in,
//! only a rescan of the written lockfile makes a finding fixed.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use model::{FindingKey, Gate};
use npm_graph::{Blueprint, Override};
use npm_planner::{Limits, Missing, Plan, RuledOut, World};
use npm_tools::{LockError, Locker};

use crate::subgraph::Subgraph;
use crate::{Error, Verdict};

/// An empty one has lockmend's own behaviour.
#[derive(Default)]
pub(crate) struct Slots {
    pub(crate) planner: Option<Arc<dyn Planner>>,
    pub(crate) transform: Option<Arc<dyn Transform>>,
    pub(crate) gate_runner: Option<Arc<dyn GateRunner>>,
}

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
    /// What the user, the project and its tools allow and rule out.
    pub limits: &'a Limits,
}

impl Planning<'_> {
    /// Plans as lockmend does.
    pub fn carry_out(self) -> Result<Plan, Missing> {
        npm_planner::plan_within(self.world, self.targets, self.ruled_out, self.limits)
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
pub struct Attempt<'a>(pub(crate) remediation::Attempt<'a, Subgraph>);

impl Attempt<'_> {
    /// Which of its run's attempts this is, from 1.
    pub fn number(&self) -> u32 {
        self.0.number()
    }

    /// Runs the checks. If one fails, it tries the untouched project and looks for culprits.
    pub async fn carry_out(self) -> Result<Verdict, Error> {
        Ok(self.0.carry_out().await?)
    }

    /// Passes the patch with no check run. The report then names none as passed.
    pub fn pass(self) -> Verdict {
        self.0.pass()
    }

    /// Fails `gate` with this `log`, and blames every fix.
    pub fn fail(self, gate: Gate, log: &str) -> Verdict {
        self.0.fail(gate, log)
    }
}
