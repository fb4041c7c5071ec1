//! One attempt: the project's checks, then the baseline, then the search for culprits.

use model::{Gate, GateStatus};
use report::Failure;
use vocab::Digest;
use worktree::Changes;

use crate::checks::CHECKS;
use crate::isolate::Search;
use crate::progress::{Progress, Work};
use crate::repairing::with_edits;
use crate::slots::Ruling;
use crate::workbench::{Refused, Tried};
use crate::{Attempt, Error, Permission, Trial, Verdict};

pub(crate) async fn judge(attempt: &Attempt<'_>) -> Result<Verdict, Error> {
    let excuses_baseline = attempt.bench.terms.policy.allows(Permission::FailingBaseline);
    let tolerated: &[Gate] = if excuses_baseline { &CHECKS } else { &[] };
    let work = &attempt.progress.work;
    let tried = probe(attempt, work, Trial::Plan, Gate::Test, tolerated).await?;
    let Tried { mut gates, failures, unlisted, .. } = tried.clone();
    let Some(last) = failures.last().map(|failure| failure.gate) else {
        return Ok(Verdict { gates, unlisted, ruling: Ruling::Passed });
    };

    let Tried { failures: mut baseline, download_error, .. } =
        probe(attempt, &Work::default(), Trial::Baseline, last, &CHECKS).await?;
    if let Some(cause) = download_error
        && let Some(failure) = baseline.pop()
    {
        return Ok(Verdict { gates, unlisted, ruling: Ruling::Undownloadable { failure, cause } });
    }
    let excused: Vec<Gate> = baseline.iter().map(|failure| failure.gate).collect();
    let is_excused = |gate| tried.excusable(&excused).contains(&gate);
    for outcome in &mut gates {
        if outcome.status == GateStatus::Failed && is_excused(outcome.gate) {
            outcome.status = GateStatus::BaselineFailing;
        }
    }
    let ruling = match failures.into_iter().find(|failure| !is_excused(failure.gate)) {
        Some(failure) => {
            // Without the permission, a probe must get as far as the whole plan did.
            let tolerated: &[Gate] = if excuses_baseline { &excused } else { &[] };
            let culprits = isolate(attempt, &failure, tolerated).await?;
            Ruling::Failed { failure, culprits }
        }
        None if excuses_baseline => Ruling::Excused(baseline),
        None => baseline.pop().map_or(Ruling::Passed, Ruling::BaselineFailing),
    };
    Ok(Verdict { gates, unlisted, ruling })
}

async fn isolate(
    attempt: &Attempt<'_>,
    failure: &Failure,
    tolerated: &[Gate],
) -> Result<Vec<(usize, Failure)>, Error> {
    let work = &attempt.progress.work;
    let mut search = Search::new(by_suspicion(attempt.progress), failure.clone());
    while let Some(members) = search.next_probe() {
        let trial = Trial::Probe { fixes: members.len(), of: work.fixes.len() };
        let tried = probe(attempt, &work.part(&members), trial, failure.gate, tolerated).await?;
        let excused = tried.excusable(tolerated);
        let fault = tried.failures.into_iter().find(|it| !excused.contains(&it.gate));
        search.record(fault.map_or(Ok(()), Err));
    }
    Ok(search.into_culprits())
}

/// Compatible fixes, then breaking ones, then each whose findings have caused a failure before.
fn by_suspicion(progress: &Progress) -> Vec<Vec<usize>> {
    let (mut compatible, mut breaking) = (vec![Vec::new()], vec![Vec::new()]);
    for (at, fix) in progress.work.fixes.iter().enumerate() {
        // A compatible fix is judged first, so that no breaking one can get it blamed.
        let groups = if fix.is_breaking() { &mut breaking } else { &mut compatible };
        if progress.is_suspect(fix) {
            groups.push(vec![at]);
        } else {
            groups[0].push(at);
        }
    }
    [compatible, breaking].concat()
}

/// Tries `work`, unless the run remembers how that ended.
///
/// A failure is remembered for this attempt alone, so that the next can show it to be flaky. A
/// pass of the baseline or of a probe holds until the next approval; the whole plan's never does.
async fn probe(
    attempt: &Attempt<'_>,
    work: &Work,
    trial: Trial,
    last: Gate,
    tolerated: &[Gate],
) -> Result<Tried, Error> {
    let Attempt { bench, run, epoch, .. } = *attempt;
    let question = serde_json::to_vec(&(epoch, work, last, tolerated));
    let question = Digest::of(&question.map_err(workflow::Error::Unstorable)?);
    let for_attempt = format!("probe/{question}/{}", run.head());
    let for_epoch = (trial != Trial::Plan).then(|| format!("probe/{question}"));
    for memo in for_epoch.iter().chain([&for_attempt]) {
        if let Some(tried) = run.recall(memo)? {
            return Ok(tried);
        }
    }

    let changes = match trial {
        Trial::Plan => Ok(attempt.changes.clone()),
        Trial::Baseline => Ok(Changes::default()),
        Trial::Probe { .. } => {
            let locked = bench.lock(work, trial).await?;
            locked.map(|locked| with_edits(locked, &work.edited, &bench.snapshot).changes)
        }
    };
    let tried = match changes {
        Ok(changes) => bench.try_checks(&changes, trial, last, tolerated).await?,
        Err(refused) => Tried { failures: vec![refused.into()], ..Tried::default() },
    };
    let memo = for_epoch.filter(|_| tried.failures.is_empty()).unwrap_or(for_attempt);
    Ok(run.remember(&memo, &tried).await?)
}

impl From<Refused> for Failure {
    fn from(Refused { detail, excerpt }: Refused) -> Self {
        let excerpt = excerpt.unwrap_or(detail);
        Self { gate: Gate::Lockfile, moves: Vec::new(), excerpt, lacked_network: false }
    }
}
