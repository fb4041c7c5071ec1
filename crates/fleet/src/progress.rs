//! Where a job stands. The ledger speaks for its run, and Temporal only for what has no row.

use std::collections::BTreeSet;
use std::time::Duration;

use plugin_npm::Mender;
use report::RunState;
use temporalio_client::{
    WorkflowDescribeOptions, WorkflowExecutionStatus, WorkflowGetResultOptions,
};

use crate::campaign::Job;
use crate::fault::Fault;
use crate::payloads::{Ignored, Rest};
use crate::workflows::FixWorkflow;
use crate::{Error, Fleet};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Progress {
    pub(crate) stage: Stage,
    pub(crate) run: Option<report::Run>,
    /// The names after `--only` that turned out to mean nothing in this repository.
    pub(crate) unknown: BTreeSet<String>,
    /// What a repository with nothing to fix ignores.
    pub(crate) ignored: BTreeSet<Ignored>,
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

impl Progress {
    /// Judges by the job's run, and by how its workflow `ended` if it has.
    fn of(ended: Option<Result<Rest, Fault>>, run: Option<report::Run>) -> Self {
        use RunState::{AwaitingHumanReview, Completed, FailedUnrecoverable};

        let stage = match (&ended, run.as_ref().map(|run| run.state)) {
            (None, Some(state @ AwaitingHumanReview))
            | (Some(_), Some(state @ (Completed | FailedUnrecoverable))) => Stage::AtRest(state),
            (None, _) => Stage::Underway,
            (&Some(Err(fault)), _) => Stage::Stopped(fault),
            (&Some(Ok(Rest::NothingToFix { not_checked, .. })), None) => {
                Stage::NothingToFix { not_checked }
            }
            // The workflow saw an end that the ledger does not have.
            (Some(Ok(_)), _) => Stage::Stopped(Fault::CheckpointIntegrity),
        };
        let (unknown, ignored) = match ended {
            Some(Ok(Rest::NothingToFix { unknown, ignored, .. })) => (unknown, ignored),
            Some(Ok(Rest::Ended { unknown, .. })) => (unknown, BTreeSet::new()),
            _ => (BTreeSet::new(), BTreeSet::new()),
        };
        Self { stage, run, unknown, ignored }
    }
}

impl Fleet {
    /// Verifies the job's run, if it has one, and says where the job stands.
    pub(crate) async fn progress(&self, mender: &Mender, job: &Job) -> Result<Progress, Error> {
        // Asked first, so that the ledger is at least as far along.
        let ended = self.ending(job).await?;
        match mender.show_job(&job.id()).await {
            Err(error) if error.is_integrity_failure() => {
                Ok(Progress::of(Some(Err(Fault::CheckpointIntegrity)), None))
            }
            run => Ok(Progress::of(ended, run?)),
        }
    }

    /// Waits until the job is no longer underway, nor at the review whose token was `answered`.
    pub(crate) async fn settled(
        &self,
        mender: &Mender,
        job: &Job,
        answered: Option<&str>,
    ) -> Result<Progress, Error> {
        loop {
            let progress = self.progress(mender, job).await?;
            let token = progress.run.as_ref().and_then(|run| run.token.as_deref());
            match progress.stage {
                Stage::Underway => {}
                Stage::AtRest(_) if answered.is_some() && token == answered => {}
                _ => return Ok(progress),
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn ending(&self, job: &Job) -> Result<Option<Result<Rest, Fault>>, Error> {
        use WorkflowExecutionStatus::{Paused, Running};

        let workflow = self.temporal.get_workflow_handle::<FixWorkflow>(job.id());
        let described = workflow.describe(WorkflowDescribeOptions::default()).await;
        if matches!(described.map_err(Error::temporal)?.status(), Running | Paused) {
            return Ok(None);
        }
        Ok(Some(match workflow.get_result(WorkflowGetResultOptions::default()).await {
            Ok(rest) => Ok(rest),
            Err(error) => Err(Fault::behind(error)?),
        }))
    }
}
