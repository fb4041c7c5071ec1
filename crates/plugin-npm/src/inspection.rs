//! lockmend's own look at an installed copy: what broke, what came in, and what the checks will run.

mod details;
mod entry_points;
mod loading;
mod needs;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use model::{Move, PackageId};
use npm_source::Functions;
use npm_tools::{Trace, parsing};
use remediation::{Inspected, Inspection};

use crate::Error;
use crate::arrivals::Arrivals;
use crate::subgraph::Subgraph;
use crate::toolbox::Toolbox;

const MANIFEST: &str = "package.json";

pub(crate) async fn inspect(
    toolbox: Toolbox<'_>,
    job: Inspection<'_, Subgraph>,
) -> Result<Inspected, Error> {
    let manager = &toolbox.manager().await?.in_sandbox(job.sandbox());
    let after = &job.project().project;
    let arrivals = &Arrivals::between(&toolbox.project.graph, &after.graph);
    let installed = manager.packages(job.copy())?;
    let (breaks, replaced) = tokio::join!(
        loading::breaks(&job, manager, arrivals, &installed),
        replaced_functions(toolbox, job.moves_to_trace())
    );
    let mut inspected = Inspected::default();
    inspected.breaks = breaks?;
    if !inspected.breaks.is_empty() {
        return Ok(inspected);
    }
    inspected.details = details::of(toolbox, after, arrivals, job.moves(), &installed).await?;
    let copy = job.copy().to_owned();
    let trace = parsing(move || Trace::start(&copy, &installed, &replaced)).await;
    let trace = trace.map_err(npm_tools::Error::from)?;
    inspected.evidence = Some(Box::new(move |moved| trace.evidence(&moved.new_release())));
    Ok(inspected)
}

/// For each release that `moves` lead to, the functions of those that it replaces, or none unless
/// all of those can be had.
async fn replaced_functions(
    toolbox: Toolbox<'_>,
    moves: &[Move],
) -> BTreeMap<PackageId, Vec<Arc<Functions>>> {
    let old = join_all(moves.iter().map(|it| toolbox.functions(it.old_release()))).await;
    let mut replaced: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (moved, functions) in moves.iter().zip(old) {
        replaced.entry(moved.new_release()).or_default().push(functions);
    }
    let whole = |old: Vec<_>| old.into_iter().collect::<Option<_>>().unwrap_or_default();
    replaced.into_iter().map(|(release, old)| (release, whole(old))).collect()
}
