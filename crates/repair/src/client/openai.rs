//! The wire format of OpenAI's Chat Completions API, and of the servers that follow it.

use net::Request;
use serde::Deserialize;
use serde_json::json;
use vocab::Secret;

use crate::prompt::{INSTRUCTIONS, reply_schema};
use crate::{Ending, Endpoint, Prompt, Reply, Usage};

/// The most tokens that a reply may have, under one of its two names.
#[derive(Clone, Copy)]
pub(super) enum Limit {
    MaxTokens(u64),
    MaxCompletionTokens(u64),
}

pub(super) fn request(
    endpoint: &Endpoint,
    key: Option<&Secret>,
    prompt: &Prompt,
    limit: Limit,
) -> Request {
    let (limit_name, limit) = match limit {
        Limit::MaxTokens(tokens) => ("max_tokens", tokens),
        Limit::MaxCompletionTokens(tokens) => ("max_completion_tokens", tokens),
    };
    let body = json!({
        "model": endpoint.model(),
        limit_name: limit,
        "messages": [
            { "role": "system", "content": INSTRUCTIONS },
            { "role": "user", "content": prompt.text() },
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": { "name": "edits", "strict": true, "schema": reply_schema() },
        },
    });
    let request = Request::post(endpoint.address(), body.to_string());
    match key {
        Some(key) => request.bearer(key),
        None => request,
    }
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
}

#[derive(Default, Deserialize)]
struct Counts {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

pub(super) fn reply(body: &[u8]) -> Option<Reply> {
    let Completion { choices, usage } = serde_json::from_slice(body).ok()?;
    let Choice { message, finish_reason } = choices.into_iter().next()?;
    let refusal = message.refusal.filter(|words| !words.is_empty());
    let ending = match (&refusal, finish_reason.as_deref()) {
        (Some(_), _) | (_, Some("content_filter")) => Ending::Refused,
        (_, Some("length")) => Ending::Truncated,
        _ => Ending::Complete,
    };
    let counts = usage.unwrap_or_default();
    let usage = Usage {
        tokens_in: counts.prompt_tokens.unwrap_or_default(),
        tokens_out: counts.completion_tokens.unwrap_or_default(),
    };
    Some(Reply { ending, text: refusal.or(message.content).unwrap_or_default(), usage })
}
