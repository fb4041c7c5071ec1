//! `GateFailedRetryable`: sets exhausted findings aside, and says whether any others are left.

use crate::Policy;
use crate::progress::{Halt, Progress};
use crate::subgraph::Signal;

pub(in crate::subgraph) fn run(policy: &Policy, progress: &mut Progress) -> Signal {
    progress.leave(progress.left.clone(), policy);
    let mut planned = progress.work.fixes.iter().flat_map(npm_planner::Fix::clears);
    if planned.all(|finding| progress.is_exhausted(finding, policy)) {
        Signal::Halted(Halt::Exhausted)
    } else {
        Signal::WorthAnotherTry
    }
}
