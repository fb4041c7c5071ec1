//! `PlanReady`: turns the plan into a patch, or finds the fixes that the manager will not write.
//!
//! Nothing is installed here, so a fault in a lockfile is found at the price of locking alone.

use model::{Gate, GateOutcome, GateStatus, Obstacle};
use report::Failure;
use workflow::{Blob, Entry, Step};

use crate::isolate::Search;
use crate::progress::{Halt, Patch, Progress, Setback, Work};
use crate::repairing::with_edits;
use crate::subgraph::{Signal, Subgraph};
use crate::workbench::{Locked, Refused, Workbench};
use crate::{Error, Trial};

pub(in crate::subgraph) async fn run(
    bench: &Workbench,
    step: &Step<'_, Subgraph>,
    progress: &mut Progress,
) -> Result<Signal, Error> {
    if step.options.dry_run && !step.history.iter().filter_map(Entry::task).any(showed_a_plan) {
        return Ok(Signal::Halted(Halt::DryRun));
    }
    progress.unprotected = bench.gaps();
    let culprits = match bench.lock(&progress.work, Trial::Plan).await? {
        Ok(locked) => match ineffective(&progress.work, &locked) {
            culprits if culprits.is_empty() => return written(bench, locked, progress),
            culprits => culprits,
        },
        Err(refused) => match bench.lock(&Work::default(), Trial::Baseline).await? {
            // Overrides are pruned all together or not at all, so there is nothing else to try.
            Ok(_) if progress.work.fixes.is_empty() => {
                progress.failures.push(refused.into());
                return Ok(Signal::Halted(Halt::Exhausted));
            }
            Ok(_) => isolate(bench, &progress.work, refused).await?,
            Err(refused) => return Ok(unlockable(refused, progress)),
        },
    };
    for (at, refused) in culprits {
        let fix = progress.work.fixes[at].clone();
        let obstacle = Obstacle::Refused { detail: refused.detail.clone() };
        progress.failures.push(Failure { moves: fix.moves().to_vec(), ..refused.into() });
        progress.setbacks.push(Setback { fix, obstacle });
    }
    Ok(Signal::Refused)
}

/// Approving any other pause of a dry run must not carry out a plan that nobody has seen.
fn showed_a_plan(progress: &Progress) -> bool {
    progress.halt == Some(Halt::DryRun)
}

/// The fixes whose findings a rescan still shows, whatever the manager's exit code said.
fn ineffective(work: &Work, locked: &Locked) -> Vec<(usize, Refused)> {
    let culprits = work.fixes.iter().enumerate().filter_map(|(at, fix)| {
        let (_, now) = locked.remaining.iter().find(|(key, _)| fix.clears().contains(key))?;
        Some((at, Refused::because(format_args!("{} is still locked", now.finding.key.package))))
    });
    culprits.collect()
}

async fn isolate(
    bench: &Workbench,
    work: &Work,
    refused: Refused,
) -> Result<Vec<(usize, Refused)>, Error> {
    let of = work.fixes.len();
    let (breaking, compatible) = (0..of).partition(|&at| work.fixes[at].is_breaking());
    let mut search = Search::new(vec![compatible, breaking], refused);
    while let Some(members) = search.next_probe() {
        let trial = Trial::Probe { fixes: members.len(), of };
        search.record(bench.lock(&work.part(&members), trial).await?.map(drop));
    }
    Ok(search.into_culprits())
}

fn unlockable(refused: Refused, progress: &mut Progress) -> Signal {
    let detail = format!("even with no move, {}", refused.detail);
    progress.failures.push(refused.into());
    Signal::Halted(Halt::Unlockable(detail))
}

fn written(bench: &Workbench, locked: Locked, progress: &mut Progress) -> Result<Signal, Error> {
    let locked = with_edits(locked, &progress.work.edited, &bench.snapshot);
    let diff = Blob::new(bench.snapshot.diff(&locked.changes)?);
    let changes = Blob::new(locked.changes.to_blob());
    let passed = |gate| GateOutcome { gate, status: GateStatus::Passed, command: None };
    progress.candidate = Some(Patch {
        changes: changes.digest(),
        diff: diff.digest(),
        files: locked.changes.iter().map(|(path, _)| path.to_string()).collect(),
        moves: locked.moves,
        pruned: progress.work.prune.clone(),
        fixed: locked.fixed,
        remaining: locked.remaining,
        gates: vec![passed(Gate::Rescan), passed(Gate::Lockfile)],
        edited: progress.work.edited.clone(),
    });
    Ok(Signal::Written { diff, changes })
}
