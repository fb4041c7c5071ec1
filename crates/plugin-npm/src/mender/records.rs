//! Reading runs. Every record is verified first, and none of this writes or waits for a writer.

use std::path::{Path, PathBuf};

use report::{Listing, Receipt, RunState};
use vocab::RunId;
use workflow::{Entry, Evidence, HitlInterrupt, RunView, State};

use super::Mender;
use crate::progress::Progress;
use crate::subgraph::Subgraph;
use crate::{Delivery, Error, summary};

impl Mender {
    /// The one run whose id starts with `prefix`.
    pub async fn resolve(&self, prefix: &str) -> Result<RunId, Error> {
        Ok(self.engine.resolve(prefix).await?)
    }

    /// Every run, newest first.
    pub async fn runs(&self) -> Result<Vec<Listing>, Error> {
        let listings = self.engine.list().await?.into_iter().map(|listing| match listing.summary {
            Ok(it) => {
                let state = summary::state(it.state);
                Ok(Listing { run: listing.run, project: Some(it.project), state })
            }
            Err(error @ workflow::Error::Environment(_)) => Err(error.into()),
            Err(_) => Ok(Listing {
                run: listing.run,
                project: None,
                state: RunState::FailedUnrecoverable,
            }),
        });
        listings.collect()
    }

    /// The newest run of the project that `folder` is in that is not finished, or else its newest.
    ///
    /// A newer run that cannot be read may be this project's too, so it is an error.
    pub async fn latest_run(&self, folder: &Path) -> Result<Option<RunId>, Error> {
        let root = npm_tools::find_root(folder)?;
        let mut newest = None;
        for listing in self.engine.list().await? {
            match listing.summary {
                Err(error) if newest.is_none() => return Err(error.into()),
                Ok(run) if Path::new(&run.project) == root && !run.finished => {
                    return Ok(Some(listing.run));
                }
                Ok(run) if Path::new(&run.project) == root => newest = newest.or(Some(listing.run)),
                _ => {}
            }
        }
        Ok(newest)
    }

    /// A run, as far as it has come.
    pub async fn show(&self, run: RunId) -> Result<report::Run, Error> {
        summary_of(&self.engine.inspect(run).await?).await
    }

    /// The folder of a run's project, and where the run delivers.
    pub async fn destination(&self, run: RunId) -> Result<(PathBuf, Delivery), Error> {
        let options = self.engine.inspect(run).await?.options::<Subgraph>()?;
        Ok((options.root, options.delivery))
    }

    /// Verifies a run's record, and returns the state of each of its rows.
    pub async fn verify(&self, run: RunId) -> Result<Vec<RunState>, Error> {
        let run = self.engine.inspect(run).await?;
        Ok(run.rows().iter().map(|row| summary::state(row.state().kind())).collect())
    }

    /// The review that a run awaits.
    pub async fn interrupt(&self, run: RunId) -> Result<Option<HitlInterrupt>, Error> {
        Ok(self.engine.inspect(run).await?.interrupt())
    }

    /// The latest run of a case or job.
    pub(crate) async fn inspect_case(&self, case: &str) -> Result<Option<RunView>, Error> {
        let Some(run) = self.engine.latest(case).await? else { return Ok(None) };
        let run = self.engine.inspect(run).await?;
        // The index is not sealed, so only the header shows whose run this is.
        Ok((run.case() == Some(case)).then_some(run))
    }
}

pub(super) async fn summary_of(run: &RunView) -> Result<report::Run, Error> {
    let options = run.options::<Subgraph>()?;
    let history = run.history::<Subgraph>().await?;
    let date = options.terms(history.iter().filter_map(Entry::approval)).date;
    let progress = Progress::after(&history);
    let state = summary::state(run.state().kind());

    let mut summary = summary::summarise(run, &options, &progress, state, date);
    summary.token = run.interrupt().map(|interrupt| interrupt.token.to_string());
    summary.receipt = receipt(run, &history, &progress)?;
    if let State::FailedUnrecoverable { reason, .. } = run.state() {
        summary.reason = Some(reason.clone());
    }
    match history.last().map(|entry| &entry.evidence) {
        Some(Evidence::Rejection(it)) => summary.detail = Some(format!("{} rejected it.", it.who)),
        Some(Evidence::Defect(message)) => summary.detail = Some(message.clone()),
        _ => {}
    }
    Ok(summary)
}

/// The receipt for the patch that the run now has, which an earlier pause may have delivered.
fn receipt(
    run: &RunView,
    history: &[Entry<Progress>],
    progress: &Progress,
) -> Result<Option<Receipt>, Error> {
    let patch_of = |progress: &Progress| progress.passed.as_ref().map(|patch| patch.changes);
    let has_same_patch =
        |entry: &&Entry<Progress>| entry.task().map(patch_of) == Some(patch_of(progress));
    let mut receipts =
        history.iter().rev().filter(has_same_patch).map(|it| run.receipt(it.row.head));
    Ok(receipts.find_map(Result::transpose).transpose()?)
}
