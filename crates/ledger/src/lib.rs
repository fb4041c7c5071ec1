//! States, legal edges and the chain fold.
//!
//! This crate is pure. It says how a record is sealed; `replay` judges whether one is intact.
//!
//! # Stored format 1
//!
//! A run's record is one header, its rows, an anchor, blobs and memos. Every backend stores the
//! same values, so equal keys and rows give equal heads.
//!
//! ## Seals
//!
//! `seal(domain, fields…)` is BLAKE3, keyed with the 32-byte [`Key`], over the domain and then each
//! field, every one preceded by its length in bytes as a little-endian 64-bit integer. Text is
//! UTF-8, numbers are decimal text, and a digest is `blake3:` and 64 lowercase hex digits. Seals
//! cover the stored text, never a value parsed from it.
//!
//! | Seal | Domain | Fields |
//! |---|---|---|
//! | genesis | `lockmend header` | `format`, `run`, `body` |
//! | head | `lockmend row` | every other column of the row, in the order below |
//! | anchor | `lockmend anchor` | run, sequence, head |
//! | memo | `lockmend memo` | genesis, name, value |
//! | review token | `lockmend review` | run, head, hand-off digest; the first 32 hex digits |
//!
//! ## Header
//!
//! Its columns are `format`, `run`, `body` and `genesis`. They and their seal are the same in every
//! format, which is how an older release tells a newer record from an edited one. In format 1,
//! `body` is [`Header`] as JSON.
//!
//! ## Rows
//!
//! | Column | Value |
//! |---|---|
//! | `prior_head` | The head of the row before; genesis for the first |
//! | `run` | The run's ULID |
//! | `transition` | The transition's id: `<run>.<sequence>` |
//! | `sequence` | 1 for the first row, with no gaps |
//! | `prior_state`, `next_state` | [`StateKind`] in snake case; a run begins in `needs_plan` |
//! | `payload` | The next [`State`] as JSON, tagged with its kind |
//! | `outcome` | The id of what triggered the transition |
//! | `evidence` | The digest of a blob of redacted JSON |
//! | `attachments` | A JSON list of further digests |
//! | `head` | The row's seal |
//!
//! The evidence is an object with one member: `task` (the task class's own value), `approval`,
//! `rejection` or `defect` (the message of a node that panicked or broke a rule).
//!
//! ## Anchor
//!
//! One line, kept outside the run's folder: `1`, the sequence in 20 digits, the head at that
//! sequence and the seal, with a space between each. Sequence 0 is genesis. It may lag the chain
//! and never leads it.
//!
//! ## Blobs and memos
//!
//! A blob is named by the unkeyed BLAKE3 of its bytes, and is durable no later than the header or
//! row that names it.
//!
//! A memo is a `name`, a `value` and their `seal`. Memos stand outside the chain: those
//! named `task/…` are the task class's, and `receipt/<head>` records the delivery of that row.

mod anchor;
mod header;
mod key;
mod memo;
mod row;
mod state;

pub use anchor::Anchor;
pub use header::{FORMAT, Header, StoredHeader};
pub use key::Key;
pub use memo::Memo;
pub use row::{Change, IllegalEdge, Row, StoredRow, Tip};
pub use state::{Document, State, StateKind};
