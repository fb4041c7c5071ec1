//! What several JSON documents share.

use std::collections::BTreeSet;

use model::{AdvisoryId, Finding, PackageName, Severity, Version};
use schemars::JsonSchema;
use serde::Serialize;
use vocab::plain_json;

use crate::Ignored;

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
