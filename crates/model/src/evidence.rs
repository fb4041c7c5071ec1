//! How far the project's checks exercised a move.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Move;

/// What the project's checks did with a new release, least first.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// They never loaded it.
    NotLoaded,
    /// It could not be traced.
    #[default]
    Unknown,
    /// They loaded it, and were not seen to run a function that changed.
    Loaded,
    /// They ran a function that changed.
    Ran,
}

/// A move with its evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Traced {
    /// The move.
    pub moved: Move,
    /// What the checks did with its new release.
    pub evidence: Evidence,
    /// Whether only development dependencies lead to that release.
    pub dev: bool,
}

impl Traced {
    /// See the fields.
    pub fn new(moved: Move, evidence: Evidence, dev: bool) -> Self {
        Self { moved, evidence, dev }
    }
}

/// How many tests ran with a change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestCounts {
    /// How many passed.
    pub passed: usize,
    /// How many failed.
    pub failed: usize,
}

impl TestCounts {
    /// `None` if no test was counted.
    pub fn new(passed: usize, failed: usize) -> Option<Self> {
        (passed + failed > 0).then_some(Self { passed, failed })
    }
}
