//! The evidence of every row: all that a run has learned so far. It is pure data.
//!
//! `F` is the plugin's fix. The parts are stored side by side, as one object.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use advisories::Provenance;
use model::{
    Comparison, Details, Evidence, Finding, FindingKey, Gate, GateOutcome, Move, Obstacle, Offer,
    PackageId, PackageName, Runtime, TestCounts, Traced,
};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use vocab::Digest;
use workflow::Entry;

use crate::repairing::{Edited, Repairs};
use crate::stored::{Failure, Sighting};
use crate::{Fix, Phase, Policy, RuledOut, Unchecked};

/// How often the manager may refuse a finding's fixes before the finding is set aside.
const MAX_REFUSALS: usize = 3;

/// The record of any plugin's run, for reading.
pub(crate) type AnyRecord = Record<IgnoredAny>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Record<F> {
    #[serde(flatten)]
    pub(crate) scope: Scope,
    #[serde(flatten)]
    pub(crate) plan: Planned<F>,
    #[serde(flatten)]
    pub(crate) past: PastFailures<F>,
    #[serde(flatten)]
    pub(crate) results: Results,
    /// Why the run is at rest without being complete.
    pub(crate) halt: Option<Halt>,
    pub(crate) time: BTreeMap<Phase, Duration>,
}

/// What the run is about.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scope {
    /// The blob of every advisory that the run has used.
    pub(crate) advisories: Option<Digest>,
    pub(crate) provenance: Option<Provenance>,
    /// The findings to clear, as they are in the untouched project.
    pub(crate) targets: Vec<Sighting>,
    pub(crate) unchecked: Vec<Unchecked>,
    /// The findings that only an install showed. No move reaches them, so an approval keeps them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unlisted: Vec<Unlisted>,
}

/// A finding on an installed copy that the lockfile does not list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Unlisted {
    pub(crate) sighting: Sighting,
    /// The release whose archive brought it.
    pub(crate) inside: PackageId,
}

/// The current plan.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Planned<F> {
    pub(crate) work: Work<F>,
    #[serde(rename = "planned_moves")]
    pub(crate) moves: Vec<Move>,
    /// The targets that it leaves.
    pub(crate) left: Vec<(FindingKey, Obstacle)>,
    /// What more permissions would clear of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) offers: Vec<Offer>,
    /// The findings that its tradeoffs would bring in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) gains: Vec<Finding>,
    /// The releases that the user chose for the project's packages, and that are not locked yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) chosen: Vec<PackageId>,
    /// The packages that are held or have a chosen release, and that the project lacks.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) unknown: BTreeSet<PackageName>,
}

impl<F> Planned<F> {
    pub(crate) fn of(work: Work<F>) -> Self {
        let (moves, left, offers, gains, chosen, unknown) = Default::default();
        Self { work, moves, left, offers, gains, chosen, unknown }
    }
}

/// A change to the project, before it has been written.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Work<F> {
    pub(crate) fixes: Vec<F>,
    /// The selectors of overrides to remove.
    pub(crate) prune: Vec<String>,
    /// What a model wrote for the breaking ones among the fixes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) edited: Vec<Edited>,
}

/// What has gone wrong since the last approval, oldest first.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PastFailures<F> {
    pub(crate) setbacks: Vec<Setback<F>>,
    pub(crate) failures: Vec<Failure>,
    #[serde(default = "Repairs::new", skip_serializing_if = "Repairs::is_empty")]
    pub(crate) repairs: Repairs<F>,
    /// The packages whose breaking moves await review, since they lack evidence.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) unproven: BTreeSet<PackageName>,
    /// Those that a person has since approved. They need no evidence.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) reviewed: BTreeSet<PackageName>,
}

/// A fix that could not be written, or that failed a gate.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setback<F> {
    pub(crate) fix: F,
    pub(crate) obstacle: Obstacle,
}

/// What has been written and checked.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Results {
    /// The patch that awaits the gates.
    pub(crate) candidate: Option<Patch>,
    /// The last patch that passed them.
    pub(crate) passed: Option<Patch>,
    pub(crate) attempts: u32,
    /// How the checks ended in the last attempt.
    pub(crate) last_gates: Vec<GateOutcome>,
    /// The protections that the sandbox lacked.
    pub(crate) unprotected: Vec<String>,
    /// The files that stood in for a missing `.env`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) env_examples: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) runtime: Option<Runtime>,
}

/// Written files, and what a rescan of them showed.
#[derive(Clone, Serialize, Deserialize)]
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
    /// The findings that it brings in, by a tradeoff or since the project ignores them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) gained: Vec<Finding>,
    /// The packages that it overrides below a package that the project publishes.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) local_overrides: BTreeSet<PackageName>,
    pub(crate) gates: Vec<GateOutcome>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) comparisons: Vec<Comparison>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) flaky: BTreeSet<Gate>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) edited: Vec<Edited>,
    #[serde(default)]
    pub(crate) showing: Box<Showing>,
}

/// What a run of the checks showed of a change, besides whether it passes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Showing {
    pub(crate) evidence: Vec<Traced>,
    pub(crate) tests: Option<TestCounts>,
    pub(crate) details: Details,
}

impl Showing {
    /// Whether the checks were seen to load what `moved` became. Other fixes may have moved it on.
    pub(crate) fn has_loaded(&self, moved: &Move) -> bool {
        let is_it = |it: &&Traced| it.moved.package == moved.package && it.moved.from == moved.from;
        self.evidence.iter().filter(is_it).any(|it| it.evidence >= Evidence::Loaded)
    }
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

impl<F: Clone> Record<F> {
    /// What the next node starts from. An approval forgets what went wrong before it.
    pub(crate) fn after(history: &[Entry<Self>]) -> Self {
        let Some(mut record) = history.iter().rev().find_map(Entry::task).cloned() else {
            return Self {
                scope: Scope::default(),
                plan: Planned::of(Work::none()),
                past: PastFailures {
                    setbacks: Vec::new(),
                    failures: Vec::new(),
                    repairs: Repairs::new(),
                    unproven: BTreeSet::new(),
                    reviewed: BTreeSet::new(),
                },
                results: Results::default(),
                halt: None,
                time: BTreeMap::new(),
            };
        };
        if history.last().is_some_and(|entry| entry.approval().is_some()) {
            record.past.reviewed.append(&mut record.past.unproven);
            record.past.setbacks.clear();
            record.past.failures.clear();
            record.past.repairs.forget_failures();
            record.halt = None;
        }
        record
    }
}

impl<F: Fix> Record<F> {
    /// Whether `finding` has had all its chances. Only a culprit's findings pay for a failure.
    pub(crate) fn is_exhausted(&self, finding: &FindingKey, policy: &Policy) -> bool {
        let (refusals, failures): (Vec<_>, Vec<_>) =
            self.past.setbacks_of(finding).partition(|setback| setback.is_refusal());
        refusals.len() >= MAX_REFUSALS
            || failures.iter().any(|it| it.obstacle.unproven_release().is_some())
            || failures.len() >= policy.attempts.get() as usize
            || self.scope.unlisted.iter().any(|it| it.sighting.key() == finding)
    }

    /// Brings the plan's list of targets left up to date. What went wrong with a fix outranks the
    /// planner's reason, and its offer.
    pub(crate) fn update_left(&mut self, policy: &Policy) {
        let mut left: BTreeMap<_, _> = self.plan.left.drain(..).collect();
        for key in self.scope.target_keys() {
            let is_left = left.contains_key(&key) || self.is_exhausted(&key, policy);
            if let Some(last) = self.past.setbacks_of(&key).last().filter(|_| is_left) {
                left.insert(key, last.obstacle.clone());
            }
        }
        for Unlisted { sighting, inside } in &self.scope.unlisted {
            left.insert(sighting.key().clone(), Obstacle::Bundled { inside: inside.clone() });
        }
        self.plan.left = left.into_iter().collect();
        for offer in &mut self.plan.offers {
            offer.clears.retain(|key| self.past.setbacks_of(key).next().is_none());
        }
    }

    /// Whether the last patch that passed leaves no target.
    pub(crate) fn is_complete(&self) -> bool {
        let targets = self.scope.target_keys();
        let leaves_none =
            |patch: &Patch| !patch.remaining.iter().any(|(it, _)| targets.contains(it));
        self.results.passed.as_ref().is_some_and(leaves_none)
    }
}

impl Scope {
    pub(crate) fn target_keys(&self) -> BTreeSet<FindingKey> {
        self.targets.iter().map(|target| target.key().clone()).collect()
    }
}

impl<F: Fix> PastFailures<F> {
    pub(crate) fn ruled_out(&self) -> RuledOut<F> {
        let fixes = |refused| {
            let setbacks = self.setbacks.iter().filter(|it| it.is_refusal() == refused);
            setbacks.map(|setback| setback.fix.clone()).collect()
        };
        RuledOut { refused: fixes(true), failed: fixes(false) }
    }

    /// Whether an earlier attempt blamed a fix for any of the findings that `fix` clears.
    pub(crate) fn casts_doubt_on(&self, fix: &F) -> bool {
        fix.clears().iter().flat_map(|key| self.setbacks_of(key)).any(|it| !it.is_refusal())
    }

    /// Whether every finding that `fix` clears would get another attempt, if it were blamed now.
    pub(crate) fn leaves_a_chance(&self, fix: &F, policy: &Policy) -> bool {
        let failures = |key| self.setbacks_of(key).filter(|it| !it.is_refusal()).count();
        let most = fix.clears().iter().map(failures).max();
        most.is_some_and(|failures| failures + 1 < policy.attempts.get() as usize)
    }

    fn setbacks_of(&self, finding: &FindingKey) -> impl Iterator<Item = &Setback<F>> {
        self.setbacks.iter().filter(move |setback| setback.fix.clears().contains(finding))
    }
}

impl<F> Setback<F> {
    fn is_refusal(&self) -> bool {
        matches!(self.obstacle, Obstacle::Refused { .. })
    }
}

impl<F> Work<F> {
    pub(crate) fn none() -> Self {
        Self { fixes: Vec::new(), prune: Vec::new(), edited: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.fixes.is_empty() && self.prune.is_empty()
    }
}

impl<F: Fix> Work<F> {
    /// The fixes at `indices`, which ascend, with their edits.
    pub(crate) fn part(&self, indices: &[usize]) -> Self {
        let fixes: Vec<_> = indices.iter().map(|&at| self.fixes[at].clone()).collect();
        let edited = self.edited.iter().filter(|edited| edited.is_for(&fixes)).cloned().collect();
        Self { fixes, prune: Vec::new(), edited }
    }
}

#[cfg(test)]
mod format_1;
