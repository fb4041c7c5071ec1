//! The contract's side of the plugin, and the one place that builds the subgraph.

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;

use advisories::Advisories;
use async_trait::async_trait;
use futures::FutureExt as _;
use remediation::{FixRequest, Plugin as _, Registered};
use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};
use vocab::{CaseId, ExecutionMode, FailureModeId, ReasonId, RunId};
use workflow::{Document, HitlInterrupt, Run, State};

use crate::slots::Slots;
use crate::subgraph::{self, Subgraph};
use crate::{Delivery, Error, Mender};

/// Raised whenever nodes or edges change what a run does.
const GRAPH_VERSION: u32 = 2;

/// The plugin, for a host that takes a list of them.
pub fn plugin() -> Registered {
    register(Slots::default())
}

pub(crate) fn register(slots: Slots) -> Registered {
    subgraph::build(slots).into()
}

/// The plugin on this machine, as a [`VulnRemediationSut`].
#[derive(Clone)]
pub struct LocalSut {
    mender: Mender,
    digest: SutDigest,
}

impl LocalSut {
    pub(crate) fn new(mender: Mender) -> Result<Self, Error> {
        let config = mender.0.config();
        let settings = advisories::Settings::new(&config.cache_dir, net::Client::default());
        let behaviour = (
            Subgraph::NAME,
            env!("CARGO_PKG_VERSION"),
            GRAPH_VERSION,
            &config.policy,
            Advisories::new(config.advisory_source(), settings).content_digest()?,
            &config.cassette_id,
            config.embedding_model_digest,
        );
        let behaviour = match config.repair_behaviour()? {
            Some(repair) => serde_json::to_vec(&(behaviour, repair)),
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
        let engine = self.mender.0.engine();
        Ok(engine.latest(case.as_str()).await?.map(|run| engine.folder(run)))
    }

    /// The review that the case's latest run awaits.
    pub async fn pending_interrupt(&self, case: &CaseId) -> Result<Option<HitlInterrupt>, Error> {
        let Some(run) = self.mender.show_job(case.as_str()).await? else { return Ok(None) };
        self.mender.interrupt(run.id).await
    }

    /// Leases the case's latest run, for [`resume_or_reject`](crate::resume_or_reject).
    ///
    /// Drop it before the case is replayed, which is otherwise busy.
    pub async fn open(&self, case: &CaseId) -> Result<Option<Run>, Error> {
        Ok(self.mender.0.engine().open_case(case.as_str()).await?)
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
        match self.mender.0.engine().open(id).await {
            Err(workflow::Error::NotFound(_)) => Ok(None),
            opened => Ok(Some(opened?).filter(|run| run.case() == Some(case.as_str()))),
        }
    }

    async fn answer(
        &self,
        case: &VulnRemediationCase,
        id: Option<RunId>,
    ) -> Result<VulnRemediationResult, Error> {
        let (remediator, config) = (&self.mender.0, self.mender.0.config());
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
            remediator.create(&request, case.case_id().as_str(), id).await?
        };
        let run = remediator.drive(run).await?;
        remediator.conclude(&run, false).await?;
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
        let (gates, cost) = self.mender.0.tally(run).await?;
        Ok(result.with_gates(gates).with_cost(cost).with_evidence(evidence))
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
