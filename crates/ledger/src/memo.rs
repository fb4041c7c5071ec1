//! Sealed values that stand outside the chain.

use vocab::Digest;

use crate::Key;

/// A named value as a store holds it, which nothing has verified.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Memo {
    /// Its name, unique within the run.
    pub name: String,
    /// Its bytes.
    pub value: Vec<u8>,
    /// The seal of the run's genesis, the name and the value.
    pub seal: String,
}

impl Memo {
    /// Binds `name` and `value` to the run that has this `genesis`.
    pub fn new(key: &Key, genesis: Digest, name: String, value: Vec<u8>) -> Self {
        Self { seal: seal(key, genesis, &name, &value), name, value }
    }

    /// Whether `key` sealed this memo for the run that has this `genesis`.
    pub fn is_sealed_by(&self, key: &Key, genesis: Digest) -> bool {
        self.seal == seal(key, genesis, &self.name, &self.value)
    }
}

fn seal(key: &Key, genesis: Digest, name: &str, value: &[u8]) -> String {
    key.seal("lockmend memo", &[genesis.to_string().as_bytes(), name.as_bytes(), value]).to_string()
}
