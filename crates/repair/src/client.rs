//! Asks a model's server. `net` waits out rate limits and overloads, as `Retry-After` says.

mod anthropic;
mod openai;

use std::time::Duration;

use net::{Request, Response};
use serde_json::Value;
use vocab::{Secret, plain_line, redact};

use self::openai::Limit;
use crate::budget::{estimate, was_cut};
use crate::{Api, Ending, Endpoint, Error, Prompt, Reply, Usage};

const MOST_BYTES: u64 = 1 << 20;
const LONGEST_MESSAGE: usize = 300;
/// Local servers take any word for a key, and masking such a word would garble the text.
const SHORTEST_KEY: usize = 12;

/// How Anthropic, OpenAI, vLLM and llama.cpp say that a prompt is too long.
const TOO_LONG: [&str; 4] = [
    "prompt is too long",
    "context_length_exceeded",
    "maximum context length",
    "exceed_context_size_error",
];

/// A model that can be asked.
#[derive(Debug, Clone)]
pub struct Client {
    endpoint: Endpoint,
    key: Option<Secret>,
    http: net::Client,
    patience: Duration,
}

impl Client {
    /// The key is sent only over https or to this machine. A server on this machine is reached
    /// without a proxy, and when offline too.
    ///
    /// Nothing arrives until a whole reply is written, so `patience` must cover that.
    pub fn new(
        endpoint: Endpoint,
        key: Option<Secret>,
        mut network: net::Settings,
        patience: Duration,
    ) -> Self {
        if endpoint.is_local() {
            (network.offline, network.http_proxy, network.https_proxy) = (false, None, None);
        }
        Self { endpoint, key, http: net::Client::new(network), patience }
    }

    /// Masks the key wherever it stands in `text`.
    pub fn mask(&self, text: &str) -> String {
        let key = self.key.as_ref().filter(|key| key.expose().len() >= SHORTEST_KEY);
        key.map_or_else(|| text.to_owned(), |key| key.mask_in(text))
    }

    /// Asks for a reply of at most `max_tokens`. One that is cut off or refused is still a reply.
    pub async fn ask(&self, prompt: &Prompt, max_tokens: u64) -> Result<Reply, Error> {
        let api = self.endpoint.api();
        let response = self.send(prompt, max_tokens).await?;
        match response.status() {
            200..300 => {}
            status if status == 413 || TOO_LONG.iter().any(|it| complains_of(&response, it)) => {
                let (ending, usage) = (Ending::PromptTooLong, Usage::default());
                return Ok(Reply { ending, text: String::new(), usage });
            }
            status => {
                let message = self.message_in(&response);
                return Err(Error::Status { status, message, key_variable: api.key_variable() });
            }
        }
        let reply = match api {
            Api::Anthropic => anthropic::reply(response.body()),
            Api::OpenAi => openai::reply(response.body()),
        };
        let mut reply = reply.ok_or(Error::Protocol(api))?;
        reply.text = redact(&self.mask(&reply.text)).into_owned();
        if !self.endpoint.is_provider() && was_cut(prompt, reply.usage.tokens_in) {
            reply.ending = Ending::PromptCut;
        }
        // A server that counts nothing must not get round the budget.
        if reply.usage == Usage::default() {
            reply.usage = estimate(prompt, &reply.text);
        }
        Ok(reply)
    }

    async fn send(&self, prompt: &Prompt, max_tokens: u64) -> Result<Response, net::Error> {
        let key = self.key.as_ref().filter(|_| self.endpoint.is_private());
        let send = async |request: Request| {
            self.http.send(&request.repeatable().timeout(self.patience).limit(MOST_BYTES)).await
        };
        match self.endpoint.api() {
            Api::Anthropic => {
                send(anthropic::request(&self.endpoint, key, prompt, max_tokens)).await
            }
            Api::OpenAi => {
                let request = |limit| openai::request(&self.endpoint, key, prompt, limit);
                // Ollama knows only the old name, and OpenAI's reasoning models only the new.
                let response = send(request(Limit::MaxTokens(max_tokens))).await?;
                if complains_of(&response, "max_completion_tokens") {
                    return send(request(Limit::MaxCompletionTokens(max_tokens))).await;
                }
                Ok(response)
            }
        }
    }

    fn message_in(&self, response: &Response) -> String {
        let body = String::from_utf8_lossy(response.body());
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let message = json["error"]["message"].as_str().unwrap_or(&body);
        plain_line(&redact(&self.mask(message))).chars().take(LONGEST_MESSAGE).collect()
    }
}

fn complains_of(response: &Response, words: &str) -> bool {
    response.status() == 400 && String::from_utf8_lossy(response.body()).contains(words)
}
