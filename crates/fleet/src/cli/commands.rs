//! What each command does.

use std::collections::BTreeSet;
use std::path::Path;
use std::slice;

use forge::Origin;
use futures::{StreamExt as _, TryStreamExt as _, stream};
use lockmend::shared::{Exit, environment, read_list, who};
use remediation::{Config, Policy, Registered, Remediator};
use tempfile::TempDir;
use tokio::signal::unix::{SignalKind, signal};
use vocab::redact;
use workflow::Decision;

use super::args::{Cli, Command, Format, ReviewArgs, StatusArgs, SubmitArgs, WorkerArgs};
use super::output::{note, print};
use super::table::{self, Line};
use crate::campaign::{Campaign, Job};
use crate::payloads::Answer;
use crate::{Error, Fleet};

/// How many jobs a client asks the servers about at a time.
const REQUESTS: usize = 8;

pub(super) async fn run(
    Cli { command, format }: Cli,
    plugins: Vec<Registered>,
) -> Result<Exit, Error> {
    let connect = async || {
        Ok::<_, Error>(Fleet::connect(&environment()).await?.with_plugins(plugins.clone()))
    };
    let client = async |save| Client::new(connect().await?, format, save);
    match &command {
        Command::Worker(args) => work(connect().await?, args).await,
        Command::Submit(args) => {
            // The whole list is checked before anything is started.
            let jobs = jobs(args)?;
            client(None).await?.submit(&jobs, args).await
        }
        Command::Status(StatusArgs { campaign: Some(campaign), save, .. }) => {
            client(save.as_deref()).await?.status(campaign).await
        }
        Command::Status(StatusArgs { run, save, .. }) => {
            client(save.as_deref()).await?.show(run.as_deref().unwrap_or_default()).await
        }
        Command::Approve { answer, steering } => {
            let granted = steering.added_to(Policy::default())?;
            client(None).await?.answer(answer, Decision::Approve, granted).await
        }
        Command::Reject(answer) => {
            client(None).await?.answer(answer, Decision::Reject, Policy::default()).await
        }
        Command::Clean { older_than } => {
            let Client { fleet, remediator, scratch: _kept, .. } = client(None).await?;
            print(&table::cleaned(format, fleet.remove_ended(&remediator, *older_than).await?))?;
            Ok(Exit::Done)
        }
    }
}

/// The campaign's job for each repository in the list, once each.
fn jobs(args: &SubmitArgs) -> Result<Vec<Job>, Error> {
    let is_unpushed = args.terms()?.branch.is_some_and(|branch| !branch.is_proposed);
    let mut jobs = BTreeSet::new();
    for listed in read_list(&args.list)? {
        let origin = match listed.origin {
            // The folder is the workers', and need not exist on this machine.
            Origin::Folder(path) => Origin::Folder(std::path::absolute(path)?.iter().collect()),
            Origin::Url(_) if is_unpushed => {
                let problem =
                    "a worker keeps no clone, so a branch that is not pushed would be lost";
                return Err(Error::usage(problem, "Add `--pr`, or leave out `--branch`."));
            }
            url @ Origin::Url(_) => url,
        };
        jobs.insert(Job::new(&args.campaign, origin.to_string())?);
    }
    Ok(jobs.into_iter().collect())
}

async fn work(fleet: Fleet, args: &WorkerArgs) -> Result<Exit, Error> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let stop = async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    fleet.work(args.config()?, args.jobs, stop).await?;
    Ok(Exit::Done)
}

/// What every command but `worker` works with. It drives no run.
struct Client {
    fleet: Fleet,
    remediator: Remediator,
    format: Format,
    /// The remediator's state folder, unless the user named one to save the runs' files in.
    scratch: Option<TempDir>,
}

impl Client {
    fn new(fleet: Fleet, format: Format, save: Option<&Path>) -> Result<Self, Error> {
        let (folder, scratch) = match save {
            Some(folder) => (folder.to_owned(), None),
            None => TempDir::new().map(|it| (it.path().to_owned(), Some(it)))?,
        };
        let remediator = fleet.ledger.remediator(Config::new(&folder, &folder))?;
        Ok(Self { fleet, remediator, format, scratch })
    }

    async fn submit(&self, jobs: &[Job], args: &SubmitArgs) -> Result<Exit, Error> {
        let terms = args.terms()?;
        let started = each(jobs, async |job| self.fleet.submit(job, &terms).await).await?;
        let started = started.into_iter().filter(|is_new| *is_new).count();
        if !args.wait {
            print(&table::submitted(self.format, started, jobs.len() - started))?;
            return Ok(Exit::Done);
        }
        note(table::submitted(Format::Text, started, jobs.len() - started).trim_end());
        let lines = each(jobs, async |job| {
            Ok(Line::new(job, &self.fleet.settled(&self.remediator, job, None).await?))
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
            let progress = self.fleet.progress(&self.remediator, job).await?;
            if let (Some(run), None) = (&progress.run, &self.scratch) {
                self.remediator.fetch(run.id).await?;
            }
            Ok(Line::new(job, &progress))
        });
        self.report(&lines.await?)
    }

    async fn show(&self, prefix: &str) -> Result<Exit, Error> {
        let run = self.remediator.fetch(self.remediator.resolve(prefix).await?).await?;
        print(&table::run(self.format, &run))?;
        Ok(table::exit_of(run.state))
    }

    async fn answer(
        &self,
        ReviewArgs { answer: args, wait }: &ReviewArgs,
        decision: Decision,
        Policy { allow, steering, .. }: Policy,
    ) -> Result<Exit, Error> {
        let run = self.remediator.resolve(&args.run).await?;
        let job = self.remediator.job_of(run).await?.as_deref().and_then(Job::from_id);
        let (Some(job), Some(review)) = (job, self.remediator.interrupt(run).await?) else {
            return Err(Error::usage(
                format!("run {run} does not await review in a campaign"),
                "`lockmend-fleet status CAMPAIGN` lists the runs that do.",
            ));
        };
        if args.token.as_ref().is_some_and(|token| token != review.token.as_str()) {
            return Err(workflow::Error::StaleToken(run).into());
        }
        let answer = Answer {
            head: review.head,
            decision,
            who: redact(&who()).into_owned(),
            why: redact(&args.note).into_owned(),
            allow,
            steering,
        };
        self.fleet.answer(&job, run, answer).await?;
        note(&format!("Sent the answer to the workflow of run {run}."));
        if !wait {
            return Ok(Exit::Done);
        }
        let progress =
            self.fleet.settled(&self.remediator, &job, Some(review.token.as_str())).await?;
        let line = Line::new(&job, &progress);
        print(&table::status(self.format, slice::from_ref(&line)))?;
        let reason = progress.run.and_then(|report| report.run.reason);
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
