//! The two workflows. Temporal replays them, so they do no I/O, and their names carry a version.

use std::collections::VecDeque;
use std::time::Duration;

use sut_contract::VulnRemediationResult;
use temporalio_common::RetryPolicy;
use temporalio_sdk::{ActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult};
use temporalio_workflow::{MemoValue, workflow, workflow_methods};

use crate::activities::Activities;
use crate::payloads::{Answer, CaseOrder, FixInput, HEARTBEAT_TIMEOUT, Order, Outcome};

/// Where a paused workflow keeps the page of its pull request, since it has no result yet.
pub(crate) const PULL_REQUEST_MEMO: &str = "pull_request";

/// Fixes one repository, and stays open while its run awaits review.
#[workflow]
#[derive(Default)]
pub(crate) struct FixWorkflow {
    answers: VecDeque<Answer>,
}

#[workflow_methods]
impl FixWorkflow {
    #[run(name = "lockmend.fix.v1")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        order: Order,
    ) -> WorkflowResult<Outcome> {
        let mut answer = None;
        loop {
            let input = FixInput { order: order.clone(), answer };
            let options = until_at_rest(order.terms.heartbeat_timeout);
            let outcome = ctx.execute_activity(Activities::fix, input, options).await?;
            let Outcome::Paused { head, pull_request } = outcome else { return Ok(outcome) };
            if let Some(page) = pull_request {
                ctx.upsert_memo([(PULL_REQUEST_MEMO, Some(MemoValue::new(page)))])?;
            }
            // The first answer to this review counts. Any that came late for an earlier one do not.
            ctx.wait_condition(move |it| it.answers.iter().any(|it| it.head == head)).await?;
            answer = ctx.state_mut(|it| it.answers.drain(..).find(|it| it.head == head));
        }
    }

    #[signal(name = "review")]
    pub(crate) fn review(&mut self, _: &mut SyncWorkflowContext<Self>, answer: Answer) {
        self.answers.push_back(answer);
    }
}

/// Runs one case of the contract, for which a pause is a result like any other.
#[workflow]
#[derive(Default)]
pub(crate) struct CaseWorkflow;

#[workflow_methods]
impl CaseWorkflow {
    #[run(name = "lockmend.case.v1")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        order: CaseOrder,
    ) -> WorkflowResult<VulnRemediationResult> {
        let options = until_at_rest(HEARTBEAT_TIMEOUT);
        Ok(ctx.execute_activity(Activities::case, order, options).await?)
    }
}

/// One activity spans all of a run's rows, since the ledger already says where to go on from.
fn until_at_rest(heartbeat_timeout: Duration) -> ActivityOptions {
    let retries = RetryPolicy::builder()
        .initial_interval(Duration::from_secs(2))
        .maximum_interval(Duration::from_mins(2))
        .maximum_attempts(10);
    ActivityOptions::with_start_to_close_timeout(Duration::from_hours(24))
        .heartbeat_timeout(heartbeat_timeout)
        .retry_policy(retries.build())
        .build()
}
