//! What a scan found.

use std::cmp::Reverse;

use model::{Finding, FindingKey, PackageName, Severity};
use serde::{Deserialize, Serialize};

use crate::Subject;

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

/// One reading of a project against advisories.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scan {
    /// What was read.
    pub subject: Subject,
    /// How many distinct releases are locked.
    pub packages: usize,
    /// The findings that count, most urgent first.
    pub findings: Vec<Sighting>,
    /// The findings that the project ignores.
    pub ignored: Vec<Ignored>,
    /// How many findings the command's own filters left out.
    pub filtered: usize,
    /// What could not be checked.
    pub unchecked: Vec<Unchecked>,
}
