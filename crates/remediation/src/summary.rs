//! Puts a run's evidence in the terms of a report. It is pure.

use std::num::NonZeroU32;

use advisories::{Provenance, Source};
use jiff::Timestamp;
use model::{FindingKey, GateStatus, Obstacle, Offer};
use report::{Outcome, Reason, Remaining, Report, RunState, Subject};
use vocab::{GateSummary, ReasonId};
use workflow::{RunView, StateKind};

use crate::options::{Goal, Options};
use crate::record::{Halt, Record};
use crate::stored::{Sighting, reported};

/// A run that is in `state` with this `record`, before any delivery.
pub(crate) fn summarise<F>(
    run: &RunView,
    options: &Options,
    record: &Record<F>,
    state: RunState,
    date: Timestamp,
) -> Report {
    let mut report = Report::from(report::Run {
        id: run.id(),
        state,
        reason: record.halt.as_ref().map(Halt::reason),
        detail: record.halt.as_ref().and_then(Halt::detail),
        token: None,
        subject: Subject {
            name: options.name.clone(),
            manager: options.manager.to_string(),
            lockfile: options.lockfile.clone(),
            advisories: advisories(&options.advisories, record.scope.provenance, date),
        },
        date,
        outcome: outcome(record, state),
        receipt: None,
        folder: run.folder().to_owned(),
    });
    let (results, checks) = (&record.results, &mut report.checks);
    checks.comparisons = results.passed.iter().flat_map(|it| it.comparisons.clone()).collect();
    checks.flaky = results.passed.iter().flat_map(|it| it.flaky.clone()).collect();
    checks.env_examples.clone_from(&results.env_examples);
    checks.runtime.clone_from(&results.runtime);
    if let Some(Halt::BaselineFailing(_)) = record.halt {
        checks.cause = record.past.failures.last().and_then(|failure| failure.cause.clone());
    }
    let (plan, choices) = (&record.plan, &mut report.choices);
    if let Goal::Fix(selection) = &options.goal {
        choices.asked_for.clone_from(&selection.only);
    }
    if let Some(patch) = &results.passed {
        checks.evidence.clone_from(&patch.showing.evidence);
        checks.tests = patch.showing.tests;
        *report.details = patch.showing.details.clone();
        choices.gained.clone_from(&patch.gained);
        choices.local_overrides.clone_from(&patch.local_overrides);
    }
    if state == RunState::AwaitingHumanReview {
        choices.offers = offers(record);
        if record.halt == Some(Halt::DryRun) {
            choices.gained.clone_from(&plan.gains);
        }
    }
    if matches!(state, RunState::AwaitingHumanReview | RunState::Completed) {
        choices.chosen.clone_from(&plan.chosen);
        choices.unknown.clone_from(&plan.unknown);
    }
    report
}

fn outcome<F>(record: &Record<F>, state: RunState) -> Outcome {
    let Record { scope, past, results, .. } = record;
    let targets = scope.target_keys();
    let staying: Vec<(&FindingKey, &Sighting)> = match &results.passed {
        Some(patch) => patch.remaining.iter().map(|(key, now)| (key, now)).collect(),
        None => scope.targets.iter().map(|target| (target.key(), target)).collect(),
    };
    let mut remaining: Vec<_> = (staying.into_iter().filter(|(key, _)| targets.contains(key)))
        .map(|(key, now)| Remaining {
            sighting: now.clone().into(),
            reason: reason(record, key, state),
        })
        .collect();
    remaining.sort_by_cached_key(|left| left.sighting.urgency());
    // Two flawed copies may have become one.
    remaining.dedup_by(|a, b| a.sighting.finding.key == b.sighting.finding.key);

    let mut outcome = Outcome {
        remaining,
        gates: results.last_gates.clone(),
        attempts: results.attempts,
        failures: reported(&past.failures),
        unchecked: reported(&scope.unchecked),
        unprotected: results.unprotected.clone(),
        time: record.time.iter().map(|(&phase, &spent)| (phase.into(), spent)).collect(),
        repair: past.repairs.report(results.passed.as_ref().map_or(&[], |patch| &patch.edited)),
        ..Outcome::default()
    };
    if let Some(patch) = results.passed.clone() {
        outcome.fixed = reported(&patch.fixed);
        outcome.moves = patch.moves;
        outcome.pruned = patch.pruned;
        outcome.gates = patch.gates;
        outcome.files = patch.files;
    } else if record.halt == Some(Halt::DryRun) && state == RunState::AwaitingHumanReview {
        outcome.moves.clone_from(&record.plan.moves);
    }
    outcome
}

/// The plan's offers, each for its findings as they are locked now.
fn offers<F>(record: &Record<F>) -> Vec<Offer> {
    let mut offers: Vec<Offer> = Vec::new();
    for mut offer in record.plan.offers.iter().cloned() {
        if let Some(patch) = &record.results.passed {
            let cleared = patch.remaining.iter().filter(|(key, _)| offer.clears.contains(key));
            offer.clears = cleared.map(|(_, now)| now.key().clone()).collect();
        }
        // Two flawed copies may have become one.
        if !offer.clears.is_empty() && offers.iter().all(|it| it.clears.is_disjoint(&offer.clears))
        {
            offers.push(offer);
        }
    }
    offers
}

fn reason<F>(record: &Record<F>, finding: &FindingKey, state: RunState) -> Reason {
    let obstacle = record.plan.left.iter().find(|(key, _)| key == finding);
    match (state, obstacle, &record.halt) {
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

/// How the attempts went, in the contract's terms.
pub(crate) fn gate_summary<F>(Record { results, halt, .. }: &Record<F>) -> GateSummary {
    let Some(attempts) = NonZeroU32::new(results.attempts) else { return GateSummary::NOT_RUN };
    if matches!(halt, Some(Halt::BaselineFailing(_))) {
        GateSummary::failed_terminal(attempts)
    } else if results.last_gates.iter().any(|gate| gate.status == GateStatus::Failed) {
        GateSummary::failed_retryable(attempts)
    } else {
        GateSummary::passed(attempts)
    }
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
