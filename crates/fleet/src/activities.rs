//! What a worker does for a workflow. An activity may run again, even beside an earlier attempt.

use std::sync::Arc;
use std::time::Duration;

use lockmend::shared::one_line;
use plugin_npm::SutConfig;
use sut_contract::{VulnRemediationResult, VulnRemediationSut as _};
use tempfile::TempDir;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::runtime::Handle;
use tokio::sync::{oneshot, watch};
use tracing::{info, warn};

use crate::connection::Ledger;
use crate::fault::Fault;
use crate::payloads::{CaseOrder, FixInput, HEARTBEAT_TIMEOUT, Outcome};
use crate::{Error, fixing};

/// An attempt hears of a cancellation only in answer to a heartbeat.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

pub(crate) struct Activities {
    pub(crate) ledger: Ledger,
    /// Its state folder is the one that attempts make their own folders in.
    pub(crate) config: SutConfig,
    /// Turns true when the worker is told to stop.
    pub(crate) stopping: watch::Receiver<bool>,
}

#[activities]
impl Activities {
    #[activity(name = "lockmend.fix.v1")]
    pub(crate) async fn fix(
        self: Arc<Self>,
        ctx: ActivityContext,
        input: FixInput,
    ) -> Result<Outcome, ActivityError> {
        self.supervise(&ctx, async move |ledger, mut config| {
            config.policy.allow.extend(&input.order.terms.allow);
            config.policy.steering.overlay(&input.order.terms.steering);
            // Whoever can submit a repository must not get at the worker's variables.
            Box::pin(fixing::run(ledger.remediator(config)?.for_clones(), &input)).await
        })
        .await
    }

    #[activity(name = "lockmend.case.v1")]
    pub(crate) async fn case(
        self: Arc<Self>,
        ctx: ActivityContext,
        order: CaseOrder,
    ) -> Result<VulnRemediationResult, ActivityError> {
        let result = self.supervise(&ctx, async move |ledger, mut config| {
            let mut sut = ledger.sut(config.clone()).build()?;
            if sut.digest() != order.digest {
                // The library's default is the stricter one, so any worker may take such a case.
                config.policy.compare_baseline = false;
                sut = ledger.sut(config).build()?;
            }
            if sut.digest() != order.digest {
                warn!("passed on a case that is for another policy, release or set of advisories");
                return Ok(None);
            }
            Ok(Some(sut.try_case(&order.case, order.run).await?))
        });
        result.await?.ok_or_else(|| Fault::OtherConfiguration.into_failure())
    }
}

impl Activities {
    /// Does `work` in a state folder of its own, and tells Temporal meanwhile that it is alive.
    ///
    /// The folder keeps an attempt that has lost its lease from clearing away the next one's copies.
    /// Nodes block while they plan and copy, so the work also gets a thread of its own.
    async fn supervise<T: Send + 'static>(
        &self,
        ctx: &ActivityContext,
        work: impl AsyncFnOnce(Ledger, SutConfig) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, ActivityError> {
        let (job, attempt) =
            (ctx.info().workflow_id.clone().unwrap_or_default(), ctx.info().attempt);
        let timeout = ctx.info().heartbeat_timeout.unwrap_or(HEARTBEAT_TIMEOUT);
        let (ledger, mut config) = (self.ledger.with_lease_timeout(timeout), self.config.clone());
        let mut stopping = self.stopping.clone();
        let (wanted, unwanted) = oneshot::channel::<()>();
        info!(job, attempt, "started");

        let mut thread = tokio::task::spawn_blocking(move || {
            let folder = TempDir::with_prefix_in("", &config.state_dir)?;
            folder.path().clone_into(&mut config.state_dir);
            Handle::current().block_on(async {
                tokio::select! {
                    // A package manager that the same signal ended must not count as a failed check.
                    biased;
                    _ = stopping.wait_for(|stopping| *stopping) => Ok(None),
                    _ = unwanted => Ok(None),
                    done = Box::pin(work(ledger, config)) => done.map(Some),
                }
            })
        });
        let mut heartbeats = tokio::time::interval(LONGEST_SILENCE.min(timeout / 4));
        let ended = loop {
            tokio::select! {
                ended = &mut thread => break ended,
                _ = heartbeats.tick() => ctx.record_heartbeat(()).await?,
                () = ctx.cancelled() => {
                    drop(wanted);
                    drop(thread.await);
                    info!(job, attempt, "withdrawn by Temporal");
                    return Err(ActivityError::cancelled());
                }
            }
        };
        let fault = match ended {
            Ok(Ok(Some(output))) => {
                info!(job, attempt, "finished");
                return Ok(output);
            }
            Ok(Ok(None)) | Err(_) => Fault::WorkerLost,
            Ok(Err(error)) => {
                warn!(job, attempt, "{}", one_line(&error));
                Fault::of(&error)
            }
        };
        Err(fault.into_failure())
    }
}
