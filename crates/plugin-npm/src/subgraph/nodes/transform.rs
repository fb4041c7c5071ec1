//! `PlanReady`: has the package manager write a change, and judges it by the lockfile gate.

use npm_graph::Blueprint;
use npm_planner::{Draft, check_addresses, check_formatting, check_lockfile};
use npm_tools::Locker;
use remediation::{Phase, Refusal, Writing, Written};
use worktree::Snapshot;

use crate::project::NpmProject;
use crate::published::local_overrides;
use crate::served::Served;
use crate::subgraph::edges::after_locking;
use crate::subgraph::{Subgraph, inner_fixes};
use crate::toolbox::Toolbox;
use crate::{Error, Locking, Transform};

pub(in crate::subgraph) async fn run(
    toolbox: Toolbox<'_>,
    transform: Option<&dyn Transform>,
    job: Writing<'_, Subgraph>,
) -> Result<Result<Written<NpmProject>, Refusal>, Error> {
    let fixes = inner_fixes(job.fixes());
    let Draft { blueprint, moves } = Served::new(toolbox).await?.draft(&fixes).await?;
    let (manager, registry, before) =
        (toolbox.manager().await?, toolbox.registry().await?, toolbox.project);
    let prune = before.overrides.iter().filter(|it| job.pruned().contains(&it.selector));
    let locker = Locker { manager, registry, before };
    let locking = Locking {
        locker,
        copy: job.copy(),
        blueprint: &blueprint,
        prune: prune.cloned().collect(),
    };
    let paths = async {
        match transform {
            Some(transform) => transform.write(locking).await,
            None => locking.carry_out().await,
        }
    };
    let paths = match toolbox.session.time(Phase::Locking, paths).await {
        Ok(paths) => paths,
        Err(error) => return after_locking(error).map(Err),
    };
    let snapshot = job.snapshot();
    Ok(match job.finish(paths, moves).await? {
        Ok(written) => {
            let written = written.with_local_overrides(local_overrides(&blueprint, snapshot));
            violation(toolbox, snapshot, &blueprint, &written).await?.map_or(Ok(written), Err)
        }
        refused => refused,
    })
}

/// The first change that no move explains.
async fn violation(
    toolbox: Toolbox<'_>,
    snapshot: &Snapshot,
    blueprint: &Blueprint,
    written: &Written<NpmProject>,
) -> Result<Option<Refusal>, Error> {
    let (before, after) = (toolbox.project, &written.project().project);
    for (path, new) in written.changes().iter() {
        // Other files in a patch, such as Yarn's loader and cache, are generated whole.
        let is_edited =
            [before.lockfile, "package.json"].iter().any(|it| path.as_path().ends_with(it));
        let forms = snapshot.read(path).zip(new).filter(|_| is_edited);
        if let Some(violation) = forms.and_then(|(old, new)| check_formatting(old, new)) {
            return Ok(Some(Refusal::because(format_args!("{path}: {violation}"))));
        }
    }
    let mut violations = toolbox.ask(|world| check_lockfile(world, blueprint, after)).await?;
    let registry = toolbox.registry().await?;
    violations.extend(check_addresses(&before.graph, &after.graph, |name| {
        registry.url_of(name).as_str()
    }));
    Ok(violations.first().map(Refusal::because))
}
