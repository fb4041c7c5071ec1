//! Content-addressed bytes.

use std::fmt;
use std::sync::Arc;

use vocab::Digest;

/// Bytes with their digest. They are hashed once, and a clone shares them.
#[derive(Clone, PartialEq, Eq)]
pub struct Blob {
    digest: Digest,
    bytes: Arc<Vec<u8>>,
}

impl Blob {
    /// Takes `bytes` verbatim.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of(&bytes), bytes: Arc::new(bytes) }
    }

    /// Takes `text` with its credentials masked, as logs and reports are stored.
    pub fn redacted(text: &str) -> Self {
        Self::new(vocab::redact(text).into_owned())
    }

    /// The name that it is stored under.
    pub const fn digest(&self) -> Digest {
        self.digest
    }

    /// Its content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({}, {} bytes)", self.digest, self.bytes.len())
    }
}
