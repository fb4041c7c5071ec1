//! Puts a run's evidence in the terms of a report. It is pure.

use std::path::Path;

use advisories::{Provenance, Source};
use jiff::Timestamp;
use model::{FindingKey, Obstacle};
use npm_graph::Project;
use report::{Outcome, Reason, Remaining, RunState, Sighting, Subject};
use vocab::ReasonId;
use workflow::{RunView, StateKind};

use crate::options::Options;
use crate::progress::{Halt, Progress};

/// A run that is in `state` with this `progress`, before any delivery.
pub(crate) fn summarise(
    run: &RunView,
    options: &Options,
    progress: &Progress,
    state: RunState,
    date: Timestamp,
) -> report::Run {
    report::Run {
        id: run.id(),
        state,
        reason: progress.halt.as_ref().map(Halt::reason),
        detail: progress.halt.as_ref().and_then(Halt::detail),
        token: None,
        subject: Subject {
            name: options.name.clone(),
            manager: options.manager.to_string(),
            lockfile: options.lockfile.clone(),
            advisories: advisories(&options.advisories, progress.provenance, date),
        },
        date,
        outcome: outcome(progress, state),
        receipt: None,
        folder: run.folder().to_owned(),
    }
}

fn outcome(progress: &Progress, state: RunState) -> Outcome {
    let passed = progress.passed.as_ref();
    let targets = progress.target_keys();
    let staying: Vec<(&FindingKey, &Sighting)> = match passed {
        Some(patch) => patch.remaining.iter().map(|(key, now)| (key, now)).collect(),
        None => progress.targets.iter().map(|target| (&target.finding.key, target)).collect(),
    };
    let mut remaining: Vec<_> = (staying.into_iter().filter(|(key, _)| targets.contains(key)))
        .map(|(key, now)| Remaining { sighting: now.clone(), reason: reason(progress, key, state) })
        .collect();
    remaining.sort_by_cached_key(|left| left.sighting.urgency());
    // Two flawed copies may have become one.
    remaining.dedup_by(|a, b| a.sighting.finding.key == b.sighting.finding.key);

    let mut outcome = Outcome {
        remaining,
        gates: progress.last_gates.clone(),
        attempts: progress.attempts,
        failures: progress.failures.clone(),
        unchecked: progress.unchecked.clone(),
        unprotected: progress.unprotected.clone(),
        time: progress.time.clone(),
        repair: progress.repairs.report(passed.map_or(&[], |patch| &patch.edited)),
        ..Outcome::default()
    };
    if let Some(patch) = passed.cloned() {
        outcome.fixed = patch.fixed;
        outcome.moves = patch.moves;
        outcome.pruned = patch.pruned;
        outcome.gates = patch.gates;
        outcome.files = patch.files;
    } else if progress.halt == Some(Halt::DryRun) && state == RunState::AwaitingHumanReview {
        outcome.moves.clone_from(&progress.planned_moves);
    }
    outcome
}

fn reason(progress: &Progress, finding: &FindingKey, state: RunState) -> Reason {
    let obstacle = progress.left.iter().find(|(key, _)| key == finding);
    match (state, obstacle, &progress.halt) {
        (RunState::FailedUnrecoverable, ..) => Reason::RunFailed,
        (RunState::AwaitingHumanReview, Some((_, it)), _) => Reason::Blocked(it.clone()),
        (_, _, Some(Halt::DryRun)) => Reason::Planned,
        (_, _, Some(Halt::BaselineFailing(gate))) => Reason::BaselineFailing(*gate),
        (_, _, Some(Halt::ProjectHooks)) => Reason::ProjectHooks,
        (_, _, Some(Halt::Unlockable(detail))) => {
            Reason::Blocked(Obstacle::Refused { detail: detail.clone() })
        }
        _ => Reason::Unfinished,
    }
}

impl Halt {
    pub(crate) fn reason(&self) -> ReasonId {
        ReasonId::literal(match self {
            Self::DryRun => "dry_run",
            Self::FindingsRemain => "findings_remain",
            Self::Exhausted => "trust_outcome_failed",
            Self::BaselineFailing(_) => "baseline_failing",
            Self::ProjectHooks => "project_hooks",
            Self::Unlockable(_) => "unlockable",
            Self::NotAffected => "not_affected",
            Self::UnknownAdvisory => "unknown_advisory",
        })
    }

    fn detail(&self) -> Option<String> {
        match self {
            Self::Unlockable(detail) => Some(detail.clone()),
            Self::NotAffected => {
                Some("the project has nothing that this run was to change.".into())
            }
            Self::UnknownAdvisory => Some("the advisories do not know that id.".into()),
            _ => None,
        }
    }
}

pub(crate) fn state(kind: StateKind) -> RunState {
    match kind {
        StateKind::NeedsPlan => RunState::NeedsPlan,
        StateKind::PlanReady => RunState::PlanReady,
        StateKind::PatchApplied => RunState::PatchApplied,
        StateKind::GateFailedRetryable => RunState::GateFailedRetryable,
        StateKind::AwaitingHumanReview => RunState::AwaitingHumanReview,
        StateKind::Completed => RunState::Completed,
        StateKind::FailedUnrecoverable => RunState::FailedUnrecoverable,
    }
}

/// The root manifest's name, or else the folder's.
pub(crate) fn project_name(project: &Project, root: &Path) -> String {
    let named = project.workspaces.get("").and_then(|workspace| workspace.name.clone());
    named.unwrap_or_else(|| root.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

/// Where advisories came from, and how old they were at `now`.
pub(crate) fn advisories(
    source: &Source,
    provenance: Option<Provenance>,
    now: Timestamp,
) -> String {
    let (origin, dated) = match source {
        Source::Path(path) => {
            (path.file_name().unwrap_or_default().display().to_string(), "the newest from")
        }
        Source::Api(_) => ("the OSV API".to_owned(), "answered"),
        _ => ("the synced index".to_owned(), "synced"),
    };
    let Some(provenance) = provenance else { return origin };
    let age = provenance.age(now).map(|age| match age.as_secs() / 60 {
        0..2 => format!(", {dated} just now"),
        minutes @ 2..120 => format!(", {dated} {minutes} minutes ago"),
        minutes @ 120..2880 => format!(", {dated} {} hours ago", minutes / 60),
        minutes => format!(", {dated} {} days ago", minutes / 1440),
    });
    let plural = if provenance.records == 1 { "" } else { "s" };
    format!("{} record{plural} from {origin}{}", provenance.records, age.unwrap_or_default())
}
