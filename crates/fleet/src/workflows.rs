//! The two workflows. Temporal replays them, so they do no I/O, and their names carry a version.

use std::collections::VecDeque;
use std::time::Duration;

use sut_contract::VulnRemediationResult;
use temporalio_common::RetryPolicy;
use temporalio_sdk::{ActivityOptions, SyncWorkflowContext, WorkflowContext, WorkflowResult};
use temporalio_workflow::{workflow, workflow_methods};

use crate::activities::Activities;
use crate::payloads::{Answer, CaseOrder, Order, Rest, Turn};

/// How long a silent worker keeps its work, unless a campaign says otherwise.
pub(crate) const HEARTBEAT_TIMEOUT: Duration = Duration::from_mins(1);

/// Fixes one repository, and stays open while its run awaits review.
#[workflow]
#[derive(Default)]
pub(crate) struct FixWorkflow {
    answers: VecDeque<Answer>,
}

#[workflow_methods]
impl FixWorkflow {
    #[run(name = "lockmend.fix.v1")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<Rest> {
        let mut answer = None;
        loop {
            let turn = Turn { order: order.clone(), answer };
            let options = until_at_rest(order.terms.heartbeat_timeout);
            let rest = ctx.execute_activity(Activities::fix, turn, options).await?;
            let Rest::Paused { head } = rest else { return Ok(rest) };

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
