//! The contract, carried out by a fleet's workers.

use std::path::PathBuf;

use async_trait::async_trait;
use lockmend::shared::one_line;
use plugin_npm::{LocalSut, SutConfig};
use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};
use temporalio_client::{
    Client, WorkflowCancelOptions, WorkflowGetResultOptions, WorkflowStartOptions,
};
use tokio::runtime::Handle;
use tracing::warn;
use ulid::Ulid;
use vocab::{CaseId, FailureModeId, ReasonId, RunId};

use crate::fault::Fault;
use crate::payloads::CaseOrder;
use crate::workflows::CaseWorkflow;
use crate::{Error, Fleet};

/// A [`VulnRemediationSut`] that gives the same results and digest as the local one.
///
/// A case waits for a worker with the same digest. Faults that the local one reports at once as
/// `busy` or `environment` are first tried again, for about eight minutes.
#[derive(Clone)]
pub struct TemporalSut {
    fleet: Fleet,
    local: LocalSut,
}

impl Fleet {
    /// The system whose digest is that of `config`, and whose run folders are in its state folder.
    ///
    /// The fixtures, registry, environment and date are the workers' own.
    pub fn sut(&self, config: SutConfig) -> Result<TemporalSut, Error> {
        Ok(TemporalSut { fleet: self.clone(), local: self.ledger.sut(config).build()? })
    }
}

impl TemporalSut {
    /// The same runs, as this machine sees them: for reading them, and for answering a review.
    pub fn local(&self) -> &LocalSut {
        &self.local
    }

    /// Brings the files that a result refers to onto this machine, and returns their folder.
    pub async fn run_folder(&self, case: &CaseId) -> Result<Option<PathBuf>, Error> {
        let mender = self.local.mender();
        let Some(run) = mender.show_job(case.as_str()).await? else { return Ok(None) };
        Ok(Some(mender.fetch(run.id).await?.folder))
    }

    async fn delegate(
        &self,
        case: VulnRemediationCase,
    ) -> Result<Result<VulnRemediationResult, Fault>, Error> {
        let Fleet { temporal, task_queue, .. } = &self.fleet;
        let order = CaseOrder { case, run: RunId::from(Ulid::generate()), digest: self.digest() };
        let id = format!("lockmend-case/{}/{}", order.case.case_id(), order.run);
        let options = WorkflowStartOptions::new(task_queue, &id).build();

        let mut unfinished = CancelOnDrop(Some((temporal.clone(), id)));
        let workflow = temporal.start_workflow(CaseWorkflow::run, order, options).await;
        let workflow = workflow.map_err(Error::temporal)?;
        let ended = match workflow.get_result(WorkflowGetResultOptions::default()).await {
            Ok(result) => Ok(result),
            Err(error) => Err(Fault::behind(error)?),
        };
        unfinished.0 = None;
        Ok(ended)
    }
}

#[async_trait]
impl VulnRemediationSut for TemporalSut {
    async fn run_case(&self, case: VulnRemediationCase) -> VulnRemediationResult {
        let id = case.case_id().clone();
        let reason = match self.delegate(case).await {
            Ok(Ok(result)) => return result,
            Ok(Err(Fault::Busy)) => "busy",
            Ok(Err(fault)) => {
                warn!(case = %id, "{fault}");
                "environment"
            }
            Err(error) => {
                warn!(case = %id, "{}", one_line(&error));
                "environment"
            }
        };
        let reason = FailureModeId::failed(&ReasonId::literal(reason));
        VulnRemediationResult::failed_unrecoverable(id, self.digest(), reason)
    }

    fn digest(&self) -> SutDigest {
        self.local.digest()
    }
}

/// Dropping a case's future must end its work, as it does on one machine.
struct CancelOnDrop(Option<(Client, String)>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some((temporal, id)), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            runtime.spawn(async move {
                let workflow = temporal.get_workflow_handle::<CaseWorkflow>(id);
                workflow.cancel(WorkflowCancelOptions::default()).await
            });
        }
    }
}
