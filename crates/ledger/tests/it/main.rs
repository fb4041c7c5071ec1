//! Tests of the edge table and the stored format.

mod edges;
mod format;

use ledger::Key;
use vocab::{Digest, RunId};

const KEY: Key = Key::from_bytes([7; 32]);

fn run() -> RunId {
    "01ARZ3NDEKTSV4RRFFQ69G5FAV".parse().expect("a ULID")
}

fn blob(content: &str) -> Digest {
    Digest::of(content.as_bytes())
}
