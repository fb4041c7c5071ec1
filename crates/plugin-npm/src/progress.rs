//! The evidence of every row: all that a run has learned so far. It is pure data.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use advisories::Provenance;
use model::{FindingKey, Gate, GateOutcome, Move, Obstacle};
use npm_planner::{Fix, RuledOut};
use report::{Failure, Phase, Sighting, Unchecked};
use serde::{Deserialize, Serialize};
use vocab::Digest;
use workflow::Entry;

use crate::Policy;
use crate::installed::Unlisted;
use crate::repairing::{Edited, Repairs};

/// How often the manager may refuse a finding's fixes before the finding is set aside.
const MAX_REFUSALS: usize = 3;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The blob of every advisory that the run has used.
    pub(crate) advisories: Option<Digest>,
    pub(crate) provenance: Option<Provenance>,
    /// The findings to clear, as they are in the untouched project.
    pub(crate) targets: Vec<Sighting>,
    pub(crate) unchecked: Vec<Unchecked>,
    /// What the current plan does, and the moves that this amounts to.
    pub(crate) work: Work,
    pub(crate) planned_moves: Vec<Move>,
    /// The targets that the current plan leaves.
    pub(crate) left: Vec<(FindingKey, Obstacle)>,
    /// The fixes that went wrong since the last approval, oldest first.
    pub(crate) setbacks: Vec<Setback>,
    pub(crate) failures: Vec<Failure>,
    /// The patch that awaits the gates.
    pub(crate) candidate: Option<Patch>,
    /// The last patch that passed them.
    pub(crate) passed: Option<Patch>,
    pub(crate) attempts: u32,
    /// How the checks ended in the last attempt.
    pub(crate) last_gates: Vec<GateOutcome>,
    /// Why the run is at rest without being complete.
    pub(crate) halt: Option<Halt>,
    pub(crate) unprotected: Vec<String>,
    pub(crate) time: BTreeMap<Phase, Duration>,
    #[serde(default, skip_serializing_if = "Repairs::is_empty")]
    pub(crate) repairs: Repairs,
    /// The findings that only an install showed. No move reaches them, so an approval keeps them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unlisted: Vec<Unlisted>,
}

/// A change to the project, before a package manager has written it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) fixes: Vec<Fix>,
    /// The selectors of overrides to remove.
    pub(crate) prune: Vec<String>,
    /// What a model wrote for the breaking ones among the fixes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) edited: Vec<Edited>,
}

/// A fix that the manager refused, or that failed a gate.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Setback {
    pub(crate) fix: Fix,
    pub(crate) obstacle: Obstacle,
}

/// Written files, and what a rescan of them showed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Patch {
    /// The blob of the changed files.
    pub(crate) changes: Digest,
    /// The blob of their diff.
    pub(crate) diff: Digest,
    pub(crate) files: Vec<String>,
    pub(crate) moves: Vec<Move>,
    pub(crate) pruned: Vec<String>,
    pub(crate) fixed: Vec<Sighting>,
    /// Each finding that stays, with where it now stands.
    pub(crate) remaining: Vec<(FindingKey, Sighting)>,
    pub(crate) gates: Vec<GateOutcome>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) edited: Vec<Edited>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Halt {
    DryRun,
    /// No move is left to try for some targets.
    FindingsRemain,
    /// Gates kept failing.
    Exhausted,
    BaselineFailing(Gate),
    ProjectHooks,
    /// The manager would not lock or download even the untouched project as it is.
    Unlockable(String),
    NotAffected,
    UnknownAdvisory,
}

impl Progress {
    /// What the next node starts from. An approval forgets what went wrong before it.
    pub(crate) fn after(history: &[Entry<Self>]) -> Self {
        let mut progress = history.iter().rev().find_map(Entry::task).cloned().unwrap_or_default();
        if history.last().is_some_and(|entry| entry.approval().is_some()) {
            progress.setbacks.clear();
            progress.failures.clear();
            progress.repairs.forget_failures();
            progress.halt = None;
        }
        progress
    }

    pub(crate) fn ruled_out(&self) -> RuledOut {
        let fixes = |refused| {
            let setbacks = self.setbacks.iter().filter(|it| it.is_refusal() == refused);
            setbacks.map(|setback| setback.fix.clone()).collect()
        };
        RuledOut { refused: fixes(true), failed: fixes(false) }
    }

    /// What last went wrong with a fix for `finding`.
    pub(crate) fn last_obstacle(&self, finding: &FindingKey) -> Option<&Obstacle> {
        self.setbacks_of(finding).last().map(|setback| &setback.obstacle)
    }

    /// Whether `finding` has had all its chances. Only a culprit's findings pay for a failure.
    pub(crate) fn is_exhausted(&self, finding: &FindingKey, policy: &Policy) -> bool {
        let (refusals, failures): (Vec<_>, Vec<_>) =
            self.setbacks_of(finding).partition(|setback| setback.is_refusal());
        refusals.len() >= MAX_REFUSALS
            || failures.len() >= policy.attempts.get() as usize
            || self.unlisted.iter().any(|it| it.key() == finding)
    }

    /// Whether an earlier attempt blamed a fix for any of the findings that `fix` clears.
    pub(crate) fn is_suspect(&self, fix: &Fix) -> bool {
        fix.clears().iter().flat_map(|key| self.setbacks_of(key)).any(|it| !it.is_refusal())
            || self.work.edited.iter().any(|edited| edited.is_for(std::slice::from_ref(fix)))
    }

    /// Records which targets are left. What went wrong with a fix outranks the planner's reason.
    pub(crate) fn leave(&mut self, unplanned: Vec<(FindingKey, Obstacle)>, policy: &Policy) {
        let mut left: BTreeMap<_, _> = unplanned.into_iter().collect();
        for key in self.target_keys() {
            let is_left = left.contains_key(&key) || self.is_exhausted(&key, policy);
            if let Some(obstacle) = self.last_obstacle(&key).filter(|_| is_left) {
                left.insert(key, obstacle.clone());
            }
        }
        for found in &self.unlisted {
            left.insert(found.key().clone(), Obstacle::Bundled { inside: found.inside.clone() });
        }
        self.left = left.into_iter().collect();
    }

    /// Sets aside a finding that an install showed, and makes it a target if it is `selected`.
    pub(crate) fn note_unlisted(&mut self, found: &Unlisted, is_selected: bool) {
        self.unlisted.retain(|known| known.key() != found.key());
        self.unlisted.push(found.clone());
        if is_selected && !self.targets.iter().any(|it| it.finding.key == *found.key()) {
            self.targets.push(found.sighting.clone());
        }
    }

    /// Why a run pauses that has nothing more to try.
    pub(crate) fn halt_for_what_is_left(&self) -> Halt {
        let broke_a_check = |(_, it): &(_, Obstacle)| matches!(it, Obstacle::BrokeCheck { .. });
        if self.left.iter().any(broke_a_check) { Halt::Exhausted } else { Halt::FindingsRemain }
    }

    pub(crate) fn target_keys(&self) -> BTreeSet<FindingKey> {
        self.targets.iter().map(|target| target.finding.key.clone()).collect()
    }

    /// Whether the last patch that passed leaves no target.
    pub(crate) fn is_complete(&self) -> bool {
        let targets = self.target_keys();
        self.passed.as_ref().is_some_and(|patch| {
            !patch.remaining.iter().any(|(finding, _)| targets.contains(finding))
        })
    }

    fn setbacks_of(&self, finding: &FindingKey) -> impl Iterator<Item = &Setback> {
        self.setbacks.iter().filter(move |setback| setback.fix.clears().contains(finding))
    }
}

impl Patch {
    /// A finding that is still on disk is not fixed, whatever the lockfile says.
    pub(crate) fn keep(&mut self, found: &Unlisted) {
        self.fixed.retain(|it| it.finding.key != *found.key());
        self.remaining.push((found.key().clone(), found.sighting.clone()));
    }
}

impl Setback {
    fn is_refusal(&self) -> bool {
        matches!(self.obstacle, Obstacle::Refused { .. })
    }
}

impl Work {
    pub(crate) fn is_empty(&self) -> bool {
        self.fixes.is_empty() && self.prune.is_empty()
    }

    /// The fixes at `indices`, which ascend, with their edits.
    pub(crate) fn part(&self, indices: &[usize]) -> Self {
        let fixes: Vec<_> = indices.iter().map(|&at| self.fixes[at].clone()).collect();
        let edited = self.edited.iter().filter(|edited| edited.is_for(&fixes)).cloned().collect();
        Self { fixes, prune: Vec::new(), edited }
    }
}
