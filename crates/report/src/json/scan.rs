//! The wire format of `scan`.

use std::collections::BTreeSet;

use model::{Informational, PackageName, Usage, Version};
use schemars::JsonSchema;
use serde::Serialize;

use super::common::{
    SCHEMA, WireFinding, WireIgnored, WireProject, WireSighting, path_in, to_text,
};
use crate::{Part, Projects, Ranked, Scan, Sighting, Since, Triage, Unchecked};

/// A finding of a scan, with what ranks it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RankedSighting")]
struct WireRanked<'a> {
    #[serde(flatten)]
    sighting: WireSighting<'a>,
    /// The lowest fixed version in the locked release's line, else above it.
    fixed_in: Option<&'a Version>,
    r#use: Usage,
    /// The direct dependency whose use that is.
    via: Option<&'a PackageName>,
    /// The highest CVSS score.
    cvss: Option<f64>,
    /// EPSS's estimate of the chance of exploitation within 30 days.
    epss: Option<f64>,
    /// Whether CISA lists it as exploited. Null without that list.
    known_exploited: Option<bool>,
}

impl<'a> From<(&'a Sighting, &'a Triage)> for WireRanked<'a> {
    fn from((sighting, triage): (&'a Sighting, &'a Triage)) -> Self {
        Self {
            sighting: sighting.into(),
            fixed_in: triage.fixed_in.as_ref(),
            r#use: triage.reach.usage,
            via: triage.reach.via.as_ref(),
            cvss: triage.cvss.as_ref().map(model::Cvss::score),
            epss: triage.threat.epss,
            known_exploited: triage.threat.is_exploited,
        }
    }
}

/// A record that reports no vulnerability, and fails nothing.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "InformationalRecord")]
struct WireInformational<'a> {
    #[serde(flatten)]
    record: WireFinding<'a>,
    kind: Informational,
}

/// The output of `scan`.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Scan")]
pub(super) struct WireScan<'a> {
    schema: u32,
    manager: String,
    lockfile: String,
    packages: usize,
    findings: Vec<WireRanked<'a>>,
    ignored: Vec<WireIgnored<'a>>,
    not_checked: Vec<&'a Unchecked>,
    /// Present only if there are any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    informational: Vec<WireInformational<'a>>,
    /// Present only with `--since`.
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<&'a Since>,
    /// Present only for several projects. The other fields then hold their sums.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    projects: Vec<WireProject<'a, Self>>,
}

impl<'a> WireScan<'a> {
    fn of(scan: &'a Ranked) -> Self {
        Self {
            schema: SCHEMA,
            manager: scan.subject.manager.clone(),
            lockfile: scan.subject.lockfile.clone(),
            packages: scan.packages,
            findings: scan.each().map(Into::into).collect(),
            ignored: scan.ignored.iter().map(Into::into).collect(),
            not_checked: scan.unchecked.iter().collect(),
            informational: (scan.informational.iter())
                .map(|(kind, it)| WireInformational { record: it.into(), kind: *kind })
                .collect(),
            since: scan.since.as_ref(),
            projects: Vec::new(),
        }
    }
}

/// A scan.
pub fn scan(scan: &Scan) -> String {
    ranked(&scan.clone().into())
}

/// The same, with what ranks each finding.
pub fn ranked(scan: &Ranked) -> String {
    to_text(&WireScan::of(scan))
}

/// The scans of several projects.
pub fn scans(projects: &Projects) -> String {
    let mut sum = WireScan { schema: SCHEMA, ..WireScan::default() };
    let (mut managers, mut lockfiles) = (BTreeSet::new(), Vec::new());
    for (folder, part) in &projects.0 {
        let own = || if let Part::Scanned(scan) = part { Some(WireScan::of(scan)) } else { None };
        sum.projects.push(WireProject::new(folder, part, own()));
        let Some(mut own) = own() else { continue };
        own.findings.iter_mut().for_each(|it| it.sighting.project = Some(folder));
        managers.insert(own.manager);
        lockfiles.push(path_in(folder, &own.lockfile));
        sum.packages += own.packages;
        sum.findings.extend(own.findings);
        sum.ignored.extend(own.ignored);
        sum.informational.extend(own.informational);
        sum.not_checked.extend(own.not_checked);
    }
    (sum.manager, sum.lockfile) = (Vec::from_iter(managers).join(", "), lockfiles.join(", "));
    to_text(&sum)
}
