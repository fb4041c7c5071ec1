//! What each command does.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, slice};

use futures::{StreamExt as _, TryStreamExt as _, stream};
use plugin_npm::{Mender, Permission, SutConfig};
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};
use vocab::redact;
use workflow::Decision;

use super::args::{AnswerArgs, Cli, Command, Format, StatusArgs, SubmitArgs, WorkerArgs};
use super::table::{self, Line};
use super::{Exit, list, note, print};
use crate::campaign::{Campaign, Job};
use crate::payloads::Answer;
use crate::{Error, Fleet};

/// How many jobs a client asks the servers about at a time.
const REQUESTS: usize = 8;

pub(super) async fn run(Cli { command, format }: Cli) -> Result<Exit, Error> {
    let environment: BTreeMap<_, _> = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let client = |save| Client::connect(&environment, format, save);
    match &command {
        Command::Worker(args) => work(args, environment.clone()).await,
        Command::Submit(args) => {
            // The whole list is checked before anything is started.
            let jobs = list::read(&args.list, &args.campaign)?;
            client(None).await?.submit(&jobs, args).await
        }
        Command::Status(StatusArgs { campaign: Some(campaign), save, .. }) => {
            client(save.as_deref()).await?.status(campaign).await
        }
        Command::Status(StatusArgs { run, save, .. }) => {
            client(save.as_deref()).await?.show(run.as_deref().unwrap_or_default()).await
        }
        Command::Approve { answer, allow } => {
            client(None).await?.answer(answer, Decision::Approve, allow).await
        }
        Command::Reject(answer) => client(None).await?.answer(answer, Decision::Reject, &[]).await,
    }
}

async fn work(args: &WorkerArgs, environment: BTreeMap<String, String>) -> Result<Exit, Error> {
    let fleet = Fleet::connect(&environment).await?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let stop = async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    let mut config = args.config();
    config.environment = environment;
    fleet.work(config, args.jobs, stop).await?;
    Ok(Exit::Done)
}

/// What every command but `worker` works with. It reads the ledger, and never writes it.
struct Client {
    fleet: Fleet,
    mender: Mender,
    format: Format,
    /// The mender's state folder, unless the user named one to save the runs' files in.
    scratch: Option<TempDir>,
}

impl Client {
    async fn connect(
        environment: &BTreeMap<String, String>,
        format: Format,
        save: Option<&Path>,
    ) -> Result<Self, Error> {
        let fleet = Fleet::connect(environment).await?;
        let (folder, scratch) = match save {
            Some(folder) => (folder.to_owned(), None),
            None => TempDir::new().map(|it| (it.path().to_owned(), Some(it)))?,
        };
        let mender = fleet.ledger.plugin(SutConfig::new(&folder, &folder)).build_mender()?;
        Ok(Self { fleet, mender, format, scratch })
    }

    async fn submit(&self, jobs: &[Job], args: &SubmitArgs) -> Result<Exit, Error> {
        let terms = args.terms();
        let started = each(jobs, async |job| self.fleet.submit(job, &terms).await).await?;
        let started = started.into_iter().filter(|is_new| *is_new).count();
        if !args.wait {
            print(&table::submitted(self.format, started, jobs.len() - started))?;
            return Ok(Exit::Done);
        }
        note(table::submitted(Format::Text, started, jobs.len() - started).trim_end());
        let lines = each(jobs, async |job| {
            Ok(Line::new(job, &self.fleet.settled(&self.mender, job, None).await?))
        });
        self.report(&lines.await?)
    }

    async fn status(&self, campaign: &Campaign) -> Result<Exit, Error> {
        let jobs = Vec::from_iter(self.fleet.jobs(campaign).await?);
        if jobs.is_empty() {
            return Err(Error::usage(
                format!("Temporal lists no workflow of the campaign `{campaign}`"),
                "Check the name. Once Temporal has dropped a campaign, `--run` still shows its runs.",
            ));
        }
        let lines = each(&jobs, async |job| {
            let progress = self.fleet.progress(&self.mender, job).await?;
            if let (Some(run), None) = (&progress.run, &self.scratch) {
                self.mender.fetch(run.id).await?;
            }
            Ok(Line::new(job, &progress))
        });
        self.report(&lines.await?)
    }

    async fn show(&self, prefix: &str) -> Result<Exit, Error> {
        let run = self.mender.fetch(self.mender.resolve(prefix).await?).await?;
        print(&table::run(self.format, &run))?;
        Ok(table::exit_of(run.state))
    }

    async fn answer(
        &self,
        args: &AnswerArgs,
        decision: Decision,
        allow: &[Permission],
    ) -> Result<Exit, Error> {
        let run = self.mender.resolve(&args.run).await?;
        let job = self.mender.job_of(run).await?.as_deref().and_then(Job::from_id);
        let (Some(job), Some(review)) = (job, self.mender.interrupt(run).await?) else {
            return Err(Error::usage(
                format!("run {run} does not await review in a campaign"),
                "`lockmend-fleet status CAMPAIGN` lists the runs that do.",
            ));
        };
        if args.token.as_ref().is_some_and(|token| token != review.token.as_str()) {
            return Err(plugin_npm::Error::from(workflow::Error::StaleToken(run)).into());
        }
        let answer = Answer {
            head: review.head,
            decision,
            who: redact(&who()).into_owned(),
            why: redact(&args.note).into_owned(),
            allow: allow.iter().copied().collect(),
        };
        self.fleet.answer(&job, run, answer).await?;
        note(&format!("Sent the answer to the workflow of run {run}."));
        if !args.wait {
            return Ok(Exit::Done);
        }
        let progress = self.fleet.settled(&self.mender, &job, Some(review.token.as_str())).await?;
        let line = Line::new(&job, &progress);
        print(&table::status(self.format, slice::from_ref(&line)))?;
        let reason = progress.run.and_then(|run| run.reason);
        let is_rejected = reason.is_some_and(|reason| reason.as_str() == "rejected");
        Ok(if decision == Decision::Reject && is_rejected { Exit::Done } else { line.exit() })
    }

    fn report(&self, lines: &[Line]) -> Result<Exit, Error> {
        print(&table::status(self.format, lines))?;
        if let Some(name) = table::unknown_everywhere(lines) {
            return Err(Error::usage(
                format!("`{name}` is neither a package of any repository nor a known advisory"),
                "Check its spelling, and submit under a new name.",
            ));
        }
        Ok(lines.iter().map(Line::exit).max().unwrap_or(Exit::Done))
    }
}

/// Asks about a few jobs at a time, and keeps their order.
async fn each<T>(
    jobs: &[Job],
    ask: impl AsyncFn(&Job) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    stream::iter(jobs).map(|job| ask(job)).buffered(REQUESTS).try_collect().await
}

/// Who is at the keyboard, as far as the environment says. Nothing vouches for it.
fn who() -> String {
    let named = ["GITHUB_ACTOR", "USER", "LOGNAME"].into_iter().find_map(|it| env::var(it).ok());
    named.unwrap_or_else(|| "an unnamed user".to_owned())
}
