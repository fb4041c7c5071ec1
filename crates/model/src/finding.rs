//! One advisory on one locked release.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Advisory, AdvisoryId, PackageId, PackageName, Severity};

/// What tells one finding from another.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FindingKey {
    /// The locked release.
    pub package: PackageId,
    /// The flaw.
    pub advisory: AdvisoryId,
}

impl FindingKey {
    /// The flaw in its package, whatever the version.
    pub fn flaw(&self) -> (&PackageName, &AdvisoryId) {
        (&self.package.name, &self.advisory)
    }
}

/// One advisory on one locked `name@version`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The release and the flaw.
    pub key: FindingKey,
    /// The flaw's other ids.
    pub aliases: BTreeSet<AdvisoryId>,
    /// One line of untrusted text.
    pub summary: String,
    /// How bad it is.
    pub severity: Severity,
    /// Whether the release itself is malicious.
    pub malware: bool,
}

impl Finding {
    /// The finding of `advisory` on `package`, which it must affect.
    pub fn new(advisory: &Advisory, package: PackageId) -> Self {
        Self {
            key: FindingKey { package, advisory: advisory.id.clone() },
            aliases: advisory.aliases.clone(),
            summary: advisory.summary.clone(),
            severity: advisory.severity,
            malware: advisory.malware,
        }
    }

    /// The advisory's id, then its aliases.
    pub fn ids(&self) -> impl Iterator<Item = &AdvisoryId> {
        std::iter::once(&self.key.advisory).chain(&self.aliases)
    }

    /// Those of its ids that are CVE ids.
    pub fn cves(&self) -> impl Iterator<Item = &AdvisoryId> {
        self.ids().filter(|id| id.as_str().starts_with("CVE-"))
    }
}
