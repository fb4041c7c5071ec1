//! A scanned project with its whole graph, for the formats that list every package.

use std::collections::BTreeMap;

use model::{Dependencies, Ecosystem, PackageId};

use crate::Ranked;

/// All that one project locks, and its findings.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Inventory {
    /// Its findings.
    pub ranked: Ranked,
    /// How its packages are named.
    pub ecosystem: Ecosystem,
    /// Its lockfile's path from the top of the repository.
    pub lockfile: String,
    /// Each locked release, with whether only development dependencies lead to it.
    pub releases: BTreeMap<PackageId, bool>,
    /// Who depends on whom, as far as that is known.
    pub dependencies: Dependencies,
}

impl Inventory {
    /// One that lists no release yet.
    pub fn new(ranked: Ranked, ecosystem: Ecosystem, lockfile: String) -> Self {
        let (releases, dependencies) = Default::default();
        Self { ranked, ecosystem, lockfile, releases, dependencies }
    }
}
