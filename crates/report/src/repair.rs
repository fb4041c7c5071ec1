//! What a model was asked in a run, and what it wrote.

use model::Move;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Outcome, words};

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

impl Repair {
    /// Sentences on what was not repaired, and on the cost.
    pub(crate) fn account(&self) -> Vec<String> {
        let unrepaired = (self.unrepaired.iter())
            .map(|it| format!("Not repaired: {}, since {}.", words::moves(&it.moves), it.detail));
        let replayed = match self.cassette_replays {
            0 => String::new(),
            replays => format!(" ({replays} from a cassette)"),
        };
        let Self { requests, tokens_in, tokens_out, .. } = self;
        let cost = format!(
            "Model requests: {requests}{replayed}, with {tokens_in} tokens in and {tokens_out} out."
        );
        unrepaired.chain((*requests > 0).then_some(cost)).collect()
    }
}

/// One line that names every file whose changes a model wrote, if there is one.
pub fn model_edits(outcome: &Outcome) -> Option<String> {
    let edited = &outcome.repair.as_ref().filter(|repair| !repair.edited.is_empty())?.edited;
    let files = vocab::plain_line(&words::list(edited));
    Some(format!("A model wrote the changes to {files}. Review them."))
}
