//! Reads OSV records, keeping what they say about one ecosystem.

mod ranges;
mod wire;

use std::collections::BTreeMap;

use jiff::Timestamp;
use model::{
    Advisory, AdvisoryId, Affected, Cvss, Ecosystem, Informational, PackageName, Severity,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::error::brief;

/// The weakness "embedded malicious code".
const MALWARE_CWE: &str = "CWE-506";

/// One OSV record.
#[derive(Debug)]
pub(crate) struct Record {
    /// The flaw, with no versions: those are in `packages`.
    flaw: Advisory,
    cvss: Option<Cvss>,
    informational: Option<Informational>,
    pub(crate) modified: Option<Timestamp>,
    pub(crate) is_withdrawn: bool,
    pub(crate) is_about_ecosystem: bool,
    /// Empty once the record is withdrawn.
    packages: BTreeMap<PackageName, Affected>,
}

/// What a record says about one package, as caches keep it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rated {
    #[serde(flatten)]
    pub(crate) advisory: Advisory,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cvss: Option<Cvss>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) informational: Option<Informational>,
}

/// Reads one record, an array of them, or `{"vulns": [...]}`. `file` names them in errors.
pub(crate) fn parse(ecosystem: Ecosystem, file: &str, bytes: &[u8]) -> Result<Vec<Record>, Error> {
    let text = str::from_utf8(bytes).map_err(|_| Error::malformed(file, "it is not UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    let records = if text.trim_start().starts_with('[') {
        serde_json::from_str(text)
    } else {
        serde_json::from_str(text)
            .map(|mut record: wire::Record| record.vulns.take().unwrap_or_else(|| vec![record]))
    };
    let records = records.map_err(|error| Error::malformed(file, error))?;
    records.into_iter().map(|record| Record::new(ecosystem, file, record)).collect()
}

/// Reads a server's answer to a request for the record `id`.
pub(crate) fn parse_answer(
    ecosystem: Ecosystem,
    id: &AdvisoryId,
    bytes: &[u8],
) -> Result<Record, Error> {
    let records = parse(ecosystem, id.as_str(), bytes).map_err(Error::incomplete)?;
    let record = records.into_iter().find(|record| record.id() == id);
    record.ok_or_else(|| Error::incomplete(format!("it sent another record in place of {id}")))
}

impl Record {
    fn new(ecosystem: Ecosystem, file: &str, mut record: wire::Record) -> Result<Self, Error> {
        let id = record.id.take().ok_or_else(|| Error::malformed(file, "a record has no `id`"))?;
        let mut entries = record.affected.take().unwrap_or_default();
        entries.retain(|entry| entry.package.as_ref().is_some_and(|it| it.is_in(ecosystem)));

        let malware = id.as_str().starts_with("MAL-") || has_malware_weakness(&record, &entries);
        let summary = record.summary.as_deref().filter(|summary| !summary.trim().is_empty());
        let summary = summary.or_else(|| record.details.as_ref()?.trim_start().lines().next());
        let aliases = record.aliases.iter().flatten().filter_map(|alias| alias.parse().ok());
        let cvss = ratings(&record, &entries).map(|(text, it)| Cvss::new(text, it.score())).max();
        let flaw = Advisory {
            aliases: aliases.filter(|alias| *alias != id).collect(),
            id,
            summary: brief(summary.unwrap_or_default()),
            severity: if malware { Severity::Critical } else { severity(&record, &entries) },
            malware,
            affected: Affected::default(),
        };

        // Go programs write the year 1 for a time that was never set.
        let is_withdrawn = record.withdrawn.is_some_and(|at| at > Timestamp::UNIX_EPOCH);
        let mut packages = BTreeMap::new();
        for entry in entries.iter().filter(|_| !is_withdrawn) {
            // No lockfile can hold a name that its ecosystem would refuse.
            if let Some(Ok(name)) =
                entry.package.as_ref().map(|it| ecosystem.package_name(it.name.trim()))
            {
                ranges::add(packages.entry(name).or_default(), entry, ecosystem);
            }
        }
        let informational = informational(&entries).filter(|_| !malware);
        let modified = record.modified.and_then(|time| time.parse().ok());
        let is_about_ecosystem = !entries.is_empty();
        Ok(Self { flaw, cvss, informational, modified, is_withdrawn, is_about_ecosystem, packages })
    }

    pub(crate) fn id(&self) -> &AdvisoryId {
        &self.flaw.id
    }

    pub(crate) fn aliases(&self) -> impl Iterator<Item = &AdvisoryId> {
        self.flaw.aliases.iter()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &PackageName> {
        self.packages.keys()
    }

    /// What it says about the package `name`.
    pub(crate) fn advisory(&self, name: &PackageName) -> Option<Rated> {
        let advisory = Advisory { affected: self.packages.get(name)?.clone(), ..self.flaw.clone() };
        Some(Rated { advisory, cvss: self.cvss.clone(), informational: self.informational })
    }
}

fn has_malware_weakness(record: &wire::Record, entries: &[wire::Affected]) -> bool {
    let extras = entries.iter().map(|entry| &entry.database_specific);
    extras
        .chain([&record.database_specific])
        .flatten()
        .flat_map(|extra| [&extra.cwe_ids, &extra.cwes])
        .filter_map(Value::as_array)
        .flatten()
        .any(|weakness| weakness == MALWARE_CWE || weakness["cweId"] == MALWARE_CWE)
}

/// A record reports no vulnerability if each of its entries says so.
fn informational(entries: &[wire::Affected]) -> Option<Informational> {
    let kind =
        |entry: &wire::Affected| match entry.database_specific.as_ref()?.informational.as_str()? {
            "" => None,
            "unsound" => Some(Informational::Unsound),
            "unmaintained" => Some(Informational::Unmaintained),
            _ => Some(Informational::Notice),
        };
    // An entry with no mark sorts first.
    entries.iter().map(kind).min().flatten()
}

/// The database's own label, which people chose; without one, the highest CVSS rating.
fn severity(record: &wire::Record, entries: &[wire::Affected]) -> Severity {
    let extras = entries.iter().map(|entry| &entry.database_specific);
    let labels = extras.chain([&record.database_specific]).flatten();
    let labelled = labels.filter_map(|extra| from_label(extra.severity.as_str()?)).max();
    let scored = ratings(record, entries).filter_map(|(_, it)| from_label(it.severity().as_str()));
    labelled.or_else(|| scored.max()).unwrap_or(Severity::Unknown)
}

/// Each CVSS vector that can be read, with its text.
fn ratings<'a>(
    record: &'a wire::Record,
    entries: &'a [wire::Affected],
) -> impl Iterator<Item = (&'a str, cvss::Cvss)> {
    let all = entries.iter().map(|entry| &entry.severity).chain([&record.severity]);
    let vectors = all.flatten().flatten().filter_map(|rating| rating.score.as_str());
    vectors.filter_map(|text| Some((text, text.parse().ok()?)))
}

fn from_label(label: &str) -> Option<Severity> {
    match label.to_ascii_lowercase().as_str() {
        "none" | "low" => Some(Severity::Low),
        "moderate" | "medium" => Some(Severity::Moderate),
        "high" => Some(Severity::High),
        "critical" => Some(Severity::Critical),
        _ => None,
    }
}
