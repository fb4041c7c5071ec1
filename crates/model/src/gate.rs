//! The checks that a change must pass.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Range, Version};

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

/// A check that fails with a change and without it, and is no worse with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Comparison {
    /// Which check.
    pub gate: Gate,
    /// How many tests pass on both sides.
    pub passing: usize,
    /// How many tests fail on both sides. A file that cannot be loaded counts as one.
    pub failing: usize,
    /// The commands that fail on both sides.
    pub commands: Vec<String>,
    /// Why they fail, if the log shows a cause that a flag or a setting cures.
    pub cause: Option<Cause>,
}

impl Comparison {
    /// With no test, command or cause yet.
    pub fn new(gate: Gate) -> Self {
        Self { gate, passing: 0, failing: 0, commands: Vec::new(), cause: None }
    }
}

/// What a failed check lacked in the sandbox. It is read from the log, so it is only fit for a hint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// An environment variable.
    Variable {
        /// Its name.
        name: String,
    },
    /// A server on loopback.
    RefusedPort {
        /// Its port.
        port: u16,
    },
    /// Another host.
    Download {
        /// The host and its port.
        address: String,
    },
    /// A file outside the copy.
    OutsidePath {
        /// Its path, as the log gives it.
        path: String,
    },
    /// The runtime that the project asks for.
    WrongRuntime {
        /// Its name and version, such as `Node 22`.
        wanted: String,
    },
    /// A loopback to listen on.
    NoLoopback {
        /// The command that gives Ubuntu one.
        remedy: String,
    },
}

/// The runtime that the checks ran on, beside the one that the project asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Runtime {
    /// Its name, such as `Node`.
    pub name: String,
    /// The version that ran.
    pub version: String,
    /// The versions that the project asks for.
    pub wanted: String,
    /// The file that asks.
    pub source: String,
    /// Whether the version that ran is one of those.
    pub is_wanted: bool,
}

impl Runtime {
    /// `name` ran in `version`, and `source` asks for `wanted`.
    pub fn new(name: &str, version: &Version, source: &str, wanted: &Range) -> Self {
        Self {
            name: name.to_owned(),
            version: version.to_string(),
            wanted: wanted.as_str().to_owned(),
            source: source.to_owned(),
            is_wanted: wanted.admits(version),
        }
    }
}
