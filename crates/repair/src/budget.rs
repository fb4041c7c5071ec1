//! Keeps a run inside its token budget.

use crate::prompt::INSTRUCTIONS;
use crate::{Prompt, Usage};

/// Code and logs run to about three bytes a token, and to fewer with a small vocabulary.
const BYTES_PER_TOKEN: usize = 2;
/// With less room than this, a reply would only be cut off.
const SHORTEST_REPLY: u64 = 512;

/// How many tokens the reply to `prompt` may have, up to the `longest`, or `None`
/// if `budget` leaves no room to ask.
pub fn reply_allowance(budget: u64, longest: u64, spent: Usage, prompt: &Prompt) -> Option<u64> {
    let costs = [spent.tokens_in, spent.tokens_out, estimate(prompt, "").tokens_in];
    let left = costs.into_iter().try_fold(budget, u64::checked_sub)?;
    (left >= SHORTEST_REPLY).then_some(left.min(longest))
}

/// Whether a server that `counted` these tokens of `prompt` dropped the rest, as Ollama does.
///
/// It then reports about its context's size or half of that, both multiples of 1,024. A small count
/// shows nothing, since some servers leave out what they had cached.
pub(crate) fn was_cut(prompt: &Prompt, counted: u64) -> bool {
    const STEP: u64 = 1024;
    const SLACK: u64 = 8;
    let bytes = (INSTRUCTIONS.len() + prompt.text().len()) as u64;
    let is_at_limit = counted >= STEP - SLACK && counted.saturating_add(SLACK) % STEP <= 2 * SLACK;
    // Code runs to under four bytes a token, and even prose to under six.
    (is_at_limit && bytes / 4 > counted) || (counted >= 2 * STEP - SLACK && bytes / 6 > counted)
}

/// What an exchange is taken to cost until, or unless, the server says.
pub(crate) fn estimate(prompt: &Prompt, reply: &str) -> Usage {
    let tokens = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
    Usage {
        tokens_in: tokens(INSTRUCTIONS.len() + prompt.text().len()),
        tokens_out: tokens(reply.len()),
    }
}
