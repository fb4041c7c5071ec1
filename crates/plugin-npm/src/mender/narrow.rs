//! One request for many projects, of which most lack some of the names that it selects.

use report::Scan;
use vocab::RunId;
use workflow::NewRun;

use super::{FixRequest, Fixed, Mender};
use crate::Error;

/// A request without the names that mean nothing in its project, and the scan that showed it.
#[derive(Debug, Clone)]
pub struct Narrowed {
    request: FixRequest,
    scan: Scan,
    /// With no name left, the request would select every finding.
    lost_every_name: bool,
}

impl Narrowed {
    /// The request, with only the names that are a locked package or a known advisory.
    pub fn request(&self) -> &FixRequest {
        &self.request
    }

    /// What the original request selects in the project.
    pub fn scan(&self) -> &Scan {
        &self.scan
    }
}

impl Mender {
    /// Scans the project of `request`. Unlike [`scan`](Self::scan), it refuses no name.
    pub async fn narrow(&self, mut request: FixRequest) -> Result<Narrowed, Error> {
        let root = npm_tools::find_root(&request.folder)?;
        let survey = npm_tools::survey_project(&root, request.selection.manager)?;
        let (scan, unknown) = self.scan_leniently(&root, &survey, &request.selection).await?;
        request.selection.only.retain(|name| !unknown.contains(name));
        let lost_every_name = request.selection.only.is_empty() && !unknown.is_empty();
        Ok(Narrowed { request, scan, lost_every_name })
    }

    /// Like [`fix`](Self::fix), with no second scan.
    pub async fn fix_narrowed(&self, narrowed: Narrowed) -> Result<Fixed, Error> {
        self.fix_scanned(narrowed, |new| new).await
    }

    /// Like [`fix_job`](Self::fix_job), with no second scan.
    pub async fn fix_narrowed_job(
        &self,
        mut narrowed: Narrowed,
        job: &str,
        run: RunId,
    ) -> Result<Fixed, Error> {
        narrowed.request.reuse = false;
        self.fix_scanned(narrowed, |new| new.case(job).id(run)).await
    }

    async fn fix_scanned(
        &self,
        Narrowed { request, scan, lost_every_name }: Narrowed,
        name: impl FnOnce(NewRun) -> NewRun,
    ) -> Result<Fixed, Error> {
        if lost_every_name {
            return Ok(Fixed::Nothing(Box::new(scan)));
        }
        self.fix_named(&request, Some(scan), name).await
    }
}
