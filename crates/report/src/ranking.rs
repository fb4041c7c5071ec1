//! A scan whose findings are ranked by how much they matter to the project.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Deref;

use model::{Cvss, Finding, FindingKey, Informational, Reach, Threat, Usage, Version};

use crate::{Scan, Sighting};

/// What is known of a finding beyond its advisory's rating.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Triage {
    /// The lowest fixed version above the locked one.
    pub fixed_in: Option<Version>,
    /// How the project reaches its release.
    pub reach: Reach,
    /// Its highest CVSS rating.
    pub cvss: Option<Cvss>,
    /// What the feeds say of it.
    pub threat: Threat,
}

/// The revision that a scan was compared with.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Since {
    /// The revision, as the user named it.
    pub revision: String,
    /// Its merge base with `HEAD`.
    pub merge_base: String,
    /// How many findings the project had there too. Null if it had no lockfile that can be read.
    pub known: Option<usize>,
}

impl Since {
    /// A comparison that left out the `known` findings.
    pub fn new(revision: impl Into<String>, merge_base: String, known: Option<usize>) -> Self {
        Self { revision: revision.into(), merge_base, known }
    }
}

/// A scan with the triage of each finding, worst first. It dereferences to the scan.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranked {
    scan: Scan,
    triage: Vec<Triage>,
    pub(crate) since: Option<Since>,
    pub(crate) informational: Vec<(Informational, Finding)>,
}

impl Ranked {
    /// Ranks the findings of `scan`. One that has no `triage` counts as unknown.
    pub fn new(mut scan: Scan, mut triage: BTreeMap<FindingKey, Triage>) -> Self {
        let pair = |it: Sighting| (triage.remove(&it.finding.key).unwrap_or_default(), it);
        let mut all: Vec<_> = scan.findings.into_iter().map(pair).collect();
        all.sort_by_cached_key(|(triage, sighting)| Reverse(weight(sighting, triage)));
        let triage;
        (triage, scan.findings) = all.into_iter().unzip();
        Self { scan, triage, since: None, informational: Vec::new() }
    }

    /// The same, saying that it holds only the findings that are new `since` a revision.
    #[must_use]
    pub fn since(self, since: Option<Since>) -> Self {
        Self { since, ..self }
    }

    /// The same, listing these `records` apart from its findings.
    #[must_use]
    pub fn informed(self, records: Vec<(Informational, Finding)>) -> Self {
        Self { informational: records, ..self }
    }

    /// Each finding with its triage, worst first.
    pub fn each(&self) -> impl Iterator<Item = (&Sighting, &Triage)> {
        self.scan.findings.iter().zip(&self.triage)
    }
}

impl From<Scan> for Ranked {
    fn from(scan: Scan) -> Self {
        Self::new(scan, BTreeMap::new())
    }
}

impl Deref for Ranked {
    type Target = Scan;

    fn deref(&self) -> &Scan {
        &self.scan
    }
}

fn weight(Sighting { finding, dev, .. }: &Sighting, triage: &Triage) -> impl Ord + use<> {
    let Triage { reach, cvss, threat, .. } = triage;
    let may_ship = reach.usage == Usage::Imported || (reach.usage == Usage::Unknown && !dev);
    // The bits of numbers that are not negative are in the numbers' order.
    let likelihood = threat.epss.map(f64::to_bits);
    let alarms = (finding.malware, threat.is_exploited == Some(true));
    (alarms, may_ship, finding.severity, likelihood, cvss.clone(), reach.usage)
}
