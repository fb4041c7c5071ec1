//! The parts of OSV's JSON that lockmend reads. Any list may be missing or null.

use jiff::Timestamp;
use model::{AdvisoryId, Ecosystem};
use serde::Deserialize;
use serde_json::Value;

/// A record, or with `vulns` the API's wrapper around several.
#[derive(Deserialize)]
#[serde(expecting = "an OSV record")]
pub(super) struct Record {
    pub(super) vulns: Option<Vec<Record>>,
    pub(super) id: Option<AdvisoryId>,
    pub(super) modified: Option<String>,
    pub(super) withdrawn: Option<Timestamp>,
    pub(super) aliases: Option<Vec<String>>,
    pub(super) summary: Option<String>,
    pub(super) details: Option<String>,
    pub(super) severity: Option<Vec<Rating>>,
    pub(super) affected: Option<Vec<Affected>>,
    pub(super) database_specific: Option<Extra>,
}

#[derive(Deserialize)]
pub(super) struct Rating {
    #[serde(default)]
    pub(super) score: Value,
}

/// The schema leaves these fields to each database, so no shape of them is an error.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Extra {
    pub(super) severity: Value,
    pub(super) cwe_ids: Value,
    pub(super) cwes: Value,
    pub(super) informational: Value,
}

#[derive(Deserialize)]
pub(super) struct Affected {
    pub(super) package: Option<Package>,
    pub(super) versions: Option<Vec<String>>,
    pub(super) ranges: Option<Vec<Range>>,
    pub(super) severity: Option<Vec<Rating>>,
    pub(super) database_specific: Option<Extra>,
}

#[derive(Deserialize)]
pub(super) struct Package {
    ecosystem: String,
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct Range {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) events: Vec<Event>,
}

/// The schema allows one field in each event; files that people write often have two.
#[derive(Deserialize)]
pub(super) struct Event {
    pub(super) introduced: Option<String>,
    pub(super) fixed: Option<String>,
    pub(super) last_affected: Option<String>,
    pub(super) limit: Option<String>,
}

impl Package {
    /// `Debian` includes each of its releases, such as `Debian:12`. npm has none.
    pub(super) fn is_in(&self, ecosystem: Ecosystem) -> bool {
        let family = self.ecosystem.split_once(':').filter(|_| ecosystem != Ecosystem::NPM);
        let is_named = |name: &str| name.eq_ignore_ascii_case(ecosystem.osv_name());
        is_named(&self.ecosystem) || family.is_some_and(|(family, _)| is_named(family))
    }
}
