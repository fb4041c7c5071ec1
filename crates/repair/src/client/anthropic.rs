//! The wire format of Anthropic's Messages API.

use net::Request;
use serde::Deserialize;
use serde_json::json;
use vocab::Secret;

use crate::prompt::{INSTRUCTIONS, reply_schema};
use crate::{Ending, Endpoint, Prompt, Reply, Usage};

const VERSION: &str = "2023-06-01";

pub(super) fn request(
    endpoint: &Endpoint,
    key: Option<&Secret>,
    prompt: &Prompt,
    max_tokens: u64,
) -> Request {
    let body = json!({
        "model": endpoint.model(),
        "max_tokens": max_tokens,
        "system": INSTRUCTIONS,
        "messages": [{ "role": "user", "content": prompt.text() }],
        "output_config": { "format": { "type": "json_schema", "schema": reply_schema() } },
    });
    let request =
        Request::post(endpoint.address(), body.to_string()).header("anthropic-version", VERSION);
    match key {
        Some(key) => request.credential("x-api-key", key.clone()),
        None => request,
    }
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
    stop_reason: Option<String>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    /// Thinking, or a kind that is newer than this code.
    #[serde(other)]
    Other,
}

/// The three kinds of input are counted apart.
#[derive(Default, Deserialize)]
#[expect(clippy::struct_field_names, reason = "the API names them")]
struct Counts {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

pub(super) fn reply(body: &[u8]) -> Option<Reply> {
    let Message { content, stop_reason, usage } = serde_json::from_slice(body).ok()?;
    let ending = match stop_reason.as_deref() {
        Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Ending::Truncated,
        Some("refusal") => Ending::Refused,
        _ => Ending::Complete,
    };
    let text = content.into_iter().filter_map(|block| match block {
        Block::Text { text } => Some(text),
        Block::Other => None,
    });
    let counts = usage.unwrap_or_default();
    let inputs =
        [counts.input_tokens, counts.cache_creation_input_tokens, counts.cache_read_input_tokens];
    let usage = Usage {
        tokens_in: inputs.into_iter().flatten().fold(0, u64::saturating_add),
        tokens_out: counts.output_tokens.unwrap_or_default(),
    };
    Some(Reply { ending, text: text.collect(), usage })
}
