//! The secret that seals a record.

use std::fmt;

use vocab::{Digest, RunId};

/// The key of every seal. Whoever holds it can write a record that verifies.
#[derive(Clone)]
pub struct Key([u8; 32]);

impl Key {
    /// Wraps 32 random bytes.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The token that answers one review of one run, and no other.
    pub fn review_token(&self, run: RunId, head: Digest, handoff: Digest) -> String {
        let fields = [run.to_string(), head.to_string(), handoff.to_string()];
        let mut token = self.seal("lockmend review", &fields).to_hex();
        token.truncate(32);
        token
    }

    pub(crate) fn seal(&self, domain: &str, fields: &[impl AsRef<[u8]>]) -> Digest {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        for part in [domain.as_bytes()].into_iter().chain(fields.iter().map(AsRef::as_ref)) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        Digest::from_bytes(hasher.finalize().into())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key([redacted])")
    }
}
