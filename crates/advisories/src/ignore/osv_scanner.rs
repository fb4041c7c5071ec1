//! Reads the ignores of `osv-scanner.toml`.

use jiff::civil::Date;
use model::{AdvisoryId, Ecosystem};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::{Table, Value};

use super::{Ignore, Names, Rule, optional_date};
use crate::Error;
use crate::error::brief;

const MOST_BYTES: usize = 1 << 20;

/// A few bytes of pattern can compile to megabytes, and the file comes from the project.
const MOST_PATTERNS: usize = 1000;
const MOST_COMPILED_BYTES: usize = 64 << 10;

/// Keys are in lower case here, since osv-scanner takes them in any. Other tables are not ours.
#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    ignoredvulns: Vec<IgnoredVuln>,
    packageoverrides: Vec<PackageOverride>,
}

/// Unknown keys are refused: a misspelt one would make an ignore wider or longer than was meant.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IgnoredVuln {
    id: AdvisoryId,
    #[serde(default, deserialize_with = "optional_date")]
    ignoreuntil: Option<Date>,
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PackageOverride {
    name: String,
    nameisregex: bool,
    version: String,
    ecosystem: String,
    group: String,
    ignore: bool,
    vulnerability: Vulnerability,
    #[serde(rename = "license")]
    _license: IgnoredAny,
    #[serde(deserialize_with = "optional_date")]
    effectiveuntil: Option<Date>,
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Vulnerability {
    ignore: bool,
}

pub(super) fn parse(text: &str, ecosystem: Ecosystem) -> Result<Vec<Rule>, Error> {
    if text.len() > MOST_BYTES {
        return Err(invalid("it is over the limit of 1 MiB"));
    }
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        invalid(format!("{} on line {line}", error.message()))
    })?;
    let file: File = lower_keys(Value::Table(table)).try_into().map_err(invalid)?;
    if file.packageoverrides.iter().filter(|entry| entry.nameisregex).count() > MOST_PATTERNS {
        return Err(invalid("it is over the limit of 1,000 regular expressions"));
    }

    let mut rules = Vec::new();
    for IgnoredVuln { id, ignoreuntil: until, reason } in file.ignoredvulns {
        let ignore = Ignore { id: Some(id), package: None, until, reason };
        rules.push(Rule { ignore, names: Names::Any, version: None, is_dev_only: false });
    }
    for entry in file.packageoverrides {
        rules.extend(entry.into_rule(ecosystem)?);
    }
    Ok(rules)
}

impl PackageOverride {
    /// `None` if the entry can hide no finding of ours. An empty field matches anything.
    fn into_rule(self, ecosystem: Ecosystem) -> Result<Option<Rule>, Error> {
        let version = ecosystem.version(&self.version).ok();
        let applies = (self.ignore || self.vulnerability.ignore)
            && ["", ecosystem.osv_name()].contains(&self.ecosystem.as_str())
            && matches!(self.group.as_str(), "" | "dev")
            && (self.version.is_empty() || version.is_some());
        if !applies {
            return Ok(None);
        }
        let package = Some(self.name).filter(|name| !name.is_empty());
        let names = match &package {
            None => Names::Any,
            Some(pattern) if self.nameisregex => Names::Matching(whole_name(pattern)?),
            Some(name) => Names::Exactly(name.clone()),
        };
        let ignore = Ignore { id: None, package, until: self.effectiveuntil, reason: self.reason };
        Ok(Some(Rule { ignore, names, version, is_dev_only: self.group == "dev" }))
    }
}

/// Matches the whole of a name, which is always ASCII.
fn whole_name(pattern: &str) -> Result<Regex, Error> {
    let compile =
        |text: &str| RegexBuilder::new(text).unicode(false).size_limit(MOST_COMPILED_BYTES).build();
    // Checked alone first, or a stray parenthesis could undo the anchors.
    compile(pattern)
        .and_then(|_| compile(&format!("^(?:{pattern})$")))
        .map_err(|_| invalid(format!("`{pattern}` is not a regular expression, or is too large")))
}

fn lower_keys(value: Value) -> Value {
    match value {
        Value::Array(items) => Value::Array(items.into_iter().map(lower_keys).collect()),
        Value::Table(table) => Value::Table(
            table.into_iter().map(|(key, value)| (key.to_lowercase(), lower_keys(value))).collect(),
        ),
        other => other,
    }
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::Ignores(brief(&problem.to_string()))
}
