//! A CycloneDX 1.6 bill of materials, with the dependency graph and the findings.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use model::{Component, Cvss, Severity};
use serde_json::{Value, json};

use crate::json::to_text;
use crate::{Inventory, Sighting, Triage, advice, words};

const REPOSITORY: &str = "repository";

/// One document for all the `projects`, which were scanned at `date`.
pub fn cyclonedx(projects: &[Inventory], date: Timestamp) -> String {
    let mut components = BTreeMap::<String, Value>::new();
    let mut graph = BTreeMap::<String, BTreeSet<String>>::new();
    let mut flaws = BTreeMap::<_, Vec<_>>::new();
    for project in projects {
        let own = [Component::Member(String::new())];
        let releases: Vec<_> = project.releases.keys().cloned().map(Component::Release).collect();
        for it in own.iter().chain(&releases).chain(project.dependencies.keys()) {
            let new = component(project, it);
            let known = components.entry(reference(project, it)).or_insert_with(|| new.clone());
            // One project may ship what another only develops with.
            if new["scope"] == "required" {
                *known = new;
            }
        }
        for (owner, all) in &project.dependencies {
            let targets = all.iter().map(|it| reference(project, it));
            graph.entry(reference(project, owner)).or_default().extend(targets);
        }
        for (sighting, triage) in project.ranked.each() {
            let key = &sighting.finding.key;
            let purl = words::release_purl(project.ecosystem, &key.package);
            flaws.entry(&key.advisory).or_default().push((purl, sighting, triage));
        }
    }
    let roots: BTreeSet<_> =
        projects.iter().map(|it| reference(it, &Component::Member(String::new()))).collect();
    let only = roots.first().filter(|_| roots.len() == 1).and_then(|it| components.remove(it));
    let subject = only.unwrap_or_else(|| {
        graph.insert(REPOSITORY.to_owned(), roots);
        json!({ "type": "application", "bom-ref": REPOSITORY, "name": REPOSITORY })
    });
    let tool =
        json!({ "type": "application", "name": "lockmend", "version": env!("CARGO_PKG_VERSION") });
    let graph = graph.iter().map(|(owner, all)| json!({ "ref": owner, "dependsOn": all }));
    to_text(&json!({
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": { "timestamp": date, "tools": { "components": [tool] }, "component": subject },
        "components": components.into_values().collect::<Vec<_>>(),
        "dependencies": graph.collect::<Vec<_>>(),
        "vulnerabilities": flaws.values().map(|it| vulnerability(it)).collect::<Vec<_>>(),
    }))
}

fn reference(project: &Inventory, component: &Component) -> String {
    match component {
        Component::Release(release) => words::release_purl(project.ecosystem, release),
        Component::Member(folder) => format!("member:{}:{folder}", project.lockfile),
        Component::Foreign(name) => format!("foreign:{}:{name}", project.lockfile),
        other => format!("{other:?}"),
    }
}

fn component(project: &Inventory, component: &Component) -> Value {
    let reference = reference(project, component);
    let named = |kind, name: &str| json!({ "type": kind, "bom-ref": reference, "name": name });
    match component {
        Component::Release(release) => {
            let is_dev = project.releases.get(release) == Some(&true);
            let mut library = named("library", release.name.as_str());
            library["version"] = release.version.to_string().into();
            library["purl"] = reference.as_str().into();
            library["scope"] = if is_dev { "excluded" } else { "required" }.into();
            library
        }
        Component::Member(folder) if folder.is_empty() => {
            named("application", &project.ranked.subject.name)
        }
        Component::Member(folder) => named("application", folder),
        Component::Foreign(name) => named("library", name.as_str()),
        _ => named("library", &reference),
    }
}

/// One advisory, from its findings. There is at least one.
fn vulnerability(findings: &[(String, &Sighting, &Triage)]) -> Value {
    let (_, Sighting { finding, .. }, triage) = findings[0];
    let source = |id| json!({ "name": "OSV", "url": words::advisory_url(id) });
    let aliases = finding.aliases.iter().map(|id| json!({ "id": id, "source": source(id) }));
    let mut rating = json!({ "severity": match finding.severity {
        Severity::Unknown => "unknown",
        Severity::Moderate => "medium",
        other => words::severity(other),
    }});
    if let Some(cvss) = &triage.cvss {
        rating["score"] = cvss.score().into();
        rating["method"] = method(cvss).into();
        rating["vector"] = cvss.vector().into();
    }
    let affected: BTreeSet<_> = findings.iter().map(|(purl, ..)| purl).collect();
    let steps: BTreeSet<_> = findings.iter().map(|(_, it, of)| advice::upgrade(it, of)).collect();
    json!({
        "bom-ref": finding.key.advisory,
        "id": finding.key.advisory,
        "source": source(&finding.key.advisory),
        "references": aliases.collect::<Vec<_>>(),
        "ratings": [rating],
        "description": finding.summary,
        "recommendation": Vec::from_iter(steps).join(" "),
        "affects": affected.iter().map(|purl| json!({ "ref": purl })).collect::<Vec<_>>(),
    })
}

fn method(cvss: &Cvss) -> &'static str {
    match cvss.vector().split('/').next() {
        Some("CVSS:3.0") => "CVSSv3",
        Some("CVSS:3.1") => "CVSSv31",
        Some("CVSS:4.0") => "CVSSv4",
        _ => "other",
    }
}
