//! What a run is given at its start.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use vocab::{Digest, ReasonId, RunId};

use crate::Key;

/// The stored format that this release writes, and the newest that it reads.
pub const FORMAT: i64 = 1;

/// The inputs of a run. It is stored verbatim, so it must hold no credential.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The task class that runs it.
    pub task: ReasonId,
    /// What it works on, as shown to a person.
    pub project: String,
    /// The key that it is indexed by.
    pub case: Option<String>,
    /// The blobs that were attached at creation.
    pub blobs: Vec<Digest>,
    /// The task class's own options, which only that class can type.
    pub options: Box<RawValue>,
}

impl Header {
    /// Binds this header to `run`.
    pub fn seal(&self, key: &Key, run: RunId) -> StoredHeader {
        let mut stored = StoredHeader {
            format: FORMAT,
            run: run.to_string(),
            body: crate::row::json(self),
            genesis: String::new(),
        };
        stored.genesis = stored.genesis_under(key).to_string();
        stored
    }
}

/// A header as a store holds it, which nothing has verified.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredHeader {
    /// The version of the stored format.
    pub format: i64,
    /// The run's id.
    pub run: String,
    /// The [`Header`] as JSON.
    pub body: String,
    /// The seal of the other columns, and the head of a run with no rows.
    pub genesis: String,
}

impl StoredHeader {
    /// What `genesis` is if `key` sealed the other columns.
    pub fn genesis_under(&self, key: &Key) -> Digest {
        key.seal("lockmend header", &[&self.format.to_string(), &self.run, &self.body])
    }

    /// Reads the body, if it is one of this format.
    pub fn parse(&self) -> Option<Header> {
        serde_json::from_str(&self.body).ok()
    }
}
