//! The last known head of a run, which shows a cut tail.

use std::fmt;
use std::str::FromStr;

use vocab::{Digest, InvalidValue, RunId};

use crate::{Key, Tip};

/// A sealed claim that a run's chain once reached a head. Its text always has the same length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    sequence: u64,
    head: Digest,
    seal: Digest,
}

impl Anchor {
    /// Claims that the chain reached `tip`.
    pub fn at(key: &Key, tip: &Tip) -> Self {
        let Tip { run, sequence, head, .. } = *tip;
        Self { sequence, head, seal: seal(key, run, sequence, head) }
    }

    /// How many rows the chain had.
    pub const fn sequence(&self) -> u64 {
        self.sequence
    }

    /// The head after those rows.
    pub const fn head(&self) -> Digest {
        self.head
    }

    /// Whether `key` sealed this claim for `run`.
    pub fn is_sealed_by(&self, key: &Key, run: RunId) -> bool {
        self.seal == seal(key, run, self.sequence, self.head)
    }
}

fn seal(key: &Key, run: RunId, sequence: u64, head: Digest) -> Digest {
    key.seal("lockmend anchor", &[run.to_string(), sequence.to_string(), head.to_string()])
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1 {:020} {} {}", self.sequence, self.head, self.seal)
    }
}

impl FromStr for Anchor {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let malformed =
            || InvalidValue::new("Anchor", text, "expected a version, a sequence and two digests");
        let ["1", sequence, head, seal] = text.split_ascii_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(malformed());
        };
        let sequence = sequence.parse().map_err(|_| malformed())?;
        Ok(Self { sequence, head: head.parse()?, seal: seal.parse()? })
    }
}
