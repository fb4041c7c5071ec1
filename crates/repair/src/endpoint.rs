//! Which model is asked, and where. It holds no key, so it can be stored.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;
use vocab::Secret;

use crate::Error;

/// The protocol that a model's server speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Api {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Chat Completions API, which Ollama, llama.cpp and vLLM speak too.
    OpenAi,
}

impl Api {
    /// The environment variable that holds its key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
        }
    }

    fn provider(self) -> Url {
        let address = match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com",
        };
        address.parse().expect("a constant address")
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Anthropic => "Anthropic Messages",
            Self::OpenAi => "OpenAI Chat Completions",
        })
    }
}

/// A model on a server.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    api: Api,
    model: String,
    base: Url,
}

impl Endpoint {
    /// `model` on the server at `base`, or else on the provider's own.
    pub fn new(api: Api, model: impl Into<String>, base: Option<Url>) -> Result<Self, Error> {
        let base = base.unwrap_or_else(|| api.provider());
        let may_hold_key =
            !base.username().is_empty() || base.password().is_some() || base.query().is_some();
        if may_hold_key || !["http", "https"].contains(&base.scheme()) {
            return Err(Error::BadAddress);
        }
        Ok(Self { api, model: model.into(), base })
    }

    /// The protocol.
    pub fn api(&self) -> Api {
        self.api
    }

    /// The model's name on its server.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The key that `environment` holds for its API.
    pub fn key_in(&self, environment: &BTreeMap<String, String>) -> Option<Secret> {
        let key = environment.get(self.api.key_variable())?.trim();
        (!key.is_empty()).then(|| Secret::new(key))
    }

    /// Refuses now what is sure to fail when the model is asked.
    pub fn check(&self, key: Option<&Secret>, offline: bool) -> Result<(), Error> {
        if offline && !self.is_local() {
            Err(Error::Offline)
        } else if key.is_none() && self.is_provider() {
            Err(Error::NoKey(self.api.key_variable()))
        } else {
            Ok(())
        }
    }

    pub(crate) fn is_provider(&self) -> bool {
        self.base.origin() == self.api.provider().origin()
    }

    pub(crate) fn is_local(&self) -> bool {
        net::is_loopback(&self.base)
    }

    /// Whether nobody on the way can read a request.
    pub(crate) fn is_private(&self) -> bool {
        net::is_confidential(&self.base)
    }

    /// Where requests go. Each API's own clients are given a base in their own way, and both work.
    pub(crate) fn address(&self) -> Url {
        let base = self.base.path().trim_end_matches('/');
        let path = match self.api {
            Api::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            Api::OpenAi if base.is_empty() => "/v1/chat/completions".to_owned(),
            Api::OpenAi => format!("{base}/chat/completions"),
        };
        let mut address = self.base.clone();
        address.set_path(&path);
        address
    }
}
