//! Made-up advisories, as OSV records.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::project::write;

/// Declares a high-severity advisory on the npm package `name`. Give it a range or versions.
pub fn advisory(id: &str, name: &str) -> Advisory {
    Advisory(json!({
        "schema_version": "1.6.0",
        "id": id,
        "modified": "2020-01-01T00:00:00Z",
        "published": "2020-01-01T00:00:00Z",
        "summary": format!("A made-up flaw in {name}"),
        "aliases": [],
        "affected": [{
            "package": { "ecosystem": "npm", "name": name },
            "ranges": [],
            "versions": [],
        }],
        "database_specific": { "severity": "HIGH" },
    }))
}

/// One OSV record.
#[derive(Debug, Clone)]
#[must_use]
pub struct Advisory(Value);

impl Advisory {
    /// Affects every version below `fixed`.
    pub fn fixed(self, fixed: &str) -> Self {
        self.between("0", fixed)
    }

    /// Affects the versions from `introduced` up to, but not including, `fixed`.
    pub fn between(self, introduced: &str, fixed: &str) -> Self {
        self.range(&json!([{ "introduced": introduced }, { "fixed": fixed }]))
    }

    /// Affects `introduced` and every later version; `"0"` means all.
    pub fn since(self, introduced: &str) -> Self {
        self.range(&json!([{ "introduced": introduced }]))
    }

    /// Affects this one version.
    pub fn version(self, version: &str) -> Self {
        self.push("/affected/0/versions", version.into())
    }

    /// Adds an alias, such as a CVE id.
    pub fn alias(self, id: &str) -> Self {
        self.push("/aliases", id.into())
    }

    /// Sets the severity: `LOW`, `MODERATE`, `HIGH` or `CRITICAL`.
    pub fn severity(self, severity: &str) -> Self {
        self.field("database_specific", json!({ "severity": severity }))
    }

    /// Makes it one on the crate of that name.
    pub fn on_crate(mut self) -> Self {
        self.0["affected"][0]["package"]["ecosystem"] = "crates.io".into();
        self
    }

    /// Marks it as informational, such as `unmaintained`.
    pub fn informational(mut self, kind: &str) -> Self {
        self.0["affected"][0]["database_specific"] = json!({ "informational": kind });
        self
    }

    /// Sets any top-level field.
    pub fn field(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0[key] = value.into();
        self
    }

    /// The record.
    pub fn json(&self) -> &Value {
        &self.0
    }

    fn range(self, events: &Value) -> Self {
        self.push("/affected/0/ranges", json!({ "type": "SEMVER", "events": events }))
    }

    fn push(mut self, pointer: &str, value: Value) -> Self {
        self.0.pointer_mut(pointer).and_then(Value::as_array_mut).expect("a list").push(value);
        self
    }
}

/// A temporary folder of OSV files, one for each record.
pub struct AdvisoryFolder(TempDir);

impl AdvisoryFolder {
    /// Writes `advisories`.
    pub fn new(advisories: impl IntoIterator<Item = Advisory>) -> Self {
        let folder = Self(TempDir::new().expect("a temporary folder"));
        for advisory in advisories {
            folder.add(&advisory);
        }
        folder
    }

    /// Writes one more, as `<id>.json`.
    pub fn add(&self, advisory: &Advisory) {
        let id = advisory.0["id"].as_str().expect("a record has an id");
        write(&self.path().join(format!("{id}.json")), format!("{:#}\n", advisory.0));
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
