//! Which model repairs breaking upgrades. Only the user says: nothing in a project is read here.

use std::path::PathBuf;

use repair::{Cassette, EmbeddingModel, Endpoint, Examples};
use serde::{Deserialize, Serialize};

use super::Edited;
use crate::{Config, Error};

/// With neither a model nor a cassette, which is the default, no source file is sent or edited.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RepairConfig {
    /// The model to ask. Its key is read from [`Config::environment`], and never stored.
    pub model: Option<Endpoint>,
    /// The folder of cassettes, in which [`Config::cassette_id`] picks `ID.json` unless it is
    /// `none`. That cassette records the model's replies or, with no model, stands in for one.
    pub cassettes: Option<PathBuf>,
    /// How many tokens one run may send and receive.
    pub token_budget: u64,
    /// How many tokens one reply may have, its thinking included.
    pub max_reply_tokens: u64,
    /// What finds solved examples of other packages, by how alike their failures are.
    pub embedding_model: Option<EmbeddingModel>,
}

impl Default for RepairConfig {
    fn default() -> Self {
        let (token_budget, max_reply_tokens) = (200_000, usual_reply_tokens());
        Self { model: None, cassettes: None, token_budget, max_reply_tokens, embedding_model: None }
    }
}

fn usual_reply_tokens() -> u64 {
    8192
}

impl RepairConfig {
    pub(crate) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let embedding_model = match &mut self.embedding_model {
            Some(EmbeddingModel::Folder(folder)) => Some(folder),
            _ => None,
        };
        self.cassettes.iter_mut().chain(embedding_model)
    }
}

/// What the header of a run that may repair holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RepairOptions {
    pub(crate) replies: Replies,
    pub(crate) token_budget: u64,
    #[serde(default = "usual_reply_tokens")]
    pub(crate) max_reply_tokens: u64,
    pub(crate) embedding_model: Option<EmbeddingModel>,
}

/// Where replies come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Replies {
    Live { model: Endpoint, recorder: Option<Cassette> },
    Replayed(Cassette),
}

impl RepairOptions {
    pub(crate) fn model(&self) -> Option<&Endpoint> {
        match &self.replies {
            Replies::Live { model, .. } => Some(model),
            Replies::Replayed(_) => None,
        }
    }

    /// Refuses, before a run starts, what would stop it at its first repair.
    pub(crate) fn check(&self, config: &Config) -> Result<(), Error> {
        if let Replies::Live { model, recorder } = &self.replies {
            model.check(model.key_in(&config.environment).as_ref(), config.offline)?;
            recorder.iter().try_for_each(Cassette::check_recordable)?;
        }
        self.behaviour().map(drop)
    }

    fn behaviour(&self) -> Result<impl Serialize + use<>, Error> {
        let model = self.model().map(|model| (model.api(), model.model().to_owned()));
        let cassette = match &self.replies {
            Replies::Replayed(cassette) => Some(cassette.content_digest()?),
            Replies::Live { .. } => None,
        };
        let embedding = self.embedding_model.as_ref().map(EmbeddingModel::content_digest);
        Ok((model, cassette, self.token_budget, self.max_reply_tokens, embedding.transpose()?))
    }
}

impl Config {
    /// All that decides what a repair does, if repairs are on. It holds no path or address.
    pub fn repair_behaviour(&self) -> Result<Option<impl Serialize + use<>>, Error> {
        self.repair_options().as_ref().map(RepairOptions::behaviour).transpose()
    }

    pub(crate) fn repair_options(&self) -> Option<RepairOptions> {
        let RepairConfig { model, cassettes, token_budget, max_reply_tokens, embedding_model } =
            self.repair.clone();
        let cassette = (cassettes.filter(|_| self.cassette_id.as_str() != "none"))
            .map(|folder| Cassette::at(folder.join(format!("{}.json", self.cassette_id))));
        let replies = match model {
            Some(model) => Replies::Live { model, recorder: cassette },
            None => Replies::Replayed(cassette?),
        };
        Some(RepairOptions { replies, token_budget, max_reply_tokens, embedding_model })
    }

    pub(crate) fn examples(&self) -> Examples {
        Examples::in_folder(self.state_dir.join("repairs"))
    }

    /// Stores repairs that passed the gates.
    pub(crate) fn keep_examples(&self, passed: &[Edited]) {
        for edited in passed {
            // A lost example costs a later prompt a hint, which is no reason to hold back a patch.
            let _ = self.examples().add(&edited.as_example());
        }
    }
}
