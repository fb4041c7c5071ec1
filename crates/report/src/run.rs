//! What a run did, and where it stands.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use model::{Gate, GateOutcome, Move, Obstacle};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vocab::{ReasonId, RunId};

use crate::Sighting;

/// The project that a report is about, and what it was compared with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The project's own name.
    pub name: String,
    /// Its package manager.
    pub manager: String,
    /// The lockfile's name.
    pub lockfile: String,
    /// Where the advisories came from, and how old they are.
    pub advisories: String,
}

/// The ledger's states, as programs read them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    /// Moves are being chosen.
    NeedsPlan,
    /// Moves are chosen.
    PlanReady,
    /// The moves are written in a copy.
    PatchApplied,
    /// A gate failed, and another attempt may follow.
    GateFailedRetryable,
    /// A person must decide.
    AwaitingHumanReview,
    /// No targeted finding is left.
    Completed,
    /// The run cannot go on.
    FailedUnrecoverable,
}

/// Why a targeted finding is still there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Something stands in the way of every move.
    Blocked(Obstacle),
    /// A dry run planned its fix.
    Planned,
    /// This gate fails on the untouched project, so it cannot judge the fix.
    BaselineFailing(Gate),
    /// The project cannot be locked without running its own hook.
    ProjectHooks,
    /// The run has not come to it yet.
    Unfinished,
    /// The run failed or was rejected first.
    RunFailed,
}

/// A targeted finding that is still there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remaining {
    /// The finding, as it is locked after the delivered moves.
    pub sighting: Sighting,
    /// Why.
    pub reason: Reason,
}

/// Something that was tried and failed a gate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The gate.
    pub gate: Gate,
    /// The moves to blame. None when the untouched project failed.
    pub moves: Vec<Move>,
    /// The lines of the log that matter.
    pub excerpt: String,
    /// Whether the log shows a step reaching for the network.
    pub lacked_network: bool,
}

impl Failure {
    /// The last line of the excerpt of a check that was stopped at its time limit.
    pub const TIMED_OUT: &str = "[timed out: `--step-timeout` sets the limit]";

    /// Whether the check was stopped at its time limit, and so reached no verdict.
    pub fn timed_out(&self) -> bool {
        self.excerpt.lines().next_back() == Some(Self::TIMED_OUT)
    }
}

/// A part of a run that is timed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Fetching packuments and advisories.
    Fetching,
    /// The package manager writing lockfiles.
    Locking,
    /// Frozen installs.
    Installing,
    /// The project's build, type check and tests.
    Checking,
    /// Asking a model for edits.
    Repairing,
    /// Everything else: planning, copying, comparing and recording.
    Own,
}

/// What a run has achieved.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Findings that a rescan of the written lockfile no longer shows.
    pub fixed: Vec<Sighting>,
    /// Targeted findings that are left.
    pub remaining: Vec<Remaining>,
    /// The moves that passed the gates or, after a dry run, those planned.
    pub moves: Vec<Move>,
    /// The overrides that were removed, by selector.
    pub pruned: Vec<String>,
    /// How the gates ended for those moves.
    pub gates: Vec<GateOutcome>,
    /// The files that the patch changes.
    pub files: Vec<String>,
    /// How often the gates ran.
    pub attempts: u32,
    /// What failed on the way, oldest first.
    pub failures: Vec<Failure>,
    /// The dependencies that no advisory could be matched against.
    pub unchecked: Vec<crate::Unchecked>,
    /// The protections that the sandbox lacked.
    pub unprotected: Vec<String>,
    /// Where the time went.
    pub time: BTreeMap<Phase, Duration>,
    /// What a model was asked and wrote, if a breaking upgrade called for one.
    pub repair: Option<crate::Repair>,
}

impl Outcome {
    /// The failures of fixes that other moves then replaced.
    pub(crate) fn passed_over(&self) -> impl Iterator<Item = &Failure> {
        let is_kept = |tried: &Move| {
            self.moves.iter().any(|kept| is_same_copy(tried, kept) && kept.to == tried.to)
        };
        self.failures.iter().filter(move |Failure { moves, .. }| {
            moves.iter().any(|tried| self.moves.iter().any(|kept| is_same_copy(tried, kept)))
                && !moves.iter().all(is_kept)
        })
    }

    /// The failure of another release that was tried before the one that `kept` moves to.
    pub(crate) fn failure_before(&self, kept: &Move) -> Option<(&Move, &Failure)> {
        self.failures.iter().find_map(|failure| {
            let mut tried = failure.moves.iter();
            Some((tried.find(|it| is_same_copy(it, kept) && it.to != kept.to)?, failure))
        })
    }
}

/// Whether `tried` moved the copy that `kept` moves, or led to a release that `kept` skips.
fn is_same_copy(tried: &Move, kept: &Move) -> bool {
    tried.package == kept.package
        && (tried.from == kept.from || (kept.from < tried.to && tried.to < kept.to))
}

/// Where a patch went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Receipt {
    /// There was nothing to deliver.
    Nothing,
    /// Into the project's files.
    WorkingTree {
        /// The command that brings the installed packages up to date.
        install: String,
    },
    /// Into a commit on a branch.
    Branch {
        /// The branch.
        name: String,
        /// The commit's full id.
        commit: String,
    },
    /// Into this patch file.
    File(PathBuf),
    /// To standard output.
    Stdout,
}

/// A run, as far as it has come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    /// Its id.
    pub id: RunId,
    /// Its state.
    pub state: RunState,
    /// Why it paused or failed.
    pub reason: Option<ReasonId>,
    /// More on why it failed, or the one cause that kept it from trying any fix.
    pub detail: Option<String>,
    /// The token that answers this pause and no other.
    pub token: Option<String>,
    /// What it works on.
    pub subject: Subject,
    /// The date pinned in it.
    pub date: Timestamp,
    /// What it has achieved.
    pub outcome: Outcome,
    /// Where its patch went, once it has.
    pub receipt: Option<Receipt>,
    /// The folder with its record.
    pub folder: PathBuf,
}

impl Run {
    /// Whether it came to rest having judged all that it could plan, whatever it had to leave.
    pub fn was_checked(&self) -> bool {
        let is_judged =
            |it: &ReasonId| ["findings_remain", "trust_outcome_failed"].contains(&it.as_str());
        self.state == RunState::Completed
            || (self.state == RunState::AwaitingHumanReview
                && self.reason.as_ref().is_some_and(is_judged))
    }
}

/// One line of the list of runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Listing {
    /// The run's id.
    pub run: RunId,
    /// The project's folder, or null if the record does not verify.
    pub project: Option<String>,
    /// The run's state. A record that does not verify counts as failed.
    pub state: RunState,
}
