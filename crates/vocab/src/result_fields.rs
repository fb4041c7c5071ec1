//! The fields of a remediation result.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::identifier::{keyword, patterned};
use crate::{InvalidValue, ReasonId};

keyword!(
    /// Where a run stopped.
    TerminalState {
        /// No targeted finding is left.
        Completed = "completed",
        /// The run is paused until a person approves or rejects it.
        AwaitingHumanReview = "awaiting_human_review",
        /// The run failed.
        FailedUnrecoverable = "failed_unrecoverable",
    }
);

impl TerminalState {
    /// Whether no targeted finding is left.
    pub fn is_completed(self) -> bool {
        self == Self::Completed
    }
}

crate::digest_text!(
    /// The digest of a completed run's patch.
    PatchDigest
);

patterned!(
    /// Why a run did not complete, as `namespace.reason`.
    FailureModeId,
    r"^[a-z][a-z0-9_]*\.[a-z][a-z0-9_]*$",
    "expected `namespace.reason`, each part matching `[a-z][a-z0-9_]*`"
);

impl FailureModeId {
    /// The id `phase6.hitl_<reason>`, of a run that awaits review.
    pub fn hitl(reason: &ReasonId) -> Self {
        Self(format!("phase6.hitl_{reason}").into())
    }

    /// The id `phase6.failed_<reason>`, of a run that failed.
    pub fn failed(reason: &ReasonId) -> Self {
        Self(format!("phase6.failed_{reason}").into())
    }
}

keyword!(
    /// How the last attempt at the gates ended.
    LastOutcome {
        /// Every gate passed.
        Pass = "pass",
        /// A gate failed, and another attempt could pass.
        FailRetryable = "fail_retryable",
        /// A gate failed, and no other attempt would help.
        FailTerminal = "fail_terminal",
        /// There was no attempt.
        NotRun = "not_run",
    }
);

/// How often the gates ran, and how the last attempt ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "GateFields")]
#[schemars(!try_from, deny_unknown_fields, extend(
    "if" = { "properties": { "attempts": { "const": 0 } } },
    "then" = { "properties": { "last_outcome": { "const": "not_run" } } },
    "else" = { "properties": { "last_outcome": { "not": { "const": "not_run" } } } },
))]
pub struct GateSummary {
    attempts: u32,
    last_outcome: LastOutcome,
}

impl GateSummary {
    /// The gates never ran.
    pub const NOT_RUN: Self = Self { attempts: 0, last_outcome: LastOutcome::NotRun };

    /// The last of `attempts` passed.
    pub const fn passed(attempts: NonZeroU32) -> Self {
        Self { attempts: attempts.get(), last_outcome: LastOutcome::Pass }
    }

    /// The last of `attempts` failed, and another could pass.
    pub const fn failed_retryable(attempts: NonZeroU32) -> Self {
        Self { attempts: attempts.get(), last_outcome: LastOutcome::FailRetryable }
    }

    /// The last of `attempts` failed, and no other would help.
    pub const fn failed_terminal(attempts: NonZeroU32) -> Self {
        Self { attempts: attempts.get(), last_outcome: LastOutcome::FailTerminal }
    }

    /// How many times the gate runner was called.
    pub const fn attempt_count(self) -> u32 {
        self.attempts
    }

    /// How the last attempt ended.
    pub const fn last_outcome(self) -> LastOutcome {
        self.last_outcome
    }

    /// Whether the gates ran, and every one passed at the last attempt.
    pub fn all_passed(self) -> bool {
        self.last_outcome == LastOutcome::Pass
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GateFields {
    attempts: u32,
    last_outcome: LastOutcome,
}

impl TryFrom<GateFields> for GateSummary {
    type Error = InvalidValue;

    fn try_from(GateFields { attempts, last_outcome }: GateFields) -> Result<Self, InvalidValue> {
        if (attempts == 0) == (last_outcome == LastOutcome::NotRun) {
            return Ok(Self { attempts, last_outcome });
        }
        Err(InvalidValue::new(
            "GateSummary",
            &format!("{last_outcome} after {attempts} attempts"),
            "`last_outcome` is `not_run` exactly when `attempts` is 0",
        ))
    }
}

/// What a run spent on models. It names no provider and no model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CostSummary {
    cassette_replays: u64,
    tokens_in: u64,
    tokens_out: u64,
}

impl CostSummary {
    /// Records what was spent.
    pub const fn new(tokens_in: u64, tokens_out: u64, cassette_replays: u64) -> Self {
        Self { cassette_replays, tokens_in, tokens_out }
    }

    /// Tokens sent to models.
    pub const fn tokens_in(self) -> u64 {
        self.tokens_in
    }

    /// Tokens that models returned.
    pub const fn tokens_out(self) -> u64 {
        self.tokens_out
    }

    /// Exchanges that a cassette answered.
    pub const fn cassette_replays(self) -> u64 {
        self.cassette_replays
    }
}
