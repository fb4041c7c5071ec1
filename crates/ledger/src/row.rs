//! Rows, and the fold that chains them.

use serde::Serialize;
use vocab::{Digest, ReasonId, RunId};

use crate::{Key, State, StateKind};

/// What a transition records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The state that it leads to.
    pub next: State,
    /// What triggered it.
    pub outcome: ReasonId,
    /// The blob that explains it.
    pub evidence: Digest,
    /// Further blobs that it vouches for.
    pub attachments: Vec<Digest>,
}

impl Change {
    /// Every blob that it names.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        self.next.blobs().chain([self.evidence]).chain(self.attachments.iter().copied())
    }
}

/// One checkpoint: a change at its place in a chain.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The run that it belongs to.
    pub run: RunId,
    /// Its place, counted from 1.
    pub sequence: u64,
    /// The state that it leaves.
    pub prior: StateKind,
    /// The head that it extends.
    pub prior_head: Digest,
    /// What it records.
    pub change: Change,
    /// The seal of the chain up to here.
    pub head: Digest,
}

impl Row {
    /// The state that it leads to.
    pub const fn state(&self) -> &State {
        &self.change.next
    }

    /// The end of the chain once this row is part of it.
    pub const fn tip(&self) -> Tip {
        Tip { run: self.run, sequence: self.sequence, state: self.state().kind(), head: self.head }
    }

    /// The columns that a store keeps.
    pub fn to_stored(&self) -> StoredRow {
        StoredRow {
            prior_head: self.prior_head.to_string(),
            run: self.run.to_string(),
            transition: format!("{}.{}", self.run, self.sequence),
            sequence: self.sequence.cast_signed(),
            prior_state: self.prior.to_string(),
            next_state: self.state().kind().to_string(),
            payload: json(self.state()),
            outcome: self.change.outcome.to_string(),
            evidence: self.change.evidence.to_string(),
            attachments: json(&self.change.attachments),
            head: self.head.to_string(),
        }
    }
}

/// The end of a chain, which is all that the next row depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tip {
    /// The run.
    pub run: RunId,
    /// How many rows it has.
    pub sequence: u64,
    /// The state that they lead to.
    pub state: StateKind,
    /// Their seal.
    pub head: Digest,
}

impl Tip {
    /// The end of a chain with no rows.
    pub const fn genesis(run: RunId, genesis: Digest) -> Self {
        Self { run, sequence: 0, state: State::START.kind(), head: genesis }
    }

    /// Seals `change` as the next row. This is the only way to make a [`Row`].
    pub fn extend(&self, key: &Key, change: Change) -> Result<Row, IllegalEdge> {
        let (from, to) = (self.state, change.next.kind());
        if !from.leads_to(to) {
            return Err(IllegalEdge { from, to });
        }
        let mut row = Row {
            run: self.run,
            sequence: self.sequence + 1,
            prior: from,
            prior_head: self.head,
            change,
            head: self.head,
        };
        row.head = row.to_stored().head_under(key);
        Ok(row)
    }
}

/// A transition that the edge table does not have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("no edge leads from {from} to {to}")]
pub struct IllegalEdge {
    from: StateKind,
    to: StateKind,
}

/// A row as a store holds it, which nothing has verified.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the crate's documentation specifies each column")]
pub struct StoredRow {
    pub prior_head: String,
    pub run: String,
    pub transition: String,
    pub sequence: i64,
    pub prior_state: String,
    pub next_state: String,
    pub payload: String,
    pub outcome: String,
    pub evidence: String,
    pub attachments: String,
    pub head: String,
}

impl StoredRow {
    /// Reads the change that this row claims to record.
    pub fn change(&self) -> Option<Change> {
        Some(Change {
            next: serde_json::from_str(&self.payload).ok()?,
            outcome: self.outcome.parse().ok()?,
            evidence: self.evidence.parse().ok()?,
            attachments: serde_json::from_str(&self.attachments).ok()?,
        })
    }

    fn head_under(&self, key: &Key) -> Digest {
        key.seal(
            "lockmend row",
            &[
                &self.prior_head,
                &self.run,
                &self.transition,
                &self.sequence.to_string(),
                &self.prior_state,
                &self.next_state,
                &self.payload,
                &self.outcome,
                &self.evidence,
                &self.attachments,
            ],
        )
    }
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the ledger's types hold only text")
}
