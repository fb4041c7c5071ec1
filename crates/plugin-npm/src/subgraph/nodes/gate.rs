//! `PatchApplied`: spends one attempt on the patch, and records who is to blame if it fails.

use model::Obstacle;
use report::Failure;
use workflow::Step;
use worktree::Changes;

use crate::progress::{Halt, Progress, Setback};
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
    let Verdict { gates, ruling } = bench.parts.gate_runner.run(attempt).await?;

    patch.gates.extend(gates);
    progress.attempts += 1;
    progress.last_gates.clone_from(&patch.gates);
    progress.unprotected = bench.gaps();
    Ok(match ruling {
        Ruling::Passed => {
            progress.passed = Some(patch);
            Signal::Passed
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
