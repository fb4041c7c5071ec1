//! What a scan found.

use crate::{Ignored, Sighting, Subject, Unchecked};

/// One reading of a project against advisories.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scan {
    /// What was read.
    pub subject: Subject,
    /// How many distinct releases are locked.
    pub packages: usize,
    /// The findings that count, most urgent first.
    pub findings: Vec<Sighting>,
    /// The findings that the project ignores.
    pub ignored: Vec<Ignored>,
    /// How many findings the command's own filters left out.
    pub filtered: usize,
    /// What could not be checked.
    pub unchecked: Vec<Unchecked>,
}
