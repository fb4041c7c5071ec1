//! `PatchApplied`: spends one attempt on the patch, and records who is to blame if it fails.

use model::{Gate, GateStatus, Obstacle};
use report::Failure;
use workflow::Step;
use worktree::Changes;

use crate::installed::Unlisted;
use crate::options::Goal;
use crate::progress::{Halt, Patch, Progress, Setback};
use crate::sightings::unseen;
use crate::slots::Ruling;
use crate::subgraph::{Signal, Subgraph};
use crate::workbench::Workbench;
use crate::{Attempt, Error, Verdict};

pub(in crate::subgraph) async fn run(
    bench: &Workbench,
    step: &Step<'_, Subgraph>,
    progress: &mut Progress,
) -> Result<Signal, Error> {
    let mut patch = progress.candidate.take().expect("the row that holds a patch describes it");
    let changes = &Changes::from_blob(step.run.blob(patch.changes).await?.bytes())?;
    let epoch = step.history.iter().rfind(|it| it.approval().is_some()).map(|it| it.row.head);
    let attempt = Attempt { bench, run: step.run, progress, changes, epoch };
    let Verdict { gates, unlisted, ruling } = bench.parts.gate_runner.run(attempt).await?;

    patch.gates.retain(|old| gates.iter().all(|new| new.gate != old.gate));
    patch.gates.extend(gates);
    if let Ruling::Excused(failures) = &ruling {
        // A longer limit may yet give evidence, so the report must be able to say so.
        progress.failures.extend(failures.iter().filter(|it| it.timed_out()).cloned());
    }
    let has_passed = matches!(ruling, Ruling::Passed | Ruling::Excused(_));
    let is_futile = unlisted.is_some_and(|unlisted| {
        take_in(bench, &step.options.goal, &unlisted, has_passed, &mut patch, progress)
    });
    if is_futile {
        let rescans = patch.gates.iter_mut().filter(|it| it.gate == Gate::Rescan);
        rescans.for_each(|it| it.status = GateStatus::Failed);
    }
    progress.attempts += 1;
    progress.last_gates.clone_from(&patch.gates);
    progress.unprotected = bench.gaps();
    Ok(match ruling {
        Ruling::Passed | Ruling::Excused(_) if is_futile => Signal::Failed,
        Ruling::Passed | Ruling::Excused(_) => {
            progress.passed = Some(patch);
            Signal::Passed
        }
        Ruling::Undownloadable { failure, cause } => {
            progress.failures.push(failure);
            Signal::Halted(Halt::Unlockable(format!("even with no move, {cause}")))
        }
        Ruling::BaselineFailing(failure) => {
            let halt = Halt::BaselineFailing(failure.gate);
            progress.failures.push(failure);
            Signal::Halted(halt)
        }
        Ruling::Failed { failure, culprits } => {
            progress.failures.extend(culprits.is_empty().then_some(failure));
            for (at, failure) in culprits {
                let fix = progress.work.fixes[at].clone();
                let moves = fix.moves().to_vec();
                let obstacle = Obstacle::BrokeCheck { gate: failure.gate, moves: moves.clone() };
                let setback = Setback { fix, obstacle };
                if step.options.repair.is_none() || !progress.repairs.take_up(&setback, &failure) {
                    progress.setbacks.push(setback);
                }
                progress.failures.push(Failure { moves, ..failure });
            }
            Signal::Failed
        }
    })
}

/// Records the findings that only the installed tree shows. Returns whether a fix was for one of
/// them: its lockfile would hide the finding from later scans, so it must be planned away.
fn take_in(
    bench: &Workbench,
    goal: &Goal,
    unlisted: &[Unlisted],
    has_passed: bool,
    patch: &mut Patch,
    progress: &mut Progress,
) -> bool {
    let unseen = unseen(&bench.sealed);
    progress.unchecked.retain(|it| !unseen.contains(it));
    let locked = bench.project.graph.packages();
    let mut is_futile = false;
    // What came with a new release is a fact about the project only if that release is kept.
    for found in unlisted.iter().filter(|it| has_passed || locked.contains(&it.inside)) {
        let is_selected = match goal {
            Goal::Fix(selection) => {
                let selected =
                    selection.select(vec![found.sighting.clone()], &bench.settings.ignores);
                !selected.findings.is_empty()
            }
            Goal::Prune => false,
        };
        is_futile |= progress.work.fixes.iter().any(|fix| fix.clears().contains(found.key()));
        progress.note_unlisted(found, is_selected);
        patch.keep(found);
    }
    progress.leave(progress.left.clone(), &bench.terms.policy);
    is_futile
}
