//! The flags that let a model repair breaking upgrades.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, ValueEnum};
use remediation::Config;
use repair::{Api as ModelApi, EmbeddingModel, Endpoint};
use url::Url;
use vocab::CassetteId;

use super::values;
use crate::error::Error;

const MODEL_HUB: &str = "https://huggingface.co";

#[derive(Debug, Args)]
#[command(next_help_heading = "Repair (off, by default)")]
#[command(group = ArgGroup::new("replies").args(["model", "cassette"]).multiple(true))]
pub struct ModelArgs {
    /// Send this model the call sites of a breaking upgrade that fails a check, and try its edits
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    model: Option<String>,
    /// Its protocol; the key is ANTHROPIC_API_KEY or OPENAI_API_KEY [default: anthropic]
    #[arg(long, value_name = "API", requires = "model")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    model_api: Option<Api>,
    /// Its server, such as http://localhost:11434/v1 [default: the provider's own]
    #[arg(long, value_name = "BASE", requires = "model")]
    #[expect(clippy::doc_markdown, rustdoc::bare_urls, reason = "this is help text")]
    model_url: Option<Url>,
    /// How many tokens the run may send and receive [default: 200000]
    #[arg(long, value_name = "N", requires = "replies")]
    token_budget: Option<u64>,
    /// How many tokens one reply may have, its thinking included [default: 8192]
    #[arg(long, value_name = "N", requires = "replies")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_reply_tokens: Option<u64>,
    /// Record the model's replies in this file or, with no --model, replay them
    #[arg(long, value_name = "FILE", value_parser = cassette)]
    cassette: Option<(PathBuf, CassetteId)>,
    /// Also find solved examples by meaning, with all-MiniLM-L6-v2 from the hub or a folder
    #[arg(long, value_name = "hub|DIR", requires = "replies")]
    embedding_model: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Api {
    Anthropic,
    Openai,
}

impl ModelArgs {
    /// `config` must already hold the user's environment.
    pub fn configure(&self, config: &mut Config) -> Result<(), Error> {
        let api = match self.model_api {
            Some(Api::Anthropic) | None => ModelApi::Anthropic,
            Some(Api::Openai) => ModelApi::OpenAi,
        };
        let model =
            self.model.as_ref().map(|name| Endpoint::new(api, name, self.model_url.clone()));
        config.repair.model = model.transpose().map_err(remediation::Error::from)?;
        config.repair.token_budget = self.token_budget.unwrap_or(config.repair.token_budget);
        let longest = &mut config.repair.max_reply_tokens;
        *longest = self.max_reply_tokens.unwrap_or(*longest);
        if let Some((folder, id)) = self.cassette.clone() {
            (config.repair.cassettes, config.cassette_id) = (Some(folder), id);
        }
        config.repair.embedding_model = match &self.embedding_model {
            Some(word) if word.as_os_str() == "hub" => {
                let hub = config.environment.get("HF_ENDPOINT").map_or(MODEL_HUB, String::as_str);
                let unusable =
                    |rule| Error::usage(format!("HF_ENDPOINT: {rule}"), "Correct or unset it.");
                Some(EmbeddingModel::Hub(values::address(hub).map_err(unusable)?))
            }
            folder => folder.clone().map(EmbeddingModel::Folder),
        };
        Ok(())
    }
}

/// A cassette is known by its id, and the id `none` means that there is none.
fn cassette(text: &str) -> Result<(PathBuf, CassetteId), &'static str> {
    let (folder, name) = text.split_at(text.rfind('/').map_or(0, |slash| slash + 1));
    let id = name.strip_suffix(".json").filter(|id| *id != "none").and_then(|id| id.parse().ok());
    let id =
        id.ok_or("expected NAME.json, with letters, digits, - and _ in a NAME other than none")?;
    Ok((Path::new(".").join(folder), id))
}
