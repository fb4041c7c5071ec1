//! The checks that a change must pass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A check, in the order in which they run.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// The written lockfile lost the targeted findings and gained none.
    Rescan,
    /// The lockfile changed only as the moves explain.
    Lockfile,
    /// A frozen install, then install scripts.
    Install,
    /// The project's build.
    Build,
    /// The project's type check.
    Typecheck,
    /// The project's tests.
    Test,
}

/// How a check ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateStatus {
    /// It ran and passed.
    Passed,
    /// It ran and failed.
    Failed,
    /// It failed, and fails on the untouched project too.
    BaselineFailing,
    /// The project has no such check.
    Absent,
}

/// One check's result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GateOutcome {
    /// Which check.
    pub gate: Gate,
    /// How it ended.
    pub status: GateStatus,
    /// What ran, where that was a command of the project's.
    pub command: Option<String>,
}
