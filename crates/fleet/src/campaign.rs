//! Starting, finding and removing the workflows of a campaign, and answering their reviews.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use futures::TryStreamExt as _;
use remediation::Remediator;
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::grpc::WorkflowService as _;
use temporalio_client::tonic::{Code, IntoRequest as _};
use temporalio_client::{
    NamespacedClient as _, WorkflowIdReusePolicy, WorkflowListOptions, WorkflowSignalOptions,
    WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::common::v1::WorkflowExecution;
use temporalio_common::protos::temporal::api::workflowservice::v1::DeleteWorkflowExecutionRequest;
use ulid::Ulid;
use vocab::RunId;
use workflow::{Listing, StateKind};

use crate::payloads::{Answer, Order, Terms};
use crate::workflows::FixWorkflow;
use crate::{Error, Fleet};

/// The longest workflow id that Temporal's SQL stores take.
const MAX_ID_BYTES: usize = 255;

vocab::identifier!(
    /// The name of one pass over many repositories.
    Campaign,
    |text| {
        let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
        if (1..=64).contains(&text.len()) && text.bytes().all(is_plain) {
            Ok(())
        } else {
            Err("expected 1 to 64 lowercase letters, digits, dashes and dots")
        }
    }
);

/// One repository in one campaign. It has one workflow at a time, and at most one run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Job {
    campaign: Campaign,
    pub(crate) repository: String,
}

impl Job {
    pub(crate) fn new(campaign: &Campaign, repository: String) -> Result<Self, Error> {
        let job = Self { campaign: campaign.clone(), repository };
        if job.id().len() > MAX_ID_BYTES {
            return Err(Error::usage(
                format!("the workflow id `{}` is over {MAX_ID_BYTES} bytes", job.id()),
                "Use a shorter name for the campaign, or a shorter path.",
            ));
        }
        Ok(job)
    }

    pub(crate) fn from_id(id: &str) -> Option<Self> {
        let (campaign, repository) = id.strip_prefix("lockmend/")?.split_once('/')?;
        Some(Self { campaign: campaign.parse().ok()?, repository: repository.to_owned() })
    }

    /// The id of its workflow, and the key of its run in the ledger.
    pub(crate) fn id(&self) -> String {
        format!("lockmend/{}/{}", self.campaign, self.repository)
    }
}

impl Fleet {
    /// Starts the job's workflow, unless one is open or has completed. It says whether it did.
    pub(crate) async fn submit(&self, job: &Job, terms: &Terms) -> Result<bool, Error> {
        let order = Order {
            job: job.id(),
            repository: job.repository.clone(),
            run: RunId::from(Ulid::generate()),
            terms: terms.clone(),
        };
        let options = WorkflowStartOptions::new(&self.task_queue, job.id())
            .id_reuse_policy(WorkflowIdReusePolicy::AllowDuplicateFailedOnly);
        match self.temporal.start_workflow(FixWorkflow::run, order, options.build()).await {
            Ok(_) => Ok(true),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            Err(error) => Err(Error::temporal(error)),
        }
    }

    /// The jobs that Temporal lists for a campaign. The list lags a submission by a moment.
    pub(crate) async fn jobs(&self, campaign: &Campaign) -> Result<BTreeSet<Job>, Error> {
        // A campaign's name has no character that means anything in a query.
        let query = format!("WorkflowId STARTS_WITH 'lockmend/{campaign}/'");
        let workflows = self.temporal.list_workflows(query, WorkflowListOptions::default());
        let jobs = workflows.try_filter_map(async |workflow| Ok(Job::from_id(workflow.id())));
        jobs.try_collect().await.map_err(Error::temporal)
    }

    /// Removes and counts the runs that have ended, and that began more than `age` ago.
    ///
    /// A run's workflow goes first, since one that outlived its run would look like tampering.
    pub(crate) async fn remove_ended(
        &self,
        remediator: &Remediator,
        age: Duration,
    ) -> Result<usize, Error> {
        let (engine, mut removed) = (remediator.engine(), 0);
        for Listing { run, summary, .. } in engine.list().await? {
            let has_ended =
                summary.is_ok_and(|it| it.finished && it.state != StateKind::AwaitingHumanReview);
            let began = SystemTime::UNIX_EPOCH + Duration::from_millis(run.timestamp_ms());
            if !has_ended || began.elapsed().unwrap_or_default() < age {
                continue;
            }
            if let Some(job) = remediator.job_of(run).await?.as_deref().and_then(Job::from_id) {
                let request = DeleteWorkflowExecutionRequest {
                    namespace: self.temporal.namespace(),
                    workflow_execution: Some(WorkflowExecution {
                        workflow_id: job.id(),
                        run_id: String::new(),
                    }),
                };
                match self.temporal.clone().delete_workflow_execution(request.into_request()).await
                {
                    Err(status) if status.code() != Code::NotFound => {
                        return Err(Error::temporal(status));
                    }
                    _ => {}
                }
            }
            engine.remove(run).await?;
            removed += 1;
        }
        Ok(removed)
    }

    /// Hands an answer to the job's workflow, which has a worker commit it.
    pub(crate) async fn answer(&self, job: &Job, run: RunId, answer: Answer) -> Result<(), Error> {
        let workflow = self.temporal.get_workflow_handle::<FixWorkflow>(job.id());
        let sent = workflow.signal(FixWorkflow::review, answer, WorkflowSignalOptions::default());
        sent.await.map_err(|error| match error {
            WorkflowInteractionError::NotFound(_) => Error::NoWorkflow(run),
            other => Error::temporal(other),
        })
    }
}
