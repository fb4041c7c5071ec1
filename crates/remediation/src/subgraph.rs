//! The loop's graph. Nodes compute and return a [`Signal`]; edges record it and decide where it leads.

mod edges;
mod nodes;

use async_trait::async_trait;
use serde::de::Error as _;
use workflow::{Blob, Entry, Node, Step, TaskClass, Transition};
use worktree::Changes;

use crate::context::Context;
use crate::options::Options;
use crate::record::{Halt, PastFailures, Patch, Planned, Record, Scope};
use crate::session::lock;
use crate::stored::Failure;
use crate::{Attempt, Error, FaultKind, Phase, Plugin, Policy, Refusal, Verdict};

/// What a node found.
enum Signal<F> {
    Planned(Planned<F>),
    /// The approval of a dry run has changed what the plan may choose.
    Outdated,
    /// These fixes, by their place in the plan, could not be written.
    Refused(Vec<(usize, Refusal)>),
    Written {
        patch: Patch,
        diff: Blob,
        changes: Blob,
    },
    Judged(Patch, Verdict),
    /// Every repair that was called for has been asked for.
    Triaged(PastFailures<F>),
    Halted(Halt, Option<Failure>),
}

#[async_trait]
impl<P: Plugin> TaskClass for Context<P> {
    const NAME: &'static str = P::NAME;
    type Options = Options;
    type Evidence = Record<P::Fix>;
    type Fault = Error;

    async fn step(&self, step: Step<'_, Self>) -> Result<Transition<Self::Evidence>, Error> {
        let mut record = Record::after(step.history);
        let signal = match self.session.time(Phase::Own, run_node(self, &step, &mut record)).await {
            Err(error) if error.fault_kind() == Some(FaultKind::NeedsHooks) => {
                Signal::Halted(Halt::ProjectHooks, None)
            }
            other => other?,
        };
        let advisories = serde_json::to_vec(&self.session.advisories());
        let advisories = Blob::new(advisories.map_err(workflow::Error::Unstorable)?);
        record.scope.advisories = Some(advisories.digest());
        for (phase, spent) in self.session.take_time() {
            *record.time.entry(phase).or_default() += spent;
        }
        let transition = edges::follow(self, &step, record, signal).await?.attach(advisories);
        Ok(lock(&self.exchanges).drain(..).fold(transition, Transition::attach))
    }
}

/// Hands the node of the current state the parts of the record that it works on.
async fn run_node<P: Plugin>(
    context: &Context<P>,
    step: &Step<'_, Context<P>>,
    record: &mut Record<P::Fix>,
) -> Result<Signal<P::Fix>, Error> {
    let Step { run, options, history, .. } = *step;
    let work = &record.plan.work;
    // A run may be resumed on another machine.
    let gaps = context.session.sandbox().gaps().iter().map(ToString::to_string).collect();
    match step.node {
        Node::Plan { .. } => {
            if history.is_empty() {
                let halt;
                (record.scope, halt) = nodes::plan::scope(context, &options.goal).await?;
                record.scope.unchecked.extend(options.left_out.iter().cloned());
                if let Some(halt) = halt {
                    return Ok(Signal::Halted(halt, None));
                }
            }
            nodes::plan::run(context, &options.goal, record).await
        }
        Node::Apply { .. } => {
            // Approving any other pause of a dry run must not carry out a plan that nobody has seen.
            let was_shown =
                history.iter().filter_map(Entry::task).any(|it| it.halt == Some(Halt::DryRun));
            if options.dry_run && !was_shown {
                return Ok(Signal::Halted(Halt::DryRun, None));
            }
            let mut granted = Policy::default();
            history.last().and_then(Entry::approval).into_iter().for_each(|it| granted.add(it));
            if granted.steers() {
                return Ok(Signal::Outdated);
            }
            record.results.unprotected = gaps;
            nodes::write::run(context, work).await
        }
        Node::Gate { .. } => {
            record.results.unprotected = gaps;
            let patch = record.results.candidate.take().ok_or_else(|| {
                let source = serde_json::Error::missing_field("candidate");
                workflow::Error::Unreadable { run: run.id(), source }
            })?;
            let changes = &Changes::from_blob(run.blob(patch.changes).await?.bytes())?;
            let approval = history.iter().rfind(|it| it.approval().is_some()).map(|it| it.row.head);
            let (number, past) = (record.results.attempts + 1, &record.past);
            let moves = &patch.moves;
            let attempt = Attempt { context, run, number, work, past, changes, moves, approval };
            let Context { plugin, session, .. } = context;
            let verdict = plugin.judge(attempt).await.map_err(Into::into)?;
            let examples = context.env_examples();
            record.results.env_examples =
                examples.iter().map(|it| it.display().to_string()).collect();
            record.results.runtime = plugin.runtime(session).await.map_err(Into::into)?;
            Ok(Signal::Judged(patch, verdict))
        }
        Node::Triage { .. } => {
            let (Scope { targets, .. }, mut past) = (&record.scope, record.past.clone());
            if let Some(repair) = &options.repair {
                crate::repairing::consult(context, run, repair, targets, &mut past).await?;
            }
            Ok(Signal::Triaged(past))
        }
    }
}
