//! The contract's side of the plugin, and the one place that builds the subgraph.

use std::num::NonZeroU32;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;

use async_trait::async_trait;
use futures::FutureExt as _;
use model::GateStatus;
use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};
use vocab::{CaseId, ExecutionMode, FailureModeId, GateSummary, ReasonId, RunId};
use workflow::{Document, HitlInterrupt, NewRun, Run, State};

use crate::builder::Parts;
use crate::options::Goal;
use crate::progress::{Halt, Progress};
use crate::subgraph::{self, Subgraph};
use crate::{Activity, Builder, Delivery, Error, FixRequest, Mender, SutConfig};

/// Raised whenever nodes or edges change what a run does.
const GRAPH_VERSION: u32 = 1;

/// Builds the default plugin, on SQLite.
pub fn build_local_sut(config: SutConfig) -> Result<LocalSut, Error> {
    Builder::new(config).build()
}

/// Drives `run` until it is at rest.
pub(crate) async fn drive(parts: &Parts, run: Run) -> Result<Run, Error> {
    if !run.state().kind().is_at_rest() {
        parts.tell(Activity::Driving(run.id()));
    }
    run.drive(&subgraph::build(parts)).await
}

/// The plugin on this machine, as a [`VulnRemediationSut`].
#[derive(Clone)]
pub struct LocalSut {
    mender: Mender,
    digest: SutDigest,
}

impl LocalSut {
    pub(crate) fn new(mender: Mender) -> Result<Self, Error> {
        let config = &mender.parts.config;
        let behaviour = (
            <Subgraph as workflow::TaskClass>::NAME,
            env!("CARGO_PKG_VERSION"),
            GRAPH_VERSION,
            &config.policy,
            config.local_advisories(config.advisory_source()).content_digest()?,
            &config.cassette_id,
            config.embedding_model_digest,
        );
        let behaviour = match config.repair_options() {
            Some(repair) => serde_json::to_vec(&(behaviour, repair.behaviour()?)),
            None => serde_json::to_vec(&behaviour),
        };
        let behaviour = behaviour.map_err(workflow::Error::Unstorable)?;
        Ok(Self { mender, digest: SutDigest::of(&behaviour) })
    }

    /// The same plugin, for runs on any folder and set of findings.
    pub fn mender(&self) -> &Mender {
        &self.mender
    }

    /// The folder of the case's latest run, which its evidence references are relative to.
    pub async fn run_folder(&self, case: &CaseId) -> Result<Option<PathBuf>, Error> {
        let engine = &self.mender.engine;
        Ok(engine.latest(case.as_str()).await?.map(|run| engine.folder(run)))
    }

    /// The review that the case's latest run awaits.
    pub async fn pending_interrupt(&self, case: &CaseId) -> Result<Option<HitlInterrupt>, Error> {
        Ok(self.mender.inspect_case(case.as_str()).await?.and_then(|run| run.interrupt()))
    }

    /// Leases the case's latest run, for [`resume_or_reject`](crate::resume_or_reject).
    ///
    /// Drop it before the case is replayed, which is otherwise busy.
    pub async fn open(&self, case: &CaseId) -> Result<Option<Run>, Error> {
        Ok(self.mender.engine.open_case(case.as_str()).await?)
    }

    /// Runs a case for a host that tries again: a run that it starts gets the id `run`, and is
    /// continued if it exists. The failures `busy` and `environment` are errors, not results.
    pub async fn try_case(
        &self,
        case: &VulnRemediationCase,
        run: RunId,
    ) -> Result<VulnRemediationResult, Error> {
        self.answer(case, Some(run)).await.or_else(|error| match failure_reason(&error) {
            "busy" | "environment" => Err(error),
            reason => Ok(self.failed(case, reason)),
        })
    }

    /// The case's run with this id, if it has begun.
    async fn begun(&self, case: &CaseId, id: Option<RunId>) -> Result<Option<Run>, Error> {
        let Some(id) = id else { return Ok(None) };
        match self.mender.engine.open(id).await {
            Err(workflow::Error::NotFound(_)) => Ok(None),
            opened => Ok(Some(opened?).filter(|run| run.case() == Some(case.as_str()))),
        }
    }

    async fn answer(
        &self,
        case: &VulnRemediationCase,
        id: Option<RunId>,
    ) -> Result<VulnRemediationResult, Error> {
        let config = &self.mender.parts.config;
        if *case.cassette_id() != config.cassette_id {
            return Ok(self.failed(case, "bad_case"));
        }
        let run = if case.execution_mode() == ExecutionMode::Replay {
            let Some(run) = self.open(case.case_id()).await? else {
                return Ok(self.failed(case, "no_workflow"));
            };
            run
        } else if let Some(run) = self.begun(case.case_id(), id).await? {
            run
        } else {
            let fixture = config.fixtures_root.join(case.repo_fixture().as_str());
            let Ok(root) = fs_err::canonicalize(fixture) else {
                return Ok(self.failed(case, "bad_case"));
            };
            let mut request = FixRequest::new(root);
            request.selection.only = vec![case.cve().to_string()];
            request.dry_run = case.execution_mode() == ExecutionMode::DryRun;
            request.delivery = Delivery::RunFolder;
            let project = npm_tools::read_project(&request.folder, None)?;
            let goal = Goal::Fix(request.selection.clone());
            let new = self.mender.new_run(&request.folder, &project, goal, &request)?;
            let new = id.into_iter().fold(new, NewRun::id);
            self.mender.engine.create(new.case(case.case_id().as_str())).await?
        };
        let run = drive(&self.mender.parts, run).await?;
        self.mender.deliver(&run).await?;
        self.result(case, &run).await
    }

    async fn result(
        &self,
        case: &VulnRemediationCase,
        run: &Run,
    ) -> Result<VulnRemediationResult, Error> {
        let (id, digest) = (case.case_id().clone(), self.digest.clone());
        let result = match run.state() {
            State::Completed { patch, .. } => {
                VulnRemediationResult::completed(id, digest, (*patch).into())
            }
            State::AwaitingHumanReview { reason, .. } => {
                let reason = FailureModeId::hitl(reason);
                VulnRemediationResult::awaiting_human_review(id, digest, reason, [])
            }
            State::FailedUnrecoverable { reason, .. } => {
                VulnRemediationResult::failed_unrecoverable(
                    id,
                    digest,
                    FailureModeId::failed(reason),
                )
            }
            _ => unreachable!("a run that was driven is at rest"),
        };
        let published = Document::ALL.into_iter().filter(|it| run.document(*it).is_some());
        let evidence = published.filter_map(|document| document.file_name().parse().ok());
        let progress = Progress::after(&run.history::<Subgraph>().await?);
        let result = result.with_gates(gate_summary(&progress)).with_cost(progress.repairs.cost());
        Ok(result.with_evidence(evidence))
    }

    fn failed(&self, case: &VulnRemediationCase, reason: &'static str) -> VulnRemediationResult {
        let (id, reason) = (case.case_id().clone(), ReasonId::literal(reason));
        let reason = FailureModeId::failed(&reason);
        VulnRemediationResult::failed_unrecoverable(id, self.digest.clone(), reason)
    }
}

#[async_trait]
impl VulnRemediationSut for LocalSut {
    async fn run_case(&self, case: VulnRemediationCase) -> VulnRemediationResult {
        match AssertUnwindSafe(self.answer(&case, None)).catch_unwind().await {
            Ok(Ok(result)) => result,
            Ok(Err(error)) => self.failed(&case, failure_reason(&error)),
            Err(_) => self.failed(&case, "panic"),
        }
    }

    fn digest(&self) -> SutDigest {
        self.digest.clone()
    }
}

fn failure_reason(error: &Error) -> &'static str {
    match error {
        Error::Workflow(workflow::Error::Integrity(_)) => "checkpoint_integrity",
        Error::Workflow(workflow::Error::Busy(_)) => "busy",
        Error::Tools(npm_tools::Error::Project { .. }) | Error::Malformed { .. } => "bad_case",
        _ => "environment",
    }
}

fn gate_summary(progress: &Progress) -> GateSummary {
    let Some(attempts) = NonZeroU32::new(progress.attempts) else { return GateSummary::NOT_RUN };
    if matches!(progress.halt, Some(Halt::BaselineFailing(_))) {
        GateSummary::failed_terminal(attempts)
    } else if progress.last_gates.iter().any(|gate| gate.status == GateStatus::Failed) {
        GateSummary::failed_retryable(attempts)
    } else {
        GateSummary::passed(attempts)
    }
}
