//! What a node returns.

use checkpoints::Blob;
use ledger::{Change, Row, State};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vocab::ReasonId;

use crate::{Evidence, redact};

/// The next state, the outcome that led to it, and the evidence for it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Transition<E> {
    next: Next,
    outcome: ReasonId,
    evidence: E,
    attachments: Vec<Blob>,
}

#[derive(Debug, Clone)]
enum Next {
    NeedsPlan,
    PlanReady,
    PatchApplied { patch: Blob },
    GateFailed,
    Review(Review),
    Completed { report: Blob, patch: Blob },
    Failed { report: Option<Blob> },
}

impl<E> Transition<E> {
    const fn new(next: Next, outcome: ReasonId, evidence: E) -> Self {
        Self { next, outcome, evidence, attachments: Vec::new() }
    }

    /// To `NeedsPlan`, holding what is ruled out.
    pub const fn needs_plan(outcome: ReasonId, ruled_out: E) -> Self {
        Self::new(Next::NeedsPlan, outcome, ruled_out)
    }

    /// To `PlanReady`, holding the plan.
    pub const fn plan_ready(outcome: ReasonId, plan: E) -> Self {
        Self::new(Next::PlanReady, outcome, plan)
    }

    /// To `PatchApplied`, holding the patch verbatim.
    pub const fn patch_applied(outcome: ReasonId, evidence: E, patch: Blob) -> Self {
        Self::new(Next::PatchApplied { patch }, outcome, evidence)
    }

    /// To `GateFailedRetryable`, holding the failing signals and their culprits.
    pub const fn gate_failed(outcome: ReasonId, failure: E) -> Self {
        Self::new(Next::GateFailed, outcome, failure)
    }

    /// To `AwaitingHumanReview`. The reason is also the row's outcome.
    pub const fn review(reason: ReasonId, evidence: E, review: Review) -> Self {
        Self::new(Next::Review(review), reason, evidence)
    }

    /// To `Completed`, publishing the report redacted and the patch verbatim.
    pub fn completed(outcome: ReasonId, evidence: E, report: &str, patch: Blob) -> Self {
        Self::new(Next::Completed { report: Blob::redacted(report), patch }, outcome, evidence)
    }

    /// To `FailedUnrecoverable`, publishing any report redacted. The reason is also the outcome.
    pub fn failed(reason: ReasonId, evidence: E, report: Option<&str>) -> Self {
        Self::new(Next::Failed { report: report.map(Blob::redacted) }, reason, evidence)
    }

    /// Stores `blob` as it is, and puts its digest in the row. Logs go through [`Blob::redacted`].
    pub fn attach(mut self, blob: Blob) -> Self {
        self.attachments.push(blob);
        self
    }
}

/// What a pause shows a person, and where their approval leads.
#[derive(Debug, Clone)]
#[must_use]
pub struct Review {
    handoff: Blob,
    report: Option<Blob>,
    patch: Option<Blob>,
    keeps_plan: bool,
}

impl Review {
    /// Publishes `handoff`, redacted. Approval leads to `NeedsPlan`.
    pub fn new(handoff: &str) -> Self {
        Self { handoff: Blob::redacted(handoff), report: None, patch: None, keeps_plan: false }
    }

    /// Also publishes `report`, redacted.
    pub fn report(self, report: &str) -> Self {
        Self { report: Some(Blob::redacted(report)), ..self }
    }

    /// Also publishes the changes that have passed, verbatim.
    pub fn patch(self, patch: Blob) -> Self {
        Self { patch: Some(patch), ..self }
    }

    /// Makes approval lead to `PlanReady`, with the plan that was committed last.
    pub fn approval_carries_out_plan(self) -> Self {
        Self { keeps_plan: true, ..self }
    }
}

/// A row that is not committed yet, with the bytes of its evidence and attachments.
pub(crate) struct PendingRow {
    pub(crate) change: Change,
    pub(crate) evidence: Blob,
    pub(crate) blobs: Vec<Blob>,
}

impl PendingRow {
    /// A change that the engine itself makes.
    pub(crate) fn of_engine(
        next: State,
        outcome: ReasonId,
        evidence: &Evidence<()>,
    ) -> serde_json::Result<Self> {
        let evidence = Blob::new(redact::round_trip(evidence)?.0);
        let change = Change { next, outcome, evidence: evidence.digest(), attachments: Vec::new() };
        Ok(Self { change, evidence, blobs: Vec::new() })
    }

    /// The change that a node asks for after `rows`, or what is wrong with it.
    pub(crate) fn of_task<E: Serialize + DeserializeOwned>(
        transition: Transition<E>,
        rows: &[Row],
    ) -> Result<Self, String> {
        let Transition { next, outcome, evidence, attachments: mut blobs } = transition;
        let (json, _) = redact::round_trip(&Evidence::Task(evidence))
            .map_err(|error| format!("the evidence cannot be stored and read back: {error}"))?;

        let attachments = blobs.iter().map(Blob::digest).collect();
        let mut keep = |blob: Blob| {
            let digest = blob.digest();
            blobs.push(blob);
            digest
        };
        let content = Blob::new(json);
        let evidence = content.digest();
        let next = match next {
            Next::NeedsPlan => State::NeedsPlan { ruled_out: Some(evidence) },
            Next::PlanReady => State::PlanReady { plan: evidence },
            Next::PatchApplied { patch } => State::PatchApplied { patch: keep(patch) },
            Next::GateFailed => State::GateFailedRetryable { failure: evidence },
            Next::Review(review) => State::AwaitingHumanReview {
                reason: outcome.clone(),
                handoff: keep(review.handoff),
                plan: review.keeps_plan.then(|| last_plan(rows)).transpose()?,
                report: review.report.map(&mut keep),
                patch: review.patch.map(&mut keep),
            },
            Next::Completed { report, patch } => {
                State::Completed { report: keep(report), patch: keep(patch) }
            }
            Next::Failed { report } => {
                State::FailedUnrecoverable { reason: outcome.clone(), report: report.map(keep) }
            }
        };
        Ok(Self {
            change: Change { next, outcome, evidence, attachments },
            evidence: content,
            blobs,
        })
    }
}

fn last_plan(rows: &[Row]) -> Result<vocab::Digest, &'static str> {
    let plan = rows.iter().rev().find_map(|row| match row.state() {
        State::PlanReady { plan } => Some(*plan),
        _ => None,
    });
    plan.ok_or("approval cannot carry out a plan that was never committed")
}
