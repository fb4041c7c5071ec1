//! Asks a model or a cassette for the edits that the last attempt called for, and guards each reply.

use std::io;

use model::{Finding, PackageId};
use repair::{
    Client, Example, Exchange, Miss, Note, Prompt, Question, Rejection, Source, Try,
    reply_allowance, vet,
};
use tokio::task::spawn_blocking;
use workflow::{Blob, Run};

use super::RepairOptions;
use super::cases::{Case, Charge, Repairs, Stage};
use super::settings::Replies;
use crate::context::Context;
use crate::record::PastFailures;
use crate::session::lock;
use crate::stored::Sighting;
use crate::{Activity, Error, Fix as _, Phase, Plugin};

/// How many upgrades have their changelog and declarations in one prompt.
const MOST_DESCRIBED: usize = 3;

/// Leaves every case with edits to try, or given up and its setback recorded.
pub(crate) async fn consult<P: Plugin>(
    context: &Context<P>,
    run: &Run,
    options: &RepairOptions,
    targets: &[Sighting],
    PastFailures { repairs, setbacks, .. }: &mut PastFailures<P::Fix>,
) -> Result<(), Error> {
    let Context { plugin, session, settings, .. } = context;
    let sources = &plugin.sources(session.project(), context.snapshot(), &settings.checks);
    let network = plugin.network(session.config(), Some(session.project())).map_err(Into::into)?;
    let client = options.model().map(|model| {
        let key = session.config().model_key.clone();
        Client::new(model.clone(), key, network.clone(), context.policy().step_time_limit)
    });
    let consultation = Consultation { context, run, options, sources, network, client };
    while let Some(at) = repairs.cases.iter().position(|it| matches!(it.stage, Stage::Wanted)) {
        let mut case = repairs.cases.remove(at);
        let findings = targets.iter().filter(|it| case.setback.fix.clears().contains(it.key()));
        let findings: Vec<_> = findings.map(|it| it.finding.clone()).collect();
        let next = consultation.advance(&mut case, &findings, repairs);
        case.stage = session.time(Phase::Repairing, next).await?;
        if matches!(case.stage, Stage::GivenUp(_)) {
            setbacks.push(case.setback.clone());
        }
        repairs.cases.insert(at, case);
    }
    Ok(())
}

struct Consultation<'a, P: Plugin> {
    context: &'a Context<P>,
    run: &'a Run,
    options: &'a RepairOptions,
    sources: &'a [Source],
    /// The user's own settings, so that no project can put a proxy between them and their model.
    network: net::Settings,
    /// There is none while a cassette stands in for the model.
    client: Option<Client>,
}

impl<P: Plugin> Consultation<'_, P> {
    /// Asks at most once. The case is still wanted only if that used up one of its tries.
    async fn advance(
        &self,
        case: &mut Case<P::Fix>,
        findings: &[Finding],
        repairs: &mut Repairs<P::Fix>,
    ) -> Result<Stage, Error> {
        let Self { context, run, options, sources, .. } = *self;
        let Case { upgrades, symptom, tries, .. } = case;
        let question = Question { upgrades, findings, symptom, sources, tries };
        let Some(called) = question.called_upgrades().first().copied() else {
            return Ok(Stage::GivenUp("no source file that may be edited imports it".into()));
        };
        let has_no_try_left = tries.len() >= context.policy().attempts.get() as usize;
        if let Some(last) = tries.last().filter(|_| has_no_try_left) {
            let miss = last.miss().to_string();
            // The model is told of a miss too, so the flag is named only here.
            let is_cut = miss.contains(&Rejection::Truncated.to_string());
            let cure = if is_cut { ", which `--max-reply-tokens` raises" } else { "" };
            return Ok(Stage::GivenUp(miss + cure));
        }

        // A step that was killed after it had its reply finds it here, and does not pay again.
        let memo = format!("exchange/{}/{}", run.head(), question.digest());
        let exchange: Exchange = if let Some(exchange) = run.recall(&memo)? {
            exchange
        } else {
            let prompt = self.prompt(&question).await?;
            let (budget, longest) = (options.token_budget, options.max_reply_tokens);
            let Some(room) = reply_allowance(budget, longest, repairs.spent(), &prompt) else {
                return Ok(Stage::GivenUp("the run's token budget leaves no room to ask".into()));
            };
            context.session.tell(Activity::Repairing(&called.package));
            let reply = match (&self.client, &options.replies) {
                (_, Replies::Replayed(cassette)) => cassette.play(prompt.request())?,
                (client, _) => {
                    client.as_ref().expect("a live model has a client").ask(&prompt, room).await?
                }
            };
            run.remember(&memo, &Exchange { prompt, reply, replayed: self.client.is_none() })
                .await?
        };
        if let Replies::Live { recorder: Some(cassette), .. } = &options.replies {
            cassette.record(exchange.prompt.request(), &exchange.reply)?;
        }
        let blob = Blob::new(serde_json::to_vec(&exchange).map_err(workflow::Error::Unstorable)?);
        let Exchange { reply, replayed, .. } = exchange;
        repairs.charges.push(Charge { exchange: blob.digest(), usage: reply.usage, replayed });
        lock(&context.exchanges).push(blob);

        let others: Vec<_> = repairs.cases.iter().filter_map(Case::proposal).collect();
        Ok(match vet(&question, &reply, &others) {
            Ok(proposal) => Stage::Proposed { reply, proposal },
            Err(rejection) if rejection.is_final() => Stage::GivenUp(rejection.to_string()),
            Err(rejection) => {
                tries.push(Try::new(&reply, Miss::Rejected(rejection.to_string())));
                Stage::Wanted
            }
        })
    }

    /// Renders `question` with what the new releases say and what has worked before.
    async fn prompt(&self, question: &Question<'_>) -> Result<Prompt, Error> {
        let Context { plugin, session, .. } = self.context;
        let mut notes = Vec::new();
        for upgrade in question.called_upgrades().into_iter().take(MOST_DESCRIBED) {
            let release = PackageId { name: upgrade.package.clone(), version: upgrade.to.clone() };
            notes.extend(Note::about(
                upgrade,
                &plugin.documents(session, &release).await.map_err(Into::into)?,
            ));
        }
        let examples = self.examples(question).await?;
        Ok(Prompt::new(question, &notes, &examples, |text| {
            let text = plugin.mask(session, self.context.mask(text));
            self.client.as_ref().map(|client| client.mask(&text)).unwrap_or(text)
        }))
    }

    async fn examples(&self, question: &Question<'_>) -> Result<Vec<Example>, Error> {
        let config = self.context.session.config();
        let store = config.examples();
        let mut examples = store.by_package(question.upgrades)?;
        if let Some(model) = &self.options.embedding_model
            && store.can_compare(question.upgrades)?
        {
            let client = net::Client::new(self.network.clone());
            let embedder = model.load(&config.cache_dir.join("models-v1"), &client).await?;
            let (upgrades, symptom) = (question.upgrades.to_vec(), question.symptom.clone());
            let search = spawn_blocking(move || store.by_likeness(&upgrades, &symptom, &*embedder));
            examples.extend(search.await.map_err(io::Error::from)??);
        }
        Ok(examples)
    }
}
