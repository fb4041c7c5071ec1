//! The first gate: which findings a lockfile lost, kept and gained.

use model::AdvisorySet;
pub use model::Rescan;
use npm_graph::Graph;

use crate::Missing;
use crate::successors::successors;

/// Compares the findings of two graphs. Only this makes a finding fixed.
pub fn rescan(before: &Graph, after: &Graph, advisories: &AdvisorySet) -> Result<Rescan, Missing> {
    model::rescan(&before.packages(), &after.packages(), successors(before, after), advisories)
        .map_err(|advisories| Missing { advisories, ..Missing::default() })
}
