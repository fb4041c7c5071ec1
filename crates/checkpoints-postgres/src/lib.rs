//! Checkpoints in PostgreSQL 14 or later, shared by many machines.
//!
//! | Table | Holds |
//! |---|---|
//! | `runs` | Each run's header, its head anchor and the digest of its case |
//! | `checkpoints` | Its rows |
//! | `blobs` | Its snapshot, evidence, patches and reports |
//! | `memos` | Its memos |
//!
//! A lease is a session that holds the run's advisory lock, and every write goes through that
//! session. The server ends it when its process dies or falls silent, so a writer that has lost its
//! lease has nothing left to write with. No pooler may share that session between clients.

mod error;
mod lease;
mod reader;
mod session;
mod store;

pub use store::PostgresStore;
