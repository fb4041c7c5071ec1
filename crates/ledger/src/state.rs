//! The states of a run and the edges between them.

use std::fmt;

use serde::{Deserialize, Serialize};
use vocab::{Digest, ReasonId};

/// Where a run stands, with the digests of what it holds there.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum State {
    /// A plan must be made.
    NeedsPlan {
        /// What earlier attempts ruled out. There is nothing at the start, or after an approval.
        ruled_out: Option<Digest>,
    },
    /// A plan waits to be applied.
    PlanReady {
        /// The plan.
        plan: Digest,
    },
    /// A patch waits for the gates.
    PatchApplied {
        /// The patch.
        patch: Digest,
    },
    /// The gates failed, and another attempt may pass.
    GateFailedRetryable {
        /// The failing signals and their culprits.
        failure: Digest,
    },
    /// A person must approve or reject.
    AwaitingHumanReview {
        /// Why the run paused.
        reason: ReasonId,
        /// What the person is asked to read.
        handoff: Digest,
        /// The plan that approval carries out. Without one, approval leads to a new plan.
        plan: Option<Digest>,
        /// The report so far.
        report: Option<Digest>,
        /// The changes that passed so far.
        patch: Option<Digest>,
    },
    /// The work is done.
    Completed {
        /// The report.
        report: Digest,
        /// The changes that passed.
        patch: Digest,
    },
    /// The run cannot go on.
    FailedUnrecoverable {
        /// Why not.
        reason: ReasonId,
        /// The report, if one was written.
        report: Option<Digest>,
    },
}

impl State {
    /// The state of a run with no rows.
    pub const START: Self = Self::NeedsPlan { ruled_out: None };

    /// This state without what it holds.
    pub const fn kind(&self) -> StateKind {
        match self {
            Self::NeedsPlan { .. } => StateKind::NeedsPlan,
            Self::PlanReady { .. } => StateKind::PlanReady,
            Self::PatchApplied { .. } => StateKind::PatchApplied,
            Self::GateFailedRetryable { .. } => StateKind::GateFailedRetryable,
            Self::AwaitingHumanReview { .. } => StateKind::AwaitingHumanReview,
            Self::Completed { .. } => StateKind::Completed,
            Self::FailedUnrecoverable { .. } => StateKind::FailedUnrecoverable,
        }
    }

    /// The blob that this state publishes as `document`.
    pub const fn document(&self, document: Document) -> Option<Digest> {
        match (self, document) {
            (Self::AwaitingHumanReview { handoff: blob, .. }, Document::Handoff)
            | (Self::Completed { patch: blob, .. }, Document::Patch)
            | (Self::Completed { report: blob, .. }, Document::Report) => Some(*blob),
            (Self::AwaitingHumanReview { patch: blob, .. }, Document::Patch)
            | (
                Self::AwaitingHumanReview { report: blob, .. }
                | Self::FailedUnrecoverable { report: blob, .. },
                Document::Report,
            ) => *blob,
            _ => None,
        }
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = Digest> {
        let held = match *self {
            Self::NeedsPlan { ruled_out: blob } | Self::AwaitingHumanReview { plan: blob, .. } => {
                blob
            }
            Self::PlanReady { plan: blob }
            | Self::PatchApplied { patch: blob }
            | Self::GateFailedRetryable { failure: blob } => Some(blob),
            Self::Completed { .. } | Self::FailedUnrecoverable { .. } => None,
        };
        Document::ALL.into_iter().filter_map(|document| self.document(document)).chain(held)
    }
}

/// A [`State`] without what it holds. Each variant means what its namesake does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "`State` documents each variant")]
pub enum StateKind {
    NeedsPlan,
    PlanReady,
    PatchApplied,
    GateFailedRetryable,
    AwaitingHumanReview,
    Completed,
    FailedUnrecoverable,
}

impl StateKind {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::NeedsPlan,
        Self::PlanReady,
        Self::PatchApplied,
        Self::GateFailedRetryable,
        Self::AwaitingHumanReview,
        Self::Completed,
        Self::FailedUnrecoverable,
    ];

    /// Whether a row may lead from this state to `next`.
    pub const fn leads_to(self, next: Self) -> bool {
        match (self, next) {
            (Self::Completed | Self::FailedUnrecoverable, _)
            | (Self::AwaitingHumanReview, Self::AwaitingHumanReview) => false,
            (_, Self::AwaitingHumanReview | Self::FailedUnrecoverable)
            | (Self::NeedsPlan, Self::PlanReady)
            | (Self::PlanReady, Self::PatchApplied | Self::NeedsPlan)
            | (Self::PatchApplied, Self::Completed | Self::GateFailedRetryable)
            | (Self::GateFailedRetryable, Self::NeedsPlan)
            | (Self::AwaitingHumanReview, Self::NeedsPlan | Self::PlanReady) => true,
            _ => false,
        }
    }

    /// Whether no node runs here: the run awaits review, or has ended.
    pub const fn is_at_rest(self) -> bool {
        matches!(self, Self::AwaitingHumanReview | Self::Completed | Self::FailedUnrecoverable)
    }

    /// The name in snake case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::NeedsPlan => "needs_plan",
            Self::PlanReady => "plan_ready",
            Self::PatchApplied => "patch_applied",
            Self::GateFailedRetryable => "gate_failed_retryable",
            Self::AwaitingHumanReview => "awaiting_human_review",
            Self::Completed => "completed",
            Self::FailedUnrecoverable => "failed_unrecoverable",
        }
    }
}

impl fmt::Display for StateKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A blob that is published under a fixed name for people to read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Document {
    /// What a reviewer is asked.
    Handoff,
    /// The changes that passed.
    Patch,
    /// What the run did.
    Report,
}

impl Document {
    /// Every document, sorted by file name.
    pub const ALL: [Self; 3] = [Self::Handoff, Self::Patch, Self::Report];

    /// The name of its file in the run folder.
    pub const fn file_name(self) -> &'static str {
        match self {
            Self::Handoff => "handoff.md",
            Self::Patch => "patch.diff",
            Self::Report => "report.md",
        }
    }
}
