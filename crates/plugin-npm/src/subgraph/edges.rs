//! Where each signal leads, and what a run publishes when it comes to rest.

use report::{RunState, markdown};
use vocab::ReasonId;
use workflow::{Review, Step, Transition};

use super::{Signal, Subgraph};
use crate::Error;
use crate::progress::{Halt, Progress};
use crate::summary::summarise;

pub(super) async fn follow(
    step: &Step<'_, Subgraph>,
    signal: Signal,
    progress: Progress,
) -> Result<Transition<Progress>, Error> {
    let outcome = ReasonId::literal;
    let halt = match signal {
        Signal::Planned if !progress.work.is_empty() => {
            return Ok(Transition::plan_ready(outcome("planned"), progress));
        }
        Signal::Refused => return Ok(Transition::needs_plan(outcome("refused"), progress)),
        Signal::Written { diff, changes } => {
            return Ok(
                Transition::patch_applied(outcome("written"), progress, diff).attach(changes)
            );
        }
        Signal::Failed => return Ok(Transition::gate_failed(outcome("gate_failed"), progress)),
        Signal::WorthAnotherTry => return Ok(Transition::needs_plan(outcome("retry"), progress)),
        Signal::Passed if progress.is_complete() => None,
        Signal::Planned | Signal::Passed => Some(progress.halt_for_what_is_left()),
        Signal::Halted(halt) => Some(halt),
    };
    rest(step, Progress { halt, ..progress }).await
}

async fn rest(
    step: &Step<'_, Subgraph>,
    progress: Progress,
) -> Result<Transition<Progress>, Error> {
    let date = step.options.terms(step.approvals()).date;
    let summary = |state| summarise(step.run, step.options, &progress, state, date);
    let patch = match &progress.passed {
        Some(patch) => Some(step.run.blob(patch.diff).await?),
        None => None,
    };
    Ok(match (&progress.halt, patch) {
        (None, patch) => {
            let report = markdown::report(&summary(RunState::Completed));
            let patch = patch.expect("a run is complete only by a patch that passed");
            Transition::completed(ReasonId::literal("gates_passed"), progress, &report, patch)
        }
        (Some(halt @ (Halt::NotAffected | Halt::UnknownAdvisory)), _) => {
            Transition::failed(halt.reason(), progress, None)
        }
        (Some(halt), patch) => {
            let run = summary(RunState::AwaitingHumanReview);
            let mut review = Review::new(&markdown::handoff(&run)).report(&markdown::report(&run));
            if let Some(patch) = patch {
                review = review.patch(patch);
            }
            if *halt == Halt::DryRun {
                review = review.approval_carries_out_plan();
            }
            Transition::review(halt.reason(), progress, review)
        }
    })
}
