//! The first gate: which findings a lockfile lost, kept and gained.

use std::collections::{BTreeMap, BTreeSet};

use model::{AdvisorySet, Finding, FindingKey, PackageId};
use npm_graph::Graph;

use crate::Missing;
use crate::successors::successors;

/// How the findings of two lockfiles compare.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rescan {
    /// Findings whose release is gone, and whose flaw is on nothing that took its place.
    pub fixed: Vec<Finding>,
    /// Findings that stay, each with the finding as it is now locked. One whose copy was split
    /// between several flawed releases is listed once for each.
    pub remaining: Vec<(FindingKey, Finding)>,
    /// Findings that continue no earlier one.
    pub gained: Vec<Finding>,
}

/// Compares the findings of two graphs. Only this makes a finding fixed.
pub fn rescan(before: &Graph, after: &Graph, advisories: &AdvisorySet) -> Result<Rescan, Missing> {
    let mut missing = Missing::default();
    let mut findings_of = |graph: &Graph| {
        let mut findings = BTreeMap::new();
        for package in graph.packages() {
            match advisories.findings(package) {
                Some(found) => findings.extend(found.into_iter().map(|it| (it.key.clone(), it))),
                None => drop(missing.advisories.insert(package.name.clone())),
            }
        }
        findings
    };
    let (old, new) = (findings_of(before), findings_of(after));
    let mut heirs: BTreeMap<&PackageId, Vec<&PackageId>> = BTreeMap::new();
    for (release, heir) in successors(before, after) {
        heirs.entry(release).or_default().push(heir);
    }

    let mut continued: BTreeSet<(&FindingKey, &FindingKey)> = BTreeSet::new();
    for key in old.keys() {
        for &package in heirs.get(&key.package).into_iter().flatten().chain([&&key.package]) {
            let on_heir = FindingKey { package: package.clone(), advisory: key.advisory.clone() };
            continued.extend(new.get_key_value(&on_heir).map(|(now, _)| (key, now)));
        }
    }
    // A flaw that left by one path and came back by another has not been fixed.
    let (staying, explained): (BTreeSet<_>, BTreeSet<_>) = continued.iter().copied().unzip();
    let mut gained = Vec::new();
    for (now, finding) in new.iter().filter(|(now, _)| !explained.contains(now)) {
        let is_same_flaw = |key: &&FindingKey| {
            key.package.name == now.package.name
                && key.advisory == now.advisory
                && !(staying.contains(key) && new.contains_key(key))
        };
        let mut vanished: Vec<_> = old.keys().filter(is_same_flaw).map(|key| (key, now)).collect();
        // Of several copies that it may continue, those of its own line are the likely ones.
        let is_in_line = |(was, _): &(&FindingKey, _)| {
            was.package.version.is_compatible_with(&now.package.version)
        };
        if vanished.iter().any(is_in_line) {
            vanished.retain(is_in_line);
        }
        if vanished.is_empty() {
            gained.push(finding.clone());
        }
        continued.extend(vanished);
    }

    let staying: BTreeSet<_> = continued.iter().map(|(key, _)| *key).collect();
    missing.unless_any(Rescan {
        fixed: old.values().filter(|finding| !staying.contains(&finding.key)).cloned().collect(),
        remaining: continued.iter().map(|&(key, now)| (key.clone(), new[now].clone())).collect(),
        gained,
    })
}
