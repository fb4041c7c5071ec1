//! Where a job stands. The ledger speaks for its run, and Temporal only for what has no row.

use std::collections::BTreeSet;
use std::time::Duration;

use remediation::Remediator;
use report::{Receipt, RunState};
use temporalio_client::{
    WorkflowDescribeOptions, WorkflowExecutionStatus, WorkflowGetResultOptions,
};

use crate::campaign::Job;
use crate::fault::Fault;
use crate::payloads::{Ignored, Outcome};
use crate::workflows::{FixWorkflow, PULL_REQUEST_MEMO};
use crate::{Error, Fleet};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Progress {
    pub(crate) stage: Stage,
    pub(crate) run: Option<report::Report>,
    /// The names after `--only` that turned out to mean nothing in this repository.
    pub(crate) unknown: BTreeSet<String>,
    /// What a repository with nothing to fix ignores.
    pub(crate) ignored: BTreeSet<Ignored>,
    pub(crate) pull_request: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// It waits for a worker or has one, and may have a run by now.
    Underway,
    /// No finding was targeted.
    NothingToFix { not_checked: usize },
    /// Its run awaits review, or has ended.
    AtRest(RunState),
    /// Temporal has given up, or the record cannot be trusted.
    Stopped(Fault),
}

/// What Temporal knows of a job.
struct Workflow {
    ended: Option<Result<Outcome, Fault>>,
    /// Whether a worker has it, or is awaited.
    is_busy: bool,
    pull_request: Option<String>,
}

impl Progress {
    /// Judges by the job's run, and by its workflow.
    fn of(
        Workflow { ended, is_busy, pull_request }: Workflow,
        run: Option<report::Report>,
    ) -> Self {
        use RunState::{AwaitingHumanReview, Completed, FailedUnrecoverable};

        // A branch is delivered and published after its run has come to rest.
        let is_delivering =
            |run: &report::Report| matches!(run.receipt, None | Some(Receipt::Branch { .. }));
        let stage = match (&ended, run.as_ref().map(|run| run.state)) {
            (None, _) if is_busy && run.as_ref().is_some_and(is_delivering) => Stage::Underway,
            (&Some(Err(fault)), Some(Completed)) if run.as_ref().is_some_and(is_delivering) => {
                Stage::Stopped(fault)
            }
            (None, Some(state @ AwaitingHumanReview))
            | (Some(_), Some(state @ (Completed | FailedUnrecoverable))) => Stage::AtRest(state),
            (None, _) => Stage::Underway,
            (&Some(Err(fault)), _) => Stage::Stopped(fault),
            (&Some(Ok(Outcome::NothingToFix { not_checked, .. })), None) => {
                Stage::NothingToFix { not_checked }
            }
            // The workflow saw an end that the ledger does not have.
            (Some(Ok(_)), _) => Stage::Stopped(Fault::CheckpointIntegrity),
        };
        let pull_request = match &ended {
            Some(Ok(Outcome::Ended { pull_request: Some(page), .. })) => Some(page.clone()),
            _ => pull_request,
        };
        let (unknown, ignored) = match ended {
            Some(Ok(Outcome::NothingToFix { unknown, ignored, .. })) => (unknown, ignored),
            Some(Ok(Outcome::Ended { unknown, .. })) => (unknown, BTreeSet::new()),
            _ => (BTreeSet::new(), BTreeSet::new()),
        };
        Self { stage, run, unknown, ignored, pull_request }
    }
}

impl Fleet {
    /// Verifies the job's run, if it has one, and says where the job stands.
    pub(crate) async fn progress(
        &self,
        remediator: &Remediator,
        job: &Job,
    ) -> Result<Progress, Error> {
        // Asked first, so that the ledger is at least as far along.
        let workflow = self.workflow(job).await?;
        match remediator.show_job(&job.id()).await {
            Err(error) if error.is_integrity_failure() => Ok(Progress::of(
                Workflow { ended: Some(Err(Fault::CheckpointIntegrity)), ..workflow },
                None,
            )),
            run => Ok(Progress::of(workflow, run?)),
        }
    }

    /// Waits until the job is no longer underway, nor at the review whose token was `answered`.
    pub(crate) async fn settled(
        &self,
        remediator: &Remediator,
        job: &Job,
        answered: Option<&str>,
    ) -> Result<Progress, Error> {
        loop {
            let progress = self.progress(remediator, job).await?;
            let token = progress.run.as_ref().and_then(|run| run.token.as_deref());
            match progress.stage {
                Stage::Underway => {}
                Stage::AtRest(_) if answered.is_some() && token == answered => {}
                _ => return Ok(progress),
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn workflow(&self, job: &Job) -> Result<Workflow, Error> {
        use WorkflowExecutionStatus::{Paused, Running};
        let workflow = self.temporal.get_workflow_handle::<FixWorkflow>(job.id());
        let described =
            workflow.describe(WorkflowDescribeOptions::default()).await.map_err(Error::temporal)?;
        let ended = if matches!(described.status(), Running | Paused) {
            None
        } else {
            Some(match workflow.get_result(WorkflowGetResultOptions::default()).await {
                Ok(outcome) => Ok(outcome),
                Err(error) => Err(Fault::behind(error)?),
            })
        };
        let pending = described.raw();
        let is_busy =
            !pending.pending_activities.is_empty() || pending.pending_workflow_task.is_some();
        let pull_request = described.memo().get(PULL_REQUEST_MEMO).map_err(Error::temporal)?;
        Ok(Workflow { ended, is_busy, pull_request })
    }
}
