//! Where a manager's failure leads: back to planning, or out of the run with no row.

use npm_tools::LockError;
use remediation::{Download, Ran, Refusal};
use vocab::redact;

use crate::Error;

/// A refusal rules moves out, and a fault of the surroundings leaves the run ready to resume.
pub(super) fn after_locking(error: LockError) -> Result<Refusal, Error> {
    let refusal = match error {
        LockError::Fault(fault) => return Err(fault.into()),
        LockError::Refused(refusal) => refusal,
    };
    let Some(log) = refusal.log() else { return Ok(Refusal::because(refusal)) };
    let detail = match &refusal {
        npm_tools::Refusal::Manager(ran) => cause(ran),
        other => other.to_string(),
    };
    Ok(Refusal::because(detail).with_log(log))
}

pub(super) fn after_failed_download(ran: &npm_tools::Ran) -> Download {
    Download::Failed(ended(ran), cause(ran))
}

/// A failed step in one line, with the manager's own words for the cause.
fn cause(ran: &npm_tools::Ran) -> String {
    format!("`{}` failed: {}", ran.command(), redact(&ran.error_line()))
}

pub(super) fn ended(ran: &npm_tools::Ran) -> Ran {
    Ran::new(ran.command(), ran.ending(), ran.log()).with_reports(ran.reports().to_vec())
}
