//! What several JSON documents share.

use std::collections::BTreeSet;

use model::{AdvisoryId, Finding, PackageName, Severity, Version};
use schemars::JsonSchema;
use serde::Serialize;
use vocab::plain_json;

use crate::{Ignored, Part, Sighting};

pub(super) const SCHEMA: u32 = 1;

/// Pretty JSON with a final newline.
pub(crate) fn to_text(document: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(document).expect("wire structs have only string keys");
    plain_json(&json) + "\n"
}

/// One advisory on one locked release.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
pub(super) struct WireFinding<'a> {
    advisory: &'a AdvisoryId,
    aliases: &'a BTreeSet<AdvisoryId>,
    package: &'a PackageName,
    version: &'a Version,
    severity: Severity,
    malware: bool,
    summary: &'a str,
}

impl<'a> From<&'a Finding> for WireFinding<'a> {
    fn from(finding: &'a Finding) -> Self {
        Self {
            advisory: &finding.key.advisory,
            aliases: &finding.aliases,
            package: &finding.key.package.name,
            version: &finding.key.package.version,
            severity: finding.severity,
            malware: finding.malware,
            summary: &finding.summary,
        }
    }
}

/// A finding that the project ignores.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Ignored")]
pub(super) struct WireIgnored<'a> {
    #[serde(flatten)]
    finding: WireFinding<'a>,
    reason: Option<&'a str>,
}

impl<'a> From<&'a Ignored> for WireIgnored<'a> {
    fn from(ignored: &'a Ignored) -> Self {
        Self { finding: (&ignored.finding).into(), reason: ignored.reason.as_deref() }
    }
}

/// A finding, and one shortest path to it from the project's own package.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Sighting")]
pub(super) struct WireSighting<'a> {
    #[serde(flatten)]
    finding: WireFinding<'a>,
    dev: bool,
    path: &'a [String],
    /// Present only where the findings of several projects stand together: its project's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) project: Option<&'a str>,
}

impl<'a> From<&'a Sighting> for WireSighting<'a> {
    fn from(sighting: &'a Sighting) -> Self {
        let Sighting { finding, dev, path, .. } = sighting;
        Self { finding: finding.into(), dev: *dev, path, project: None }
    }
}

/// One of several projects, with its own result or what stopped it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Project")]
pub(super) struct WireProject<'a, T> {
    /// Its folder.
    project: &'a str,
    result: Option<T>,
    error: Option<&'a str>,
    next_step: Option<&'a str>,
}

impl<'a, T> WireProject<'a, T> {
    pub(super) fn new(project: &'a str, part: &'a Part, result: Option<T>) -> Self {
        let (error, next_step) = match part {
            Part::Failed { problem, hint } => (Some(&**problem), hint.as_deref()),
            _ => (None, None),
        };
        Self { project, result, error, next_step }
    }
}

/// The path of a project's `file` from the folder that the command was given.
pub(super) fn path_in(folder: &str, file: &str) -> String {
    if folder == "." { file.to_owned() } else { format!("{folder}/{file}") }
}
