//! GitLab's dependency-scanning report, in version 15.0.7 of its schema.

use jiff::Timestamp;
use model::{AdvisoryId, PackageId, Severity};
use serde_json::{Value, json};
use vocab::Digest;

use crate::json::to_text;
use crate::{Inventory, Sighting, Triage, advice, words};

const LONGEST_NAME: usize = 255;

/// One report for all the `projects`, which were scanned at `date`. Unless `is_whole`, some other
/// project could not be scanned.
pub fn gitlab(projects: &[Inventory], date: Timestamp, is_whole: bool) -> String {
    let tool = json!({
        "id": "lockmend",
        "name": "lockmend",
        "version": env!("CARGO_PKG_VERSION"),
        "vendor": { "name": "lockmend" },
    });
    let time = date.strftime("%Y-%m-%dT%H:%M:%S").to_string();
    let findings = projects.iter().flat_map(|project| {
        project.ranked.each().map(|(it, triage)| vulnerability(&project.lockfile, it, triage))
    });
    let files = projects.iter().map(|project| {
        json!({
            "path": project.lockfile,
            "package_manager": project.ranked.subject.manager,
            "dependencies": project.releases.keys().map(dependency).collect::<Vec<_>>(),
        })
    });
    to_text(&json!({
        "version": "15.0.7",
        "scan": {
            "type": "dependency_scanning",
            "analyzer": tool,
            "scanner": tool,
            "start_time": time,
            "end_time": time,
            "status": if is_whole { "success" } else { "failure" },
        },
        "vulnerabilities": findings.collect::<Vec<_>>(),
        "dependency_files": files.collect::<Vec<_>>(),
    }))
}

fn dependency(release: &PackageId) -> Value {
    json!({ "package": { "name": release.name }, "version": release.version })
}

fn vulnerability(lockfile: &str, sighting: &Sighting, triage: &Triage) -> Value {
    let finding = &sighting.finding;
    let (release, id) = (&finding.key.package, &finding.key.advisory);
    let summary = if finding.summary.trim().is_empty() { id.as_str() } else { &finding.summary };
    let description = format!("{summary}. It is reached through {}.", sighting.path.join(" > "));
    json!({
        "id": Digest::of(format!("{lockfile} {release} {id}").as_bytes()).to_hex(),
        "name": summary.chars().take(LONGEST_NAME).collect::<String>(),
        // GitLab renders this as Markdown.
        "description": crate::markdown::escaped(&description),
        "severity": match finding.severity {
            Severity::Critical => "Critical",
            Severity::High => "High",
            Severity::Moderate => "Medium",
            Severity::Low => "Low",
            Severity::Unknown => "Unknown",
        },
        "solution": advice::upgrade(sighting, triage),
        // GitLab knows a finding by the first.
        "identifiers": finding.ids().map(identifier).collect::<Vec<_>>(),
        "links": [{ "url": words::advisory_url(id) }],
        "location": { "file": lockfile, "dependency": dependency(release) },
    })
}

fn identifier(id: &AdvisoryId) -> Value {
    let kind = id.as_str().split('-').next().unwrap_or_default().to_lowercase();
    json!({ "type": kind, "name": id, "value": id, "url": words::advisory_url(id) })
}
