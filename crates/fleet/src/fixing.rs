//! Brings one repository's run to rest, from wherever the ledger says that it stands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use forge::Origin;
use lockmend::shared::{Proposal, PullRequestArgs};
use remediation::{Delivery, FixRequest, Fixed, Policy, Remediator};
use report::RunState;
use workflow::{Decision, ResumeInput};

use crate::Error;
use crate::payloads::{Answer, FixInput, Ignored, Order, Outcome};

pub(crate) async fn run(
    mut remediator: Remediator,
    FixInput { order, answer }: &FixInput,
) -> Result<Outcome, Error> {
    let Some(run) = remediator.show_job(&order.job).await? else {
        return start(&remediator, order).await;
    };
    // An earlier attempt may have committed the answer before it was lost.
    let interrupt = remediator.interrupt(run.id).await?;
    let pending = interrupt.zip(answer.as_ref()).filter(|(asked, given)| asked.head == given.head);
    let has_branch = order.terms.branch.is_some();
    let needs_project = match (&pending, run.state) {
        (Some((_, answer)), _) => answer.decision == Decision::Approve,
        (None, RunState::FailedUnrecoverable) => false,
        (None, RunState::AwaitingHumanReview | RunState::Completed) => has_branch,
        (None, _) => true,
    };
    let mut proposal = None;
    if needs_project {
        // The run's commit may no longer be the tip.
        let folder = check_out(&remediator, order, has_branch).await?;
        proposal = proposal_for(&remediator, order, &folder).await?;
        remediator = remediator.relocated(&folder)?;
    }
    let run = if let Some((interrupt, answer)) = pending {
        remediator.answer(run.id, resume_input(interrupt.token, answer)).await?
    } else {
        // A branch went with the clone of the attempt that made it.
        let run = remediator.drive(remediator.engine().open(run.id).await?).await?;
        remediator.conclude(&run, has_branch).await?
    };
    outcome_of(&remediator, order, &run, proposal).await
}

async fn start(remediator: &Remediator, order: &Order) -> Result<Outcome, Error> {
    let (terms, folder) = (&order.terms, check_out(remediator, order, false).await?);
    let mut request = FixRequest::new(&folder);
    (request.selection, request.dry_run) = (terms.selection.clone(), terms.dry_run);
    request.delivery =
        terms.branch.as_ref().map_or(Delivery::RunFolder, |it| Delivery::Branch(it.name.clone()));
    request.job = Some((order.job.clone(), order.run));
    let scanned = remediator.narrow(request).await?;
    let unknown = names_beyond(order, &scanned.request().selection.only);
    let mut proposal = None;
    if !scanned.scan().findings.is_empty() {
        proposal = proposal_for(remediator, order, &folder).await?;
    }
    if let Some(proposal) = &proposal {
        proposal.check().await?;
    }
    match remediator.fix_scanned(scanned).await? {
        Fixed::Run(run) => outcome_of(remediator, order, &run, proposal).await,
        Fixed::Nothing(scan) => Ok(Outcome::NothingToFix {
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
async fn check_out(
    remediator: &Remediator,
    order: &Order,
    with_history: bool,
) -> Result<PathBuf, Error> {
    let url = match order.repository.parse()? {
        Origin::Folder(folder) if folder.is_dir() => return Ok(folder),
        Origin::Folder(_) => {
            return Err(Error::usage(
                "this worker has no such folder",
                "Give every worker the folder.",
            ));
        }
        Origin::Url(url) if with_history => url.with_history(),
        Origin::Url(url) => url,
    };
    let config = remediator.config();
    let environment = config.environment.iter().map(|(name, it)| (name.into(), it.into()));
    let base = order.terms.branch.as_ref().and_then(|branch| branch.base.as_deref());
    Ok(url.check_out(&config.state_dir.join("clones"), base, environment).await?.path().to_owned())
}

/// The API's address is the worker's own, so that no submitter can have the token sent elsewhere.
async fn proposal_for(
    remediator: &Remediator,
    order: &Order,
    folder: &Path,
) -> Result<Option<Proposal>, Error> {
    let Some(branch) = order.terms.branch.as_ref().filter(|it| it.is_proposed) else {
        return Ok(None);
    };
    let mut args = PullRequestArgs::default();
    args.base.clone_from(&branch.base);
    args.github_url = remediator.config().environment.get("GITHUB_API_URL").cloned();
    args.gitlab_url = remediator.config().environment.get("CI_API_V4_URL").cloned();
    Ok(Some(args.proposal(remediator, &remediator.root_of(folder)?, &branch.name).await?))
}

/// Publishes the run's branch, if that was asked for.
async fn outcome_of(
    remediator: &Remediator,
    order: &Order,
    run: &report::Report,
    proposal: Option<Proposal>,
) -> Result<Outcome, Error> {
    let pull_request = match proposal {
        Some(proposal) => proposal.publish(run).await?.map(|pull| pull.url.into()),
        None => None,
    };
    if run.state != RunState::AwaitingHumanReview {
        let known = remediator.selection_of(run.id).await?.unwrap_or_default().only;
        return Ok(Outcome::Ended {
            run: run.id,
            unknown: names_beyond(order, &known),
            pull_request,
        });
    }
    // Only another writer can have answered since.
    let interrupt = remediator.interrupt(run.id).await?.ok_or(workflow::Error::Busy(run.id))?;
    Ok(Outcome::Paused { head: interrupt.head, pull_request })
}

fn resume_input(token: workflow::ReviewToken, answer: &Answer) -> ResumeInput {
    let mut input = ResumeInput::approve(token, &answer.who).because(&answer.why);
    input.decision = answer.decision;
    let mut granted = Policy::default();
    (granted.allow, granted.steering) = (answer.allow.clone(), answer.steering.clone());
    granted.grant(input)
}
