//! `NeedsPlan`: chooses moves for the targets that still have a chance.

use std::collections::BTreeSet;

use model::{AdvisorySet, Finding, FindingKey, Move, PackageName};

use crate::context::Context;
use crate::options::Goal;
use crate::project::{names, sightings, unchecked};
use crate::record::{Halt, Planned, Record, Scope, Work};
use crate::subgraph::Signal;
use crate::{Activity, Error, Fix, Phase, Plan, Plugin, Project as _};

/// Selects the run's targets, and halts a run that has none.
pub(in crate::subgraph) async fn scope<P: Plugin>(
    context: &Context<P>,
    goal: &Goal,
) -> Result<(Scope, Option<Halt>), Error> {
    let Context { session, settings, first_scan, .. } = context;
    let project = session.project();
    let lookup = match first_scan {
        Some(lookup) => lookup,
        None => &session.time(Phase::Fetching, session.source.lookup(names(project))).await?,
    };
    session.learn(lookup);
    // The snapshot may be a moment newer than the scan.
    session.time(Phase::Fetching, session.look_up(names(project))).await?;
    let (provenance, unchecked) = (Some(lookup.provenance), unchecked(project, &lookup.unchecked));
    let mut scope = Scope { provenance, unchecked, ..Scope::default() };
    let Goal::Fix(selection) = goal else { return Ok((scope, None)) };

    let sightings = sightings(project, &session.advisories());
    if first_scan.is_none()
        && !selection.unknown_names(project, &sightings, &session.source).await?.is_empty()
    {
        return Ok((scope, Some(Halt::UnknownAdvisory)));
    }
    scope.targets = selection.select(sightings, settings).findings;
    let halt = scope.targets.is_empty().then_some(Halt::NotAffected);
    Ok((scope, halt))
}

pub(in crate::subgraph) async fn run<P: Plugin>(
    context: &Context<P>,
    goal: &Goal,
    record: &Record<P::Fix>,
) -> Result<Signal<P::Fix>, Error> {
    let Context { plugin, session, .. } = context;
    session.tell(Activity::Planning);
    if let Goal::Prune = goal {
        let prune = plugin.unneeded_overrides(session).await.map_err(Into::into)?;
        if prune.is_empty() {
            return Ok(Signal::Halted(Halt::NotAffected, None));
        }
        let work = Work { prune, ..Work::none() };
        return Ok(Signal::Planned(Planned::of(work)));
    }
    let mut targets = record.scope.target_keys();
    targets.retain(|target| !record.is_exhausted(target, context.policy()));
    let plan = plugin.plan(session, &targets, &record.past.ruled_out()).await;
    let Plan { fixes, moves, left, offers } = plan.map_err(Into::into)?;
    let gains = planned_gains(&fixes, &moves, &session.advisories());
    let (locked, steering) = (session.project().packages(), &context.policy().steering);
    let is_unknown = |name: &&PackageName| locked.iter().all(|it| it.name != **name);
    let unknown: BTreeSet<_> = steering.decided().filter(is_unknown).cloned().collect();
    let chosen =
        steering.to.iter().filter(|it| !locked.contains(it) && !unknown.contains(&it.name));
    let chosen = chosen.cloned().collect();
    let work = Work { fixes, ..Work::none() };
    Ok(Signal::Planned(Planned { work, moves, left, offers, gains, chosen, unknown }))
}

/// The gains of `fixes`, but for those on a release that a later fix moves past.
fn planned_gains(fixes: &[impl Fix], moves: &[Move], advisories: &AdvisorySet) -> Vec<Finding> {
    let keys: BTreeSet<_> = fixes.iter().flat_map(Fix::gains).collect();
    let is_kept = |FindingKey { package, .. }: &&FindingKey| {
        let own = || moves.iter().filter(|it| it.package == package.name);
        own().next().is_none() || own().any(|it| it.to == package.version)
    };
    let finding =
        |key: &FindingKey| advisories.findings(&key.package)?.into_iter().find(|it| it.key == *key);
    keys.into_iter().filter(is_kept).filter_map(finding).collect()
}
