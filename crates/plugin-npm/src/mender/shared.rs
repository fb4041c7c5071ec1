//! Runs in a store that several machines share.
//!
//! A host names each piece of work with a job, which is any text, and finds its run by that.

use std::path::Path;

use report::Receipt;
use vocab::RunId;
use workflow::Document;

use super::records::summary_of;
use super::{FixRequest, Fixed, Mender};
use crate::options::Goal;
use crate::subgraph::Subgraph;
use crate::{Error, Selection};

impl Mender {
    /// Like [`fix`](Self::fix), but the run is always new, gets this id and belongs to `job`.
    ///
    /// An id that exists is busy, so machines that race for one job start one run.
    pub async fn fix_job(
        &self,
        request: &FixRequest,
        job: &str,
        run: RunId,
    ) -> Result<Fixed, Error> {
        let request = FixRequest { reuse: false, ..request.clone() };
        self.fix_named(&request, None, |new| new.case(job).id(run)).await
    }

    /// The latest run of `job`, as far as it has come.
    pub async fn show_job(&self, job: &str) -> Result<Option<report::Run>, Error> {
        let Some(run) = self.inspect_case(job).await? else { return Ok(None) };
        summary_of(&run).await.map(Some)
    }

    /// The job or case that a run belongs to.
    pub async fn job_of(&self, run: RunId) -> Result<Option<String>, Error> {
        Ok(self.engine.inspect(run).await?.case().map(str::to_owned))
    }

    /// The findings that a run was asked to clear, unless it prunes overrides.
    pub async fn selection_of(&self, run: RunId) -> Result<Option<Selection>, Error> {
        Ok(match self.engine.inspect(run).await?.options::<Subgraph>()?.goal {
            Goal::Fix(selection) => Some(selection),
            Goal::Prune => None,
        })
    }

    /// The same plugin, for continuing a run whose project is in `folder` on this machine.
    ///
    /// The run still works on its snapshot. The folder gives it the registries and their credentials.
    pub fn relocated(mut self, folder: &Path) -> Result<Self, Error> {
        self.parts.relocated = Some(npm_tools::find_root(folder)?);
        Ok(self)
    }

    /// Like [`show`](Self::show), but it first brings the run's patch, report and hand-off from the
    /// store into its folder on this machine.
    pub async fn fetch(&self, run: RunId) -> Result<report::Run, Error> {
        let run = self.engine.fetch(run).await?;
        let mut summary = summary_of(&run).await?;
        // The receipt names a file on the machine that delivered.
        if let (Some(Receipt::File(file)), Some(patch)) =
            (&mut summary.receipt, run.document(Document::Patch))
        {
            *file = patch;
        }
        Ok(summary)
    }
}
