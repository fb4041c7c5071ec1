//! Bringing one repository's run to rest, from wherever the ledger says that it stands.

use std::collections::BTreeSet;
use std::path::PathBuf;

use forge::Origin;
use plugin_npm::{Delivery, FixRequest, Fixed, Mender, ResumeInput, SutConfig};
use report::RunState;
use workflow::Decision;

use crate::Error;
use crate::payloads::{Answer, Ignored, Order, Rest, Turn};

/// Starts the order's run, or continues it, until it is at rest.
pub(crate) async fn take(mender: Mender, config: &SutConfig, turn: &Turn) -> Result<Rest, Error> {
    let Turn { order, answer } = turn;
    // Whoever can submit a repository must not get at the worker's variables.
    let mender = mender.for_clones();
    let Some(run) = mender.show_job(&order.job).await? else {
        return start(&mender, order, check_out(config, order).await?).await;
    };
    // An earlier attempt may have committed the answer before it was lost.
    let interrupt = mender.interrupt(run.id).await?;
    let pending = interrupt.zip(answer.as_ref()).filter(|(asked, given)| asked.head == given.head);
    let has_work = match &pending {
        Some((_, answer)) => answer.decision == Decision::Approve,
        None => !is_at_rest(run.state),
    };
    let mender =
        if has_work { mender.relocated(&check_out(config, order).await?)? } else { mender };
    let run = match pending {
        Some((interrupt, answer)) => mender.answer(run.id, input(interrupt.token, answer)).await?,
        None => mender.resume(run.id).await?,
    };
    rest_of(&mender, order, &run).await
}

async fn start(mender: &Mender, order: &Order, folder: PathBuf) -> Result<Rest, Error> {
    let mut request = FixRequest::new(folder);
    request.selection = order.terms.selection.clone();
    request.dry_run = order.terms.dry_run;
    request.delivery = Delivery::RunFolder;
    let narrowed = mender.narrow(request).await?;
    let unknown = names_beyond(order, &narrowed.request().selection.only);
    match mender.fix_narrowed_job(narrowed, &order.job, order.run).await? {
        Fixed::Run(run) => rest_of(mender, order, &run).await,
        Fixed::Nothing(scan) => Ok(Rest::NothingToFix {
            not_checked: scan.unchecked.len(),
            unknown,
            ignored: scan.ignored.iter().map(Ignored::from).collect(),
        }),
    }
}

fn names_beyond(order: &Order, known: &[String]) -> BTreeSet<String> {
    order.terms.selection.only.iter().filter(|name| !known.contains(name)).cloned().collect()
}

/// The repository's folder on this machine. A clone goes with the attempt's state folder.
async fn check_out(config: &SutConfig, order: &Order) -> Result<PathBuf, Error> {
    match order.repository.parse()? {
        Origin::Folder(folder) if folder.is_dir() => Ok(folder),
        Origin::Folder(_) => {
            Err(Error::usage("this worker has no such folder", "Give every worker the folder."))
        }
        Origin::Url(url) => {
            let environment = config.environment.iter().map(|(name, it)| (name.into(), it.into()));
            let clones = config.state_dir.join("clones");
            Ok(url.check_out(&clones, None, environment).await?.path().to_owned())
        }
    }
}

async fn rest_of(mender: &Mender, order: &Order, run: &report::Run) -> Result<Rest, Error> {
    if run.state != RunState::AwaitingHumanReview {
        let known = mender.selection_of(run.id).await?.unwrap_or_default().only;
        return Ok(Rest::Ended { run: run.id, unknown: names_beyond(order, &known) });
    }
    let interrupt = mender.interrupt(run.id).await?;
    // Only another writer can have answered since.
    let interrupt = interrupt.ok_or(plugin_npm::Error::from(workflow::Error::Busy(run.id)))?;
    Ok(Rest::Paused { head: interrupt.head })
}

fn is_at_rest(state: RunState) -> bool {
    matches!(
        state,
        RunState::AwaitingHumanReview | RunState::Completed | RunState::FailedUnrecoverable
    )
}

fn input(token: workflow::ReviewToken, answer: &Answer) -> ResumeInput {
    let mut input = ResumeInput::approve(token, &answer.who).because(&answer.why);
    input.decision = answer.decision;
    input.permissions.extend(answer.allow.iter().map(|&permission| permission.into()));
    input
}
