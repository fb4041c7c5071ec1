//! What each signal adds to the record, where it leads, and what a run publishes when it comes to rest.

use model::{Gate, GateStatus, Obstacle};
use report::RunState;
use vocab::ReasonId;
use workflow::{Review, Step, Transition};

use super::Signal;
use crate::context::Context;
use crate::gates::Ruling;
use crate::options::{Goal, Options};
use crate::record::{Halt, Patch, Record, Setback, Showing, Unlisted};
use crate::stored::Failure;
use crate::summary::summarise;
use crate::{Error, Fix, Plugin, Project as _, Verdict};

pub(super) async fn follow<P: Plugin>(
    context: &Context<P>,
    step: &Step<'_, Context<P>>,
    mut record: Record<P::Fix>,
    signal: Signal<P::Fix>,
) -> Result<Transition<Record<P::Fix>>, Error> {
    let (outcome, policy) = (ReasonId::literal, context.policy());
    record.halt = match signal {
        Signal::Planned(mut plan) => {
            plan.work.edited = record.past.repairs.keep_for(&plan.work.fixes);
            record.plan = plan;
            record.update_left(policy);
            if !record.plan.work.is_empty() {
                return Ok(Transition::plan_ready(outcome("planned"), record));
            }
            Some(halt_for_what_is_left(&record))
        }
        Signal::Outdated => return Ok(Transition::needs_plan(outcome("outdated"), record)),
        Signal::Refused(culprits) => {
            for (at, refusal) in culprits {
                let fix = record.plan.work.fixes[at].clone();
                let obstacle = Obstacle::Refused { detail: refusal.detail.clone() };
                record
                    .past
                    .failures
                    .push(Failure { moves: fix.moves().to_vec(), ..refusal.into() });
                record.past.setbacks.push(Setback { fix, obstacle });
            }
            return Ok(Transition::needs_plan(outcome("refused"), record));
        }
        Signal::Written { patch, diff, changes } => {
            record.results.candidate = Some(patch);
            return Ok(Transition::patch_applied(outcome("written"), record, diff).attach(changes));
        }
        Signal::Judged(patch, verdict) => {
            match record_verdict(context, step.options, &mut record, patch, verdict) {
                Next::Passed => (!record.is_complete()).then(|| halt_for_what_is_left(&record)),
                Next::Failed => {
                    return Ok(Transition::gate_failed(outcome("gate_failed"), record));
                }
                Next::Halted(halt) => Some(halt),
            }
        }
        Signal::Triaged(past) => {
            record.past = past;
            record.update_left(policy);
            let mut planned = record.plan.work.fixes.iter().flat_map(Fix::clears);
            if planned.any(|finding| !record.is_exhausted(finding, policy)) {
                return Ok(Transition::needs_plan(outcome("retry"), record));
            }
            // A prune has no findings to leave, and gets here only by failing a check.
            let is_prune = !record.plan.work.prune.is_empty();
            Some(if is_prune { Halt::Exhausted } else { halt_for_what_is_left(&record) })
        }
        Signal::Halted(halt, failure) => {
            record.past.failures.extend(failure);
            Some(halt)
        }
    };
    come_to_rest(step, record).await
}

fn halt_for_what_is_left<F>(record: &Record<F>) -> Halt {
    let broke_a_check = |(_, it): &(_, Obstacle)| matches!(it, Obstacle::BrokeCheck { .. });
    if record.plan.left.iter().any(broke_a_check) { Halt::Exhausted } else { Halt::FindingsRemain }
}

enum Next {
    Passed,
    Failed,
    Halted(Halt),
}

/// Spends an attempt, and records the patch that passed or who is to blame.
fn record_verdict<P: Plugin>(
    context: &Context<P>,
    options: &Options,
    record: &mut Record<P::Fix>,
    mut patch: Patch,
    Verdict { gates, unlisted, unread, flaky, showing, ruling }: Verdict,
) -> Next {
    patch.gates.retain(|old| gates.iter().all(|new| new.gate != old.gate));
    patch.gates.extend(gates);
    if let Some(mut unlisted) = unlisted {
        let project = context.session.project();
        // What came with a new release is a fact about the project only if that release is kept.
        let (locked, unseen) = (project.packages(), project.unseen());
        unlisted
            .retain(|it| matches!(ruling, Ruling::Passed { .. }) || locked.contains(&it.inside));
        record.scope.unchecked.retain(|it| !unseen.contains(it) && !unread.contains(it));
        record.scope.unchecked.extend(unread);
        for found in unlisted {
            record_unlisted(context, &options.goal, record, &mut patch, found);
        }
        record.update_left(context.policy());
    }
    record.results.attempts += 1;
    record.results.last_gates.clone_from(&patch.gates);
    if matches!(ruling, Ruling::Passed { .. })
        && context.policy().require_evidence
        && set_aside_unproven(record, &showing)
    {
        return Next::Failed;
    }
    let past = &mut record.past;
    match ruling {
        Ruling::Passed { .. } if patch.gates.iter().any(|it| it.status == GateStatus::Failed) => {
            Next::Failed
        }
        Ruling::Passed { excused, comparisons } => {
            // A longer limit may yet give evidence, so the report must be able to say so.
            past.failures.extend(excused.into_iter().filter(Failure::timed_out));
            record.results.passed = Some(Patch { comparisons, flaky, showing, ..patch });
            Next::Passed
        }
        Ruling::Undownloadable { failure, cause } => {
            past.failures.push(failure);
            Next::Halted(Halt::Unlockable(format!("even with no move, {cause}")))
        }
        Ruling::BaselineFailing(failure) => {
            let halt = Halt::BaselineFailing(failure.gate);
            past.failures.push(failure);
            Next::Halted(halt)
        }
        Ruling::Failed { failure, culprits } => {
            past.failures.extend(culprits.is_empty().then_some(failure));
            for (at, failure) in culprits {
                let fix = record.plan.work.fixes[at].clone();
                let moves = fix.moves().to_vec();
                let obstacle = Obstacle::BrokeCheck { gate: failure.gate, moves: moves.clone() };
                let setback = Setback { fix, obstacle };
                if options.repair.is_none() || !past.repairs.open_case(&setback, &failure) {
                    past.setbacks.push(setback);
                }
                past.failures.push(Failure { moves, ..failure });
            }
            Next::Failed
        }
    }
}

/// Leaves for review each fix with a breaking move that the checks were not seen to load, and says
/// whether there was any.
fn set_aside_unproven<F: Fix>(
    Record { plan, past, .. }: &mut Record<F>,
    showing: &Showing,
) -> bool {
    let known = past.setbacks.len();
    for fix in &plan.work.fixes {
        let mut unproven: Vec<_> = fix.moves().iter().filter(|it| it.is_breaking()).collect();
        unproven.retain(|it| !past.reviewed.contains(&it.package) && !showing.has_loaded(it));
        if let Some(first) = unproven.first() {
            let obstacle = Obstacle::unproven(&first.new_release());
            past.setbacks.push(Setback { fix: fix.clone(), obstacle });
            past.unproven.extend(unproven.iter().map(|it| it.package.clone()));
        }
    }
    past.setbacks.len() > known
}

/// A finding that is still on disk is not fixed, whatever the lockfile says.
fn record_unlisted<P: Plugin>(
    context: &Context<P>,
    goal: &Goal,
    Record { scope, plan, .. }: &mut Record<P::Fix>,
    patch: &mut Patch,
    found: Unlisted,
) {
    let (sighting, key) = (&found.sighting, found.sighting.key());
    patch.fixed.retain(|it| it.key() != key);
    patch.remaining.push((key.clone(), sighting.clone()));
    // A fix that is for it would only hide it from later scans, so it must be planned away.
    if plan.work.fixes.iter().any(|fix| fix.clears().contains(key)) {
        let rescans = patch.gates.iter_mut().filter(|it| it.gate == Gate::Rescan);
        rescans.for_each(|it| it.status = GateStatus::Failed);
    }
    if let Goal::Fix(selection) = goal
        && scope.targets.iter().all(|it| it.key() != key)
    {
        scope.targets.extend(selection.select(vec![sighting.clone()], &context.settings).findings);
    }
    scope.unlisted.retain(|known| known.sighting.key() != key);
    scope.unlisted.push(found);
}

async fn come_to_rest<P: Plugin>(
    step: &Step<'_, Context<P>>,
    record: Record<P::Fix>,
) -> Result<Transition<Record<P::Fix>>, Error> {
    let (_, date) = step.options.terms(step.approvals());
    let summary = |state| summarise(step.run, step.options, &record, state, date);
    let patch = match &record.results.passed {
        Some(patch) => Some(step.run.blob(patch.diff).await?),
        None => None,
    };
    let halt = match (&record.halt, patch.clone()) {
        (None, Some(patch)) => {
            let report = summary(RunState::Completed).markdown();
            return Ok(Transition::completed(
                ReasonId::literal("gates_passed"),
                record,
                &report,
                patch,
            ));
        }
        (halt, _) => halt.clone().unwrap_or(Halt::FindingsRemain),
    };
    if let Halt::NotAffected | Halt::UnknownAdvisory = halt {
        return Ok(Transition::failed(halt.reason(), record, None));
    }
    let run = summary(RunState::AwaitingHumanReview);
    let mut review = Review::new(&run.handoff()).report(&run.markdown());
    if let Some(patch) = patch {
        review = review.patch(patch);
    }
    if halt == Halt::DryRun {
        review = review.approval_carries_out_plan();
    }
    Ok(Transition::review(halt.reason(), record, review))
}
