//! Gathers what a prompt needs, and puts it to the run's model or cassette.

use std::io;

use model::PackageId;
use repair::{Client, Endpoint, Example, Exchange, Note, Prompt, Question};
use tokio::task::spawn_blocking;
use vocab::Digest;
use workflow::Blob;

use super::Workbench;
use crate::Error;
use crate::repairing::{RepairOptions, Replies};
use crate::snapshot::dotenv;

/// How many upgrades have their changelog and declarations in one prompt.
const MOST_DESCRIBED: usize = 3;

impl Workbench {
    /// Reads the project's `.env` files live, and keeps their values out of logs and prompts.
    pub(crate) fn with_dotenv(self) -> Result<Self, Error> {
        let snapshot = self.snapshot.unfiltered(&self.root, dotenv::is_dotenv)?;
        Ok(Self { config: self.config.masking(dotenv::secrets(&snapshot)), snapshot, ..self })
    }

    /// Renders `question` with what the new releases say and what has worked before.
    pub(crate) async fn prompt(
        &self,
        options: &RepairOptions,
        question: &Question<'_>,
    ) -> Result<Prompt, Error> {
        let mut notes = Vec::new();
        // Only the package manager's own cache has the tarballs.
        let described = if self.host.offline { 0 } else { MOST_DESCRIBED };
        for upgrade in question.called_upgrades().into_iter().take(described) {
            let release = PackageId { name: upgrade.package.clone(), version: upgrade.to.clone() };
            match self.registry().await?.texts(&release, Note::may_use).await {
                // That will not pass, so stopping for it would leave a run that can never go on.
                Err(npm_tools::Error::BadDownload { .. }) => {}
                files => notes.extend(Note::about(upgrade, &files?)),
            }
        }
        let examples = self.examples(options, question).await?;
        let client = options.model().map(|model| self.client(model));
        Ok(Prompt::new(question, &notes, &examples, |text| {
            let text = self.config.mask(&self.without_granted_values(text));
            client.as_ref().map(|client| client.mask(&text)).unwrap_or(text)
        }))
    }

    /// Gets a reply of at most `max_tokens`.
    pub(crate) async fn exchange(
        &self,
        options: &RepairOptions,
        prompt: Prompt,
        max_tokens: u64,
    ) -> Result<Exchange, Error> {
        let (reply, replayed) = match &options.replies {
            Replies::Live { model, .. } => {
                (self.client(model).ask(&prompt, max_tokens).await?, false)
            }
            Replies::Replayed(cassette) => (cassette.play(prompt.request())?, true),
        };
        Ok(Exchange { prompt, reply, replayed })
    }

    /// Makes `exchange` a blob of the current step's row, and records it if the run was asked to.
    pub(crate) async fn keep_exchange(
        &self,
        options: &RepairOptions,
        exchange: &Exchange,
    ) -> Result<Digest, Error> {
        if let Replies::Live { recorder: Some(cassette), .. } = &options.replies {
            cassette.record(exchange.prompt.request(), &exchange.reply)?;
        }
        let blob = Blob::new(serde_json::to_vec(exchange).map_err(workflow::Error::Unstorable)?);
        let digest = blob.digest();
        self.exchanges.lock().await.push(blob);
        Ok(digest)
    }

    /// The exchanges since the last row.
    pub(crate) async fn take_exchanges(&self) -> Vec<Blob> {
        std::mem::take(&mut *self.exchanges.lock().await)
    }

    async fn examples(
        &self,
        options: &RepairOptions,
        question: &Question<'_>,
    ) -> Result<Vec<Example>, Error> {
        let store = self.parts.config.examples();
        let mut examples = store.by_package(question.upgrades)?;
        if let Some(model) = &options.embedding_model
            && store.can_compare(question.upgrades)?
        {
            let cache = self.parts.config.cache_dir.join("models-v1");
            let embedder = model.load(&cache, &net::Client::new(self.network())).await?;
            let (upgrades, symptom) = (question.upgrades.to_vec(), question.symptom.clone());
            let search = spawn_blocking(move || store.by_likeness(&upgrades, &symptom, &*embedder));
            examples.extend(search.await.map_err(io::Error::from)??);
        }
        Ok(examples)
    }

    fn client(&self, model: &Endpoint) -> Client {
        let key = model.key_in(&self.parts.config.environment);
        Client::new(model.clone(), key, self.network(), self.terms.policy.step_time_limit)
    }

    /// The user's own settings, so that no project can put a proxy between them and their model.
    fn network(&self) -> net::Settings {
        let mut network = self.config.user_network();
        network.offline = self.host.offline;
        network
    }
}
