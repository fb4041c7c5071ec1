//! What explains each row.

use ledger::Row;
use serde::{Deserialize, Serialize};

use crate::{Approval, Rejection};

/// Why a row was written. `E` is the task class's own evidence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence<E> {
    /// A node returned this.
    Task(E),
    /// A person let the run go on.
    Approval(Approval),
    /// A person ended the run.
    Rejection(Rejection),
    /// A node panicked, or returned a transition that cannot be committed.
    Defect(String),
}

/// A committed row with its evidence, as it was stored.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<E> {
    /// The row.
    pub row: Row,
    /// Its evidence.
    pub evidence: Evidence<E>,
}

impl<E> Entry<E> {
    /// The task's evidence, if a node wrote this row.
    pub const fn task(&self) -> Option<&E> {
        match &self.evidence {
            Evidence::Task(evidence) => Some(evidence),
            _ => None,
        }
    }

    /// The approval, if this row records one.
    pub const fn approval(&self) -> Option<&Approval> {
        match &self.evidence {
            Evidence::Approval(approval) => Some(approval),
            _ => None,
        }
    }
}
