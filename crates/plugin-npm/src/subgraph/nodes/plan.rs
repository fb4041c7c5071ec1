//! `NeedsPlan`: chooses moves for the targets that still have a chance.

use npm_planner::unneeded_overrides;
use workflow::Step;

use crate::options::Goal;
use crate::progress::{Halt, Progress, Work};
use crate::sightings::{sightings, unchecked, unseen};
use crate::subgraph::{Signal, Subgraph};
use crate::workbench::Workbench;
use crate::{Activity, Error};

pub(in crate::subgraph) async fn run(
    bench: &Workbench,
    step: &Step<'_, Subgraph>,
    progress: &mut Progress,
) -> Result<Signal, Error> {
    bench.tell(Activity::Planning);
    if step.history.is_empty()
        && let Some(halt) = take_aim(bench, &step.options.goal, progress).await?
    {
        return Ok(Signal::Halted(halt));
    }
    if matches!(step.options.goal, Goal::Prune) {
        return Ok(Signal::Planned);
    }

    let policy = &bench.terms.policy;
    let mut targets = progress.target_keys();
    targets.retain(|target| !progress.is_exhausted(target, policy));
    let (plan, moves) = bench.plan(&targets, &progress.ruled_out()).await?;

    progress.planned_moves = moves;
    let edited = progress.repairs.keep_for(&plan.fixes);
    progress.work = Work { fixes: plan.fixes, prune: Vec::new(), edited };
    progress.leave(plan.left, policy);
    Ok(Signal::Planned)
}

/// Settles what the run is for, once, or says why it is for nothing.
async fn take_aim(
    bench: &Workbench,
    goal: &Goal,
    progress: &mut Progress,
) -> Result<Option<Halt>, Error> {
    let lookup = bench.look_up().await?;
    let sightings = sightings(&bench.project, &lookup.set);
    progress.provenance = Some(lookup.provenance);
    progress.unchecked = unchecked(&bench.project, lookup.unchecked);
    progress.unchecked.extend(unseen(&bench.sealed));
    match goal {
        Goal::Fix(selection) => {
            let unknown = selection.unknown_names(&bench.project.graph, &sightings, &bench.source);
            if !unknown.await?.is_empty() {
                return Ok(Some(Halt::UnknownAdvisory));
            }
            progress.targets = selection.select(sightings, &bench.settings.ignores).findings;
        }
        Goal::Prune => {
            let unneeded = bench.ask(unneeded_overrides).await?;
            progress.work.prune = unneeded.into_iter().map(|it| it.selector).collect();
        }
    }
    Ok((progress.targets.is_empty() && progress.work.is_empty()).then_some(Halt::NotAffected))
}
