//! Keeps a run inside its token budget.

use crate::prompt::INSTRUCTIONS;
use crate::{Prompt, Usage};

/// Code and logs run to about three bytes a token, and to fewer with a small vocabulary.
const BYTES_PER_TOKEN: usize = 2;
const LONGEST_REPLY: u64 = 8192;
/// With less room than this, a reply would only be cut off.
const SHORTEST_REPLY: u64 = 512;

/// How many tokens the reply to `prompt` may have, or `None` if `budget` leaves no room to ask.
pub fn reply_allowance(budget: u64, spent: Usage, prompt: &Prompt) -> Option<u64> {
    let costs = [spent.tokens_in, spent.tokens_out, estimate(prompt, "").tokens_in];
    let left = costs.into_iter().try_fold(budget, u64::checked_sub)?;
    (left >= SHORTEST_REPLY).then_some(left.min(LONGEST_REPLY))
}

/// What an exchange is taken to cost until, or unless, the server says.
pub(crate) fn estimate(prompt: &Prompt, reply: &str) -> Usage {
    let tokens = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
    Usage {
        tokens_in: tokens(INSTRUCTIONS.len() + prompt.text().len()),
        tokens_out: tokens(reply.len()),
    }
}
