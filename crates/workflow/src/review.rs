//! Pausing for a person, and taking their answer.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use ledger::{Document, State};
use serde::{Deserialize, Serialize};
use vocab::{Digest, ReasonId, RunId};

use crate::transition::PendingRow;
use crate::{Error, Evidence, Run, RunView};

/// Identifies one review of one run. Any text parses, and a wrong token is refused as stale.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ReviewToken(String);

impl ReviewToken {
    /// The token as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for ReviewToken {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Display for ReviewToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The question that a paused run asks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HitlInterrupt {
    /// The run.
    pub run: RunId,
    /// The head of its review row.
    pub head: Digest,
    /// Why it paused.
    pub reason: ReasonId,
    /// The digest of the hand-off.
    pub handoff: Digest,
    /// The hand-off's file.
    pub handoff_path: PathBuf,
    /// What an answer must carry. It binds the run, the head and the hand-off.
    pub token: ReviewToken,
}

impl RunView {
    /// The review that the run awaits.
    pub fn interrupt(&self) -> Option<HitlInterrupt> {
        let State::AwaitingHumanReview { reason, handoff, .. } = self.state() else { return None };
        Some(HitlInterrupt {
            run: self.id(),
            head: self.head(),
            reason: reason.clone(),
            handoff: *handoff,
            handoff_path: self.folder.document(Document::Handoff),
            token: self.key.review_token(self.id(), self.head(), *handoff).into(),
        })
    }
}

/// Whether a run may go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// It may.
    Approve,
    /// It ends, with the reason `rejected`.
    Reject,
}

/// A person's answer to a [`HitlInterrupt`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct ResumeInput {
    /// The interrupt's token.
    pub token: ReviewToken,
    /// The answer.
    pub decision: Decision,
    /// Who gave it.
    pub who: String,
    /// Why.
    #[serde(default)]
    pub why: String,
    /// What an approval permits, in the task class's terms.
    #[serde(default)]
    pub permissions: BTreeSet<ReasonId>,
    /// For each permission that names things, such as hosts, the ones that it is given for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub permitted: BTreeMap<ReasonId, BTreeSet<String>>,
    /// The date to record and to go on with. Without one, it is the moment of the answer.
    #[serde(default)]
    pub date: Option<Timestamp>,
}

impl ResumeInput {
    /// Lets the run go on.
    pub fn approve(token: ReviewToken, who: impl Into<String>) -> Self {
        Self {
            token,
            decision: Decision::Approve,
            who: who.into(),
            why: String::new(),
            permissions: BTreeSet::new(),
            permitted: BTreeMap::new(),
            date: None,
        }
    }

    /// Ends the run.
    pub fn reject(token: ReviewToken, who: impl Into<String>) -> Self {
        Self { decision: Decision::Reject, ..Self::approve(token, who) }
    }

    /// Records why.
    pub fn because(self, why: impl Into<String>) -> Self {
        Self { why: why.into(), ..self }
    }

    /// Grants a permission.
    pub fn allow(mut self, permission: ReasonId) -> Self {
        self.permissions.insert(permission);
        self
    }

    /// Grants a permission for one thing, such as a host.
    pub fn allow_for(mut self, permission: ReasonId, thing: impl Into<String>) -> Self {
        self.permitted.entry(permission).or_default().insert(thing.into());
        self
    }

    /// Sets the date.
    pub fn at(self, date: Timestamp) -> Self {
        Self { date: Some(date), ..self }
    }
}

/// The record of an approval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// Who gave it.
    pub who: String,
    /// Why.
    pub why: String,
    /// What it permits.
    pub permissions: BTreeSet<ReasonId>,
    /// See [`ResumeInput::permitted`].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub permitted: BTreeMap<ReasonId, BTreeSet<String>>,
    /// The date that the run goes on with.
    pub date: Timestamp,
}

/// The record of a rejection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rejection {
    /// Who gave it.
    pub who: String,
    /// Why.
    pub why: String,
    /// When.
    pub date: Timestamp,
}

/// Commits an answer to the review that `run` awaits. It runs no node: drive the run to go on.
///
/// A token of another run, of an older head, or that was already used is [`Error::StaleToken`], and
/// nothing is written.
pub async fn resume_or_reject(run: &mut Run, input: ResumeInput) -> Result<(), Error> {
    let ResumeInput { token, decision, who, why, permissions, permitted, date } = input;
    let is_current = run.interrupt().is_some_and(|interrupt| interrupt.token == token);
    let (&State::AwaitingHumanReview { plan, .. }, true) = (run.state(), is_current) else {
        return Err(Error::StaleToken(run.id()));
    };

    let date = date.unwrap_or_else(Timestamp::now);
    let pending = match decision {
        Decision::Approve => PendingRow::of_engine(
            plan.map_or(State::START, |plan| State::PlanReady { plan }),
            ReasonId::literal("approved"),
            &Evidence::Approval(Approval { who, why, permissions, permitted, date }),
        ),
        Decision::Reject => PendingRow::of_engine(
            State::FailedUnrecoverable { reason: ReasonId::literal("rejected"), report: None },
            ReasonId::literal("rejected"),
            &Evidence::Rejection(Rejection { who, why, date }),
        ),
    };
    run.commit(pending.map_err(Error::Unstorable)?).await.map(drop)
}
