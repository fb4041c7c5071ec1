//! A request and its reply, in no provider's terms.

use serde::{Deserialize, Serialize};

use crate::Prompt;

/// One question, as it was sent and answered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    /// What was asked.
    pub prompt: Prompt,
    /// What came back.
    pub reply: Reply,
    /// Whether a cassette gave the reply.
    pub replayed: bool,
}

/// What a model answered. It is untrusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// Why it stopped.
    pub ending: Ending,
    /// What it wrote.
    pub text: String,
    /// What that cost.
    pub usage: Usage,
}

/// Why a model stopped writing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It had finished.
    Complete,
    /// It reached a limit.
    Truncated,
    /// It declined, or a filter stopped it.
    Refused,
    /// It never began, since the prompt does not fit its context.
    PromptTooLong,
    /// It answered, but its server had dropped a part of the prompt.
    PromptCut,
}

/// Tokens, as the server counted them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Those sent.
    pub tokens_in: u64,
    /// Those returned.
    pub tokens_out: u64,
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(usages: I) -> Self {
        usages.fold(Self::default(), |sum, next| Self {
            tokens_in: sum.tokens_in.saturating_add(next.tokens_in),
            tokens_out: sum.tokens_out.saturating_add(next.tokens_out),
        })
    }
}
