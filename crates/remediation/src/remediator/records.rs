//! Reading runs. Every record is verified first, and none of this writes or waits for a writer.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use model::Ecosystem;
use report::{Listing, RunState};
use vocab::{CostSummary, GateSummary, RunId};
use workflow::{Document, Entry, Evidence, HitlInterrupt, RunView, State};
use worktree::{Changes, Snapshot};

use super::{Remediator, snapshot_of};
use crate::options::{Goal, Options};
use crate::record::{AnyRecord, Record};
use crate::stored::Receipt;
use crate::{Delivery, Error, Registered, Selection, summary};

/// What a verified run holds.
pub(super) struct StoredRun<'a> {
    pub(super) plugin: &'a Registered,
    pub(super) options: Options,
    pub(super) history: Vec<Entry<AnyRecord>>,
    pub(super) record: AnyRecord,
}

impl Remediator {
    /// The one run whose id starts with `prefix`.
    pub async fn resolve(&self, prefix: &str) -> Result<RunId, Error> {
        Ok(self.engine.resolve(prefix).await?)
    }

    /// Every run, newest first.
    pub async fn runs(&self) -> Result<Vec<Listing>, Error> {
        let listings = self.engine.list().await?.into_iter().map(|listing| match listing.summary {
            Ok(it) => Ok(Listing {
                run: listing.run,
                project: Some(it.project),
                state: summary::state(it.state),
            }),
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
        let root = self.root_of(folder)?;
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
    pub async fn show(&self, run: RunId) -> Result<report::Report, Error> {
        self.summary_of(&self.engine.inspect(run).await?).await
    }

    /// The latest run of a [job](crate::FixRequest::job) or case, as far as it has come.
    pub async fn show_job(&self, job: &str) -> Result<Option<report::Report>, Error> {
        let Some(run) = self.engine.latest(job).await? else { return Ok(None) };
        let run = self.engine.inspect(run).await?;
        // The index is not sealed, so only the header shows whose run this is.
        if run.case() == Some(job) { self.summary_of(&run).await.map(Some) } else { Ok(None) }
    }

    /// Like [`show`](Self::show), but it first brings the run's patch, report and hand-off from the
    /// store into its folder on this machine.
    pub async fn fetch(&self, run: RunId) -> Result<report::Report, Error> {
        let run = self.engine.fetch(run).await?;
        let mut summary = self.summary_of(&run).await?;
        // The receipt names a file on the machine that delivered.
        if let (Some(report::Receipt::File(file)), Some(patch)) =
            (&mut summary.run.receipt, run.document(Document::Patch))
        {
            *file = patch;
        }
        Ok(summary)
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

    /// The job or case that a run belongs to.
    pub async fn job_of(&self, run: RunId) -> Result<Option<String>, Error> {
        Ok(self.engine.inspect(run).await?.case().map(str::to_owned))
    }

    /// The ecosystem of a run's project.
    pub async fn ecosystem_of(&self, run: RunId) -> Result<Ecosystem, Error> {
        Ok(self.plugin_of(&self.engine.inspect(run).await?)?.ecosystem)
    }

    /// The folder of a run's project, and where the run delivers.
    pub async fn destination(&self, run: RunId) -> Result<(PathBuf, Delivery), Error> {
        let options = self.read_run(&self.engine.inspect(run).await?).await?.options;
        Ok((options.root, options.delivery))
    }

    /// The findings that a run was asked to clear, unless it prunes overrides.
    pub async fn selection_of(&self, run: RunId) -> Result<Option<Selection>, Error> {
        Ok(match self.read_run(&self.engine.inspect(run).await?).await?.options.goal {
            Goal::Fix(selection) => Some(selection),
            Goal::Prune => None,
        })
    }

    /// A run's attempts and what it has paid a model, in the contract's terms.
    pub async fn tally(&self, run: &RunView) -> Result<(GateSummary, CostSummary), Error> {
        let record = self.read_run(run).await?.record;
        Ok((summary::gate_summary(&record), record.past.repairs.cost()))
    }

    pub(super) fn plugin_of(&self, run: &RunView) -> Result<&Registered, Error> {
        let plugin = self.plugins.iter().find(|plugin| plugin.name == run.task().as_str());
        Ok(plugin.ok_or_else(|| workflow::Error::OtherTask {
            run: run.id(),
            task: run.task().clone(),
        })?)
    }

    pub(super) async fn read_run(&self, run: &RunView) -> Result<StoredRun<'_>, Error> {
        let (plugin, history) = (self.plugin_of(run)?, run.history_as().await?);
        Ok(StoredRun {
            plugin,
            options: run.options_as()?,
            record: Record::after(&history),
            history,
        })
    }

    async fn summary_of(&self, run: &RunView) -> Result<report::Report, Error> {
        self.read_run(run).await?.summary(run)
    }
}

impl StoredRun<'_> {
    pub(super) fn summary(&self, run: &RunView) -> Result<report::Report, Error> {
        let Self { options, history, record, .. } = self;
        let (_, date) = options.terms(history.iter().filter_map(Entry::approval));
        let mut report =
            summary::summarise(run, options, record, summary::state(run.state().kind()), date);
        let summary = &mut report.run;
        summary.token = run.interrupt().map(|interrupt| interrupt.token.to_string());
        // An earlier pause may have delivered the patch that the run has now.
        let patch_of =
            |record: &AnyRecord| record.results.passed.as_ref().map(|patch| patch.changes);
        let rows =
            history.iter().rev().filter(|it| it.task().map(patch_of) == Some(patch_of(record)));
        let receipt =
            rows.map(|it| run.receipt::<Receipt>(it.row.head)).find_map(Result::transpose);
        summary.receipt = receipt.transpose()?.map(Into::into);
        if let State::FailedUnrecoverable { reason, .. } = run.state() {
            summary.reason = Some(reason.clone());
        }
        match history.last().map(|entry| &entry.evidence) {
            Some(Evidence::Rejection(it)) => {
                summary.detail = Some(format!("{} rejected it.", it.who));
            }
            Some(Evidence::Defect(message)) => summary.detail = Some(message.clone()),
            _ => {}
        }
        Ok(report)
    }

    /// Every patch that has passed. The working tree may hold any of them.
    pub(super) async fn passed(&self, run: &RunView) -> Result<Vec<Changes>, Error> {
        let patches = self.history.iter().filter_map(|entry| entry.task()?.results.passed.as_ref());
        let mut all = Vec::new();
        for blob in patches.map(|it| it.changes).collect::<BTreeSet<_>>() {
            all.push(changes_in(run, blob).await?);
        }
        Ok(all)
    }

    /// The project with what has passed the gates so far.
    pub(super) async fn patched(&self, run: &RunView) -> Result<Snapshot, Error> {
        let before = snapshot_of(run, &self.options).await?;
        let Some(patch) = &self.record.results.passed else { return Ok(before) };
        Ok(before.with(&changes_in(run, patch.changes).await?)?)
    }
}

pub(super) async fn changes_in(run: &RunView, blob: vocab::Digest) -> Result<Changes, Error> {
    Ok(Changes::from_blob(run.blob(blob).await?.bytes())?)
}
