//! The plugin's graph. Nodes compute and return a [`Signal`]; edges decide where it leads.

mod edges;
mod nodes;

use std::time::Instant;

use async_trait::async_trait;
use tokio::sync::OnceCell;
use workflow::{Blob, Node, Step, TaskClass, Transition};

use crate::Error;
use crate::builder::Parts;
use crate::options::Options;
use crate::progress::{Halt, Progress};
use crate::workbench::Workbench;

/// The graph for one drive of one run.
pub(crate) fn build(parts: &Parts) -> Subgraph {
    Subgraph { parts: parts.clone(), bench: OnceCell::new() }
}

pub(crate) struct Subgraph {
    parts: Parts,
    bench: OnceCell<Workbench>,
}

/// What a node found.
enum Signal {
    Planned,
    /// The manager refused some fixes, which are now ruled out.
    Refused,
    Written {
        diff: Blob,
        changes: Blob,
    },
    Passed,
    Failed,
    /// Some target has an attempt left.
    WorthAnotherTry,
    Halted(Halt),
}

#[async_trait]
impl TaskClass for Subgraph {
    const NAME: &'static str = "npm_vulnerabilities";
    type Options = Options;
    type Evidence = Progress;
    type Fault = Error;

    async fn step(&self, step: Step<'_, Self>) -> Result<Transition<Progress>, Error> {
        let start = Instant::now();
        let mut progress = Progress::after(step.history);
        let open = || async {
            let terms = step.options.terms(step.approvals());
            Workbench::open(&self.parts, step.run, step.options, terms, progress.advisories)
                .await?
                .with_dotenv()
        };
        let bench = self.bench.get_or_try_init(open).await?;

        let signal = match step.node {
            Node::Plan { .. } => nodes::plan::run(bench, &step, &mut progress).await,
            Node::Apply { .. } => nodes::transform::run(bench, &step, &mut progress).await,
            Node::Gate { .. } => nodes::gate::run(bench, &step, &mut progress).await,
            Node::Triage { .. } => nodes::triage::run(bench, &step, &mut progress).await,
        };
        let signal = match signal {
            Err(Error::Tools(npm_tools::Error::NeedsProjectHooks(_))) => {
                Signal::Halted(Halt::ProjectHooks)
            }
            other => other?,
        };

        let advisories = bench.advisories_used().await?;
        progress.advisories = Some(advisories.digest());
        bench.stopwatch.settle(start.elapsed(), &mut progress.time);
        let transition = edges::follow(&step, signal, progress).await?.attach(advisories);
        Ok(bench.take_exchanges().await.into_iter().fold(transition, Transition::attach))
    }
}
