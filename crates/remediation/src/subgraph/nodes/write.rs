//! `PlanReady`: turns the plan into a patch, or finds the fixes that cannot be written.
//!
//! Nothing is installed here, so a fault in a lockfile is found at the price of locking alone.

use std::collections::BTreeSet;

use model::{Gate, GateOutcome, GateStatus};
use workflow::Blob;

use crate::bisect::Bisection;
use crate::context::Context;
use crate::record::{Halt, Patch, Work};
use crate::subgraph::Signal;
use crate::suspects::Names;
use crate::{Error, Fix, Plugin, Refusal, Trial, Written};

pub(in crate::subgraph) async fn run<P: Plugin>(
    context: &Context<P>,
    work: &Work<P::Fix>,
) -> Result<Signal<P::Fix>, Error> {
    let refusal = match context.write(work, Trial::Plan).await? {
        Ok(written) => return signal_for(context, work, written),
        Err(refusal) => refusal,
    };
    if let Err(refusal) = context.write(&Work::none(), Trial::Baseline).await? {
        let halt = Halt::Unlockable(format!("even with no move, {}", refusal.detail));
        return Ok(Signal::Halted(halt, Some(refusal.into())));
    }
    let of = work.fixes.len();
    // Overrides are pruned all together or not at all, so there is nothing else to try.
    if of == 0 {
        return Ok(Signal::Halted(Halt::Exhausted, Some(refusal.into())));
    }
    let (breaking, compatible) = (0..of).partition(|&at| work.fixes[at].is_breaking());
    let mut bisection = Bisection::new(vec![compatible, breaking], refusal);
    let names = Names::of(&work.fixes);
    while let Some(fixes) = bisection.next_probe(|refusal| names.suspects(&refusal.detail)) {
        let trial = Trial::Probe { fixes: fixes.len(), of };
        bisection.record(context.write(&work.part(&fixes), trial).await?.map(drop));
    }
    Ok(Signal::Refused(bisection.into_culprits()))
}

/// Refuses each fix whose findings the rescan still shows, whatever the plugin said.
fn signal_for<P: Plugin>(
    context: &Context<P>,
    work: &Work<P::Fix>,
    written: Written<P::Project>,
) -> Result<Signal<P::Fix>, Error> {
    let ineffective = work.fixes.iter().enumerate().filter_map(|(at, fix)| {
        let (_, now) = written.remaining.iter().find(|(key, _)| fix.clears().contains(key))?;
        Some((at, Refusal::because(format_args!("{} is still locked", now.key().package))))
    });
    let ineffective: Vec<_> = ineffective.collect();
    if !ineffective.is_empty() {
        return Ok(Signal::Refused(ineffective));
    }
    let diff = Blob::new(context.snapshot().diff(&written.changes)?);
    let changes = Blob::new(written.changes.to_blob());
    let passed = |gate| GateOutcome { gate, status: GateStatus::Passed, command: None };
    let patch = Patch {
        changes: changes.digest(),
        diff: diff.digest(),
        files: written.changes.iter().map(|(path, _)| path.to_string()).collect(),
        moves: written.moves,
        pruned: work.prune.clone(),
        fixed: written.fixed,
        remaining: written.remaining,
        gained: written.gained,
        local_overrides: written.local_overrides,
        gates: vec![passed(Gate::Rescan), passed(Gate::Lockfile)],
        comparisons: Vec::new(),
        flaky: BTreeSet::new(),
        showing: Box::default(),
        edited: work.edited.clone(),
    };
    Ok(Signal::Written { patch, diff, changes })
}
