//! How a store fails.

use std::error::Error;
use std::io;

use vocab::RunId;

/// Why a store could not do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The store has no such run.
    #[error("there is no run {0}")]
    NotFound(RunId),
    /// Another writer holds the lease, or has already written what this one tried to.
    #[error("run {0} has another writer")]
    Busy(RunId),
    /// What is stored cannot be read as a record, however often one tries.
    #[error("{0}")]
    Damaged(String),
    /// The disk or the server failed, which says nothing about the record.
    #[error(transparent)]
    Unavailable(Box<dyn Error + Send + Sync>),
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.into())
    }
}
