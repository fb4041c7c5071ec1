//! The wire format of `scan`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::common::{SCHEMA, WireIgnored, WireProject, WireSighting, path_in, to_text};
use crate::{Part, Projects, Scan, Unchecked};

/// The output of `scan`.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Scan")]
pub(super) struct WireScan<'a> {
    schema: u32,
    manager: String,
    lockfile: String,
    packages: usize,
    findings: Vec<WireSighting<'a>>,
    ignored: Vec<WireIgnored<'a>>,
    not_checked: Vec<&'a Unchecked>,
    /// Present only for several projects. The other fields then hold their sums.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    projects: Vec<WireProject<'a, Self>>,
}

impl<'a> WireScan<'a> {
    fn of(scan: &'a Scan) -> Self {
        Self {
            schema: SCHEMA,
            manager: scan.subject.manager.clone(),
            lockfile: scan.subject.lockfile.clone(),
            packages: scan.packages,
            findings: scan.findings.iter().map(Into::into).collect(),
            ignored: scan.ignored.iter().map(Into::into).collect(),
            not_checked: scan.unchecked.iter().collect(),
            projects: Vec::new(),
        }
    }
}

/// A scan.
pub fn scan(scan: &Scan) -> String {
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
        own.findings.iter_mut().for_each(|it| it.project = Some(folder));
        managers.insert(own.manager);
        lockfiles.push(path_in(folder, &own.lockfile));
        sum.packages += own.packages;
        sum.findings.extend(own.findings);
        sum.ignored.extend(own.ignored);
        sum.not_checked.extend(own.not_checked);
    }
    (sum.manager, sum.lockfile) = (Vec::from_iter(managers).join(", "), lockfiles.join(", "));
    to_text(&sum)
}
