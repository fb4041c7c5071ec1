//! The storage traits for checkpoints, blobs, head anchors and leases.
//!
//! A store keeps what it is given and judges nothing: it never sees the key. A [`CheckpointStore`]
//! holds runs, a [`StoredRun`] reads one, and a [`Lease`] is the only way to write to one, so a
//! backend can refuse a writer that has lost its lease.

mod blob;
mod error;
mod store;
#[cfg(feature = "suite")]
pub mod suite;

pub use blob::Blob;
pub use error::StoreError;
pub use store::{CheckpointStore, Genesis, Lease, StoredRun};
