//! `GateFailedRetryable`: asks for repairs, sets exhausted findings aside, and says whether any
//! others are left.

use workflow::Step;

use crate::Error;
use crate::progress::{Halt, Progress};
use crate::repairing::consult;
use crate::subgraph::{Signal, Subgraph};
use crate::workbench::Workbench;

pub(in crate::subgraph) async fn run(
    bench: &Workbench,
    step: &Step<'_, Subgraph>,
    progress: &mut Progress,
) -> Result<Signal, Error> {
    if let Some(options) = &step.options.repair {
        consult(bench, step.run, options, progress).await?;
    }
    let policy = &bench.terms.policy;
    progress.leave(progress.left.clone(), policy);
    let mut planned = progress.work.fixes.iter().flat_map(npm_planner::Fix::clears);
    Ok(if planned.all(|finding| progress.is_exhausted(finding, policy)) {
        // A prune has no findings to leave, and gets here only by failing a check.
        let is_prune = !progress.work.prune.is_empty();
        Signal::Halted(if is_prune { Halt::Exhausted } else { progress.halt_for_what_is_left() })
    } else {
        Signal::WorthAnotherTry
    })
}
