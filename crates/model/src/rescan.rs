//! Which findings a lockfile lost, kept and gained.

use std::collections::{BTreeMap, BTreeSet};

use crate::{AdvisorySet, Finding, FindingKey, PackageId, PackageName};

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

/// Compares the findings of two sets of releases. Only this makes a finding fixed.
///
/// `successors` pairs a release of `before` with each release that took its place. The error names
/// the packages that `advisories` does not cover yet.
pub fn rescan<'a>(
    before: &BTreeSet<&PackageId>,
    after: &BTreeSet<&PackageId>,
    successors: impl IntoIterator<Item = (&'a PackageId, &'a PackageId)>,
    advisories: &AdvisorySet,
) -> Result<Rescan, BTreeSet<PackageName>> {
    let mut missing = BTreeSet::new();
    let mut findings_of = |packages: &BTreeSet<&PackageId>| {
        let mut findings = BTreeMap::new();
        for package in packages {
            match advisories.findings(package) {
                Some(found) => findings.extend(found.into_iter().map(|it| (it.key.clone(), it))),
                None => drop(missing.insert(package.name.clone())),
            }
        }
        findings
    };
    let (old, new) = (findings_of(before), findings_of(after));
    if !missing.is_empty() {
        return Err(missing);
    }
    let mut replacements: BTreeMap<&PackageId, Vec<&PackageId>> = BTreeMap::new();
    for (release, successor) in successors {
        replacements.entry(release).or_default().push(successor);
    }

    let mut continued: BTreeSet<(&FindingKey, &FindingKey)> = BTreeSet::new();
    for key in old.keys() {
        for &package in replacements.get(&key.package).into_iter().flatten().chain([&&key.package])
        {
            let on_successor =
                FindingKey { package: package.clone(), advisory: key.advisory.clone() };
            continued.extend(new.get_key_value(&on_successor).map(|(now, _)| (key, now)));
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
    Ok(Rescan {
        fixed: old.values().filter(|finding| !staying.contains(&finding.key)).cloned().collect(),
        remaining: continued.iter().map(|&(key, now)| (key.clone(), new[now].clone())).collect(),
        gained,
    })
}
