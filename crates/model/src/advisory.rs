//! Advisories, and whether one affects a version.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Finding, PackageId, PackageName, Version};

vocab::identifier!(
    /// An opaque OSV id, or one of its aliases such as a CVE.
    AdvisoryId,
    |id| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
        let starts_well = id.starts_with(|c: char| c.is_ascii_alphanumeric());
        if starts_well && id.len() <= 128 && id.bytes().all(is_allowed) {
            Ok(())
        } else {
            Err("expected an id such as GHSA-xvch-5gv4-984h or CVE-2021-44906")
        }
    }
);

/// How bad a flaw is, from least to most.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The record gives no rating.
    Unknown,
    /// CVSS below 4.
    Low,
    /// CVSS from 4.
    Moderate,
    /// CVSS from 7.
    High,
    /// CVSS from 9, and all malware.
    Critical,
}

/// A point in an OSV range.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Affected from here on. `None` is OSV's `"0"`, which is below every version.
    Introduced(Option<Version>),
    /// Not affected from here on.
    Fixed(Version),
    /// Not affected above here.
    LastAffected(Version),
    /// The range applies only below here.
    Limit(Version),
}

/// The versions of one package that have a flaw.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Affected {
    /// Versions named one by one.
    pub versions: BTreeSet<Version>,
    /// Ranges, each a list of events in any order.
    pub ranges: Vec<Vec<Event>>,
}

impl Affected {
    /// Whether `version` is listed, or inside any range. No range rules out a version that is not
    /// SemVer, since its place in the order is not known.
    pub fn contains(&self, version: &Version) -> bool {
        self.versions.contains(version)
            || self.ranges.iter().any(|events| range_contains(events, version))
    }

    /// The lowest fixed version above `version`, which is in its compatible line if any is.
    pub fn fixed_in(&self, version: &Version) -> Option<&Version> {
        let fixes = self.ranges.iter().flatten().filter_map(|event| match event {
            Event::Fixed(fix) if fix > version && !self.contains(fix) => Some(fix),
            _ => None,
        });
        fixes.min()
    }
}

/// OSV sorts the events and walks them, so the last one that `version` has passed decides.
fn range_contains(events: &[Event], version: &Version) -> bool {
    if version.semver().is_none() {
        return true;
    }
    let mut limits = events
        .iter()
        .filter_map(|event| if let Event::Limit(limit) = event { Some(limit) } else { None })
        .peekable();
    if limits.peek().is_some() && limits.all(|limit| version >= limit) {
        return false;
    }
    // Spans can meet at one version, so its starts and ends are netted and their order is moot.
    let mut passed = BTreeMap::<Option<&Version>, i64>::new();
    for event in events {
        let (at, change) = match event {
            Event::Introduced(Some(at)) if at == version => return true,
            Event::Introduced(at) if at.as_ref() < Some(version) => (at.as_ref(), 1),
            Event::Fixed(at) if at <= version => (Some(at), -1),
            Event::LastAffected(at) if at < version => (Some(at), -1),
            _ => continue,
        };
        *passed.entry(at).or_default() += change;
    }
    passed.into_values().rfind(|&change| change != 0).is_some_and(i64::is_positive)
}

/// One flaw in one package. Records that are aliases of each other are one advisory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Advisory {
    /// The lowest id among its records.
    pub id: AdvisoryId,
    /// Every other id of the flaw.
    pub aliases: BTreeSet<AdvisoryId>,
    /// One line of untrusted text.
    pub summary: String,
    /// The highest rating among its records.
    pub severity: Severity,
    /// Whether the release itself is malicious.
    pub malware: bool,
    /// The versions that have the flaw.
    pub affected: Affected,
}

impl Advisory {
    /// Whether `id` names this flaw, in any letter case.
    pub fn is_known_as(&self, id: &str) -> bool {
        std::iter::once(&self.id)
            .chain(&self.aliases)
            .any(|known| known.as_str().eq_ignore_ascii_case(id))
    }
}

/// All advisories of some packages. It tells a package with none from one that nobody asked about.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdvisorySet(BTreeMap<PackageName, Vec<Advisory>>);

impl AdvisorySet {
    /// Records that `advisories` are all that `name` has, merging those that share an id.
    pub fn insert(&mut self, name: PackageName, advisories: Vec<Advisory>) {
        self.0.insert(name, group_aliases(advisories));
    }

    /// Adds the packages of `other` that this set does not cover yet.
    pub fn absorb(&mut self, other: Self) {
        for (name, advisories) in other.0 {
            self.0.entry(name).or_insert(advisories);
        }
    }

    /// The advisories of `name`, or `None` if it was never looked up.
    pub fn of(&self, name: &PackageName) -> Option<&[Advisory]> {
        self.0.get(name).map(Vec::as_slice)
    }

    /// The findings on `package`, or `None` if it was never looked up.
    pub fn findings(&self, package: &PackageId) -> Option<Vec<Finding>> {
        let affecting = self.of(&package.name)?.iter();
        let affecting = affecting.filter(|advisory| advisory.affected.contains(&package.version));
        Some(affecting.map(|advisory| Finding::new(advisory, package.clone())).collect())
    }

    /// Every package that was looked up, with its advisories.
    pub fn iter(&self) -> impl Iterator<Item = (&PackageName, &[Advisory])> {
        self.0.iter().map(|(name, advisories)| (name, advisories.as_slice()))
    }
}

/// Aliases are symmetric and transitive, so each record joins every group it shares an id with.
fn group_aliases(mut records: Vec<Advisory>) -> Vec<Advisory> {
    // Highest id first: the record that absorbs a group then always has the lowest id so far.
    records.sort_by(|a, b| b.id.cmp(&a.id));
    let mut groups: Vec<Option<Advisory>> = Vec::new();
    let mut group_of: BTreeMap<AdvisoryId, usize> = BTreeMap::new();
    for mut record in records {
        record.aliases.insert(record.id.clone());
        let shared: BTreeSet<_> = record.aliases.iter().filter_map(|id| group_of.get(id)).collect();
        for group in shared.into_iter().filter_map(|&at| groups[at].take()) {
            record.aliases.extend(group.aliases);
            record.severity = record.severity.max(group.severity);
            record.malware |= group.malware;
            record.affected.versions.extend(group.affected.versions);
            record.affected.ranges.extend(group.affected.ranges);
        }
        group_of.extend(record.aliases.iter().map(|id| (id.clone(), groups.len())));
        groups.push(Some(record));
    }
    let mut groups: Vec<_> = groups.into_iter().flatten().collect();
    for group in &mut groups {
        group.aliases.remove(&group.id);
    }
    groups.reverse();
    groups
}
