//! The shared words, through their public API.

#![expect(clippy::unwrap_used, reason = "a broken set-up fails its test")]

mod advisory;
mod ecosystem;
mod range;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
mod steering;
