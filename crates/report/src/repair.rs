//! What a model was asked in a run, and what it wrote.

use model::Move;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A run's use of a model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Repair {
    /// The files of the patch whose changes a model wrote. A person should review them.
    pub edited: Vec<String>,
    /// The upgrades that it did not repair.
    pub unrepaired: Vec<Unrepaired>,
    /// How many requests were answered.
    pub requests: u64,
    /// How many of those a cassette answered.
    pub cassette_replays: u64,
    /// Tokens sent.
    pub tokens_in: u64,
    /// Tokens returned.
    pub tokens_out: u64,
}

/// Breaking moves for which no edit passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unrepaired {
    /// The moves.
    pub moves: Vec<Move>,
    /// Why, in words.
    pub detail: String,
}
