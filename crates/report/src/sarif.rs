//! SARIF 2.1.0, in the subset that GitHub code scanning reads.

use std::collections::BTreeMap;

use model::{Finding, Severity};
use serde_json::{Value, json};
use vocab::{Digest, plain_line};

use crate::{Scan, Sighting, advice, json::to_text, words};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// A scan as a SARIF log. `lockfile` is the lockfile's path from the repository's root, with `/`.
pub fn sarif(scan: &Scan, lockfile: &str) -> String {
    sarif_of(scan.findings.iter().map(|sighting| (sighting, lockfile.to_owned(), sighting.line)))
}

/// The same for several lockfiles. Each entry is a finding, with a path and a line that hold it.
pub fn sarif_of<'a>(entries: impl Iterator<Item = (&'a Sighting, String, Option<u32>)>) -> String {
    let (mut rules, mut results) = (BTreeMap::new(), Vec::new());
    for (sighting, file, line) in entries {
        rules.insert(&sighting.finding.key.advisory, rule(&sighting.finding));
        results.push(result(sighting, &file, line));
    }
    to_text(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "lockmend",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_values().collect::<Vec<_>>(),
            }},
            "results": results,
        }],
    }))
}

fn rule(finding: &Finding) -> Value {
    let id = &finding.key.advisory;
    let summary = if finding.summary.trim().is_empty() { id.as_str() } else { &finding.summary };
    let summary: String = plain_line(summary).chars().take(MAX_DESCRIPTION_CHARS).collect();
    let fix = format!("To move to a release without the flaw, run: lockmend fix --only {id}");
    let help = if finding.malware { format!("{} {fix}", advice::MALWARE) } else { fix };
    // Most advisories have a label and no score, so this is a score inside the label's band.
    let score = match finding.severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Moderate | Severity::Unknown => "5.5",
        Severity::Low => "2.0",
    };
    json!({
        "id": id,
        "shortDescription": { "text": summary },
        "fullDescription": { "text": summary },
        "helpUri": words::advisory_url(id),
        "help": { "text": help },
        "properties": { "tags": ["security"], "security-severity": score },
    })
}

fn result(sighting: &Sighting, lockfile: &str, line: Option<u32>) -> Value {
    let uri = lockfile.split('/').map(words::percent_encoded).collect::<Vec<_>>().join("/");
    let Finding { key, severity, .. } = &sighting.finding;
    let level = match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Moderate | Severity::Unknown => "warning",
        Severity::Low => "note",
    };
    let message = format!(
        "{} is affected by {}. It is reached through {}.",
        key.package,
        words::list(sighting.finding.ids()),
        sighting.path.join(" > ")
    );
    // Lines shift with every unrelated change, so an alert is known by its finding instead.
    // `primaryLocationLineHash` is GitHub's key, which its upload action computes.
    let fingerprint = Digest::of(format!("{} {}", key.package, key.advisory).as_bytes());
    let line = line.unwrap_or(1);
    json!({
        "ruleId": key.advisory,
        "level": level,
        // In a SARIF message, square brackets would start a link.
        "message": { "text": plain_line(&message).replace('[', r"\[").replace(']', r"\]") },
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri },
            // GitHub documents all four as required. They mark the line's first character.
            "region": { "startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2 },
        }}],
        "partialFingerprints": { "lockmendFinding/v1": fingerprint.to_hex() },
    })
}
