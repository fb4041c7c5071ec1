//! The findings and unchecked dependencies that scans and runs list.

use std::cmp::Reverse;

use model::{Finding, FindingKey, PackageName, Severity};
use serde::{Deserialize, Serialize};

/// A finding, and where it stands in the project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    /// The advisory and the release.
    pub finding: Finding,
    /// Whether only development dependencies lead to it.
    pub dev: bool,
    /// One shortest path, from the project's own package to the release.
    pub path: Vec<String>,
    /// The lockfile line of the release's entry.
    pub line: Option<u32>,
}

impl Sighting {
    /// Sorts malware first, then by falling severity.
    pub fn urgency(&self) -> (Reverse<(bool, Severity)>, FindingKey) {
        (Reverse((self.finding.malware, self.finding.severity)), self.finding.key.clone())
    }
}

/// A finding that the project's configuration sets aside.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ignored {
    /// The finding.
    pub finding: Finding,
    /// The reason that the project gave.
    pub reason: Option<String>,
}

/// A dependency that no advisory could be matched against.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Unchecked {
    /// Its name.
    pub package: PackageName,
    /// Why it was not checked, such as the git address that it comes from.
    pub reason: String,
}
