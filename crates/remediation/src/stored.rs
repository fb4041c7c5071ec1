//! The values that runs store. They are apart from `report`'s, so that each can change alone.

use std::cmp::Reverse;
use std::path::PathBuf;

use model::{Cause, Finding, FindingKey, Gate, Move, PackageName, Severity};
use serde::{Deserialize, Serialize};

use crate::Place;

/// A finding, and where it stands in the project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub(crate) finding: Finding,
    pub(crate) dev: bool,
    path: Vec<String>,
    line: Option<u32>,
}

impl Sighting {
    pub(crate) fn key(&self) -> &FindingKey {
        &self.finding.key
    }

    /// Sorts malware first, then by falling severity.
    pub(crate) fn urgency(&self) -> (Reverse<(bool, Severity)>, FindingKey) {
        (Reverse((self.finding.malware, self.finding.severity)), self.key().clone())
    }
}

impl From<(Finding, Place)> for Sighting {
    fn from((finding, Place { dev, path, line }): (Finding, Place)) -> Self {
        Self { finding, dev, path, line }
    }
}

impl From<Sighting> for report::Sighting {
    fn from(Sighting { finding, dev, path, line }: Sighting) -> Self {
        Self { finding, dev, path, line }
    }
}

/// A dependency that no advisory could be matched against.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unchecked {
    package: PackageName,
    reason: String,
}

impl Unchecked {
    /// `reason` completes the sentence "It was not checked, because".
    pub fn new(package: PackageName, reason: impl Into<String>) -> Self {
        Self { package, reason: reason.into() }
    }
}

impl From<Unchecked> for report::Unchecked {
    fn from(Unchecked { package, reason }: Unchecked) -> Self {
        Self { package, reason }
    }
}

/// Something that failed a gate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) gate: Gate,
    /// The moves to blame. There are none for the untouched project.
    pub(crate) moves: Vec<Move>,
    pub(crate) excerpt: String,
    pub(crate) lacked_network: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<Cause>,
}

impl Failure {
    pub(crate) fn new(gate: Gate, excerpt: String) -> Self {
        Self { gate, moves: Vec::new(), excerpt, lacked_network: false, cause: None }
    }

    pub(crate) fn timed_out(&self) -> bool {
        self.excerpt.ends_with(report::Failure::TIMED_OUT)
    }
}

impl From<Failure> for report::Failure {
    fn from(Failure { gate, moves, excerpt, lacked_network, .. }: Failure) -> Self {
        Self { gate, moves, excerpt, lacked_network }
    }
}

/// A part of a run that is timed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// Fetching metadata, advisories and tools.
    Fetching,
    /// The package manager writing lockfiles.
    Locking,
    /// Downloads and install scripts.
    Installing,
    /// The project's build, type check and tests.
    Checking,
    /// Asking a model for edits.
    Repairing,
    /// Everything else.
    Own,
}

impl From<Phase> for report::Phase {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Fetching => Self::Fetching,
            Phase::Locking => Self::Locking,
            Phase::Installing => Self::Installing,
            Phase::Checking => Self::Checking,
            Phase::Repairing => Self::Repairing,
            Phase::Own => Self::Own,
        }
    }
}

/// Where a patch went.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Receipt {
    Nothing,
    WorkingTree { install: String },
    Branch { name: String, commit: String },
    File(PathBuf),
    Stdout,
}

impl From<Receipt> for report::Receipt {
    fn from(receipt: Receipt) -> Self {
        match receipt {
            Receipt::Nothing => Self::Nothing,
            Receipt::WorkingTree { install } => Self::WorkingTree { install },
            Receipt::Branch { name, commit } => Self::Branch { name, commit },
            Receipt::File(path) => Self::File(path),
            Receipt::Stdout => Self::Stdout,
        }
    }
}

/// Each of `values` in the terms of a report.
pub(crate) fn reported<T: Clone + Into<R>, R>(values: &[T]) -> Vec<R> {
    values.iter().cloned().map(Into::into).collect()
}
