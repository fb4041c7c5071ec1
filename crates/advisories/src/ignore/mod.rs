//! Findings that a project has chosen to set aside. This module does no I/O.

mod osv_scanner;

use jiff::civil::Date;
use model::{AdvisoryId, Ecosystem, Finding, PackageId, Version};
use regex::bytes::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Error;

/// One `[[ignore]]` table of `lockmend.toml`: an `id`, a `package` (`name` or `name@version`) or
/// both, and optionally `until` and `reason`.
///
/// Entries of `osv-scanner.toml` are described in the same terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ignore {
    /// The advisory, by its id or any alias, in any letter case.
    pub id: Option<AdvisoryId>,
    /// The package.
    pub package: Option<String>,
    /// The first day on which it no longer applies.
    #[serde(deserialize_with = "optional_date")]
    pub until: Option<Date>,
    /// Why, as untrusted text.
    pub reason: Option<String>,
}

/// A project's ignores on one day.
#[derive(Debug, Clone)]
pub struct Ignores {
    today: Date,
    ecosystem: Ecosystem,
    rules: Vec<Rule>,
}

#[derive(Debug, Clone)]
struct Rule {
    ignore: Ignore,
    names: Names,
    version: Option<Version>,
    is_dev_only: bool,
}

#[derive(Debug, Clone)]
enum Names {
    Any,
    Exactly(String),
    Matching(Regex),
}

impl Ignores {
    /// No ignores yet. Those added later apply if they have not expired by `today`.
    pub fn new(today: Date) -> Self {
        Self { today, ecosystem: Ecosystem::NPM, rules: Vec::new() }
    }

    /// Reads the ignores that are added after this as those of `ecosystem`, in place of npm.
    #[must_use]
    pub fn in_ecosystem(self, ecosystem: Ecosystem) -> Self {
        Self { ecosystem, ..self }
    }

    /// Adds the entries of an `osv-scanner.toml`.
    pub fn add_osv_scanner(&mut self, text: &str) -> Result<(), Error> {
        self.rules.extend(osv_scanner::parse(text, self.ecosystem)?);
        Ok(())
    }

    /// Adds one of `lockmend.toml`'s, which must name an advisory or a valid package.
    pub fn add(&mut self, ignore: Ignore) -> Result<(), vocab::InvalidValue> {
        let (names, version) = match (ignore.package.as_deref(), &ignore.id) {
            (None, None) => {
                let rule = "expected an `id`, a `package` or both";
                return Err(vocab::InvalidValue::new("table", "[[ignore]]", rule));
            }
            (None, Some(_)) => (Names::Any, None),
            (Some(package), _) => {
                let release = package.rsplit_once('@').filter(|(name, _)| !name.is_empty());
                let name =
                    self.ecosystem.package_name(release.map_or(package, |(name, _)| name))?;
                let version = release.map(|(_, version)| self.ecosystem.version(version));
                (Names::Exactly(name.to_string()), version.transpose()?)
            }
        };
        self.rules.push(Rule { ignore, names, version, is_dev_only: false });
        Ok(())
    }

    /// Whether there are none, expired or not.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Whether a fix may bring `finding` in, since it would be ignored wherever it stood.
    pub fn admit(&self, finding: &Finding) -> bool {
        !finding.malware && self.ignoring(finding, false).is_some()
    }

    /// The ignore that sets `finding` aside. `is_dev` says that only development needs its package.
    pub fn ignoring(&self, finding: &Finding, is_dev: bool) -> Option<&Ignore> {
        self.matching(finding, is_dev).find(|it| it.until.is_none_or(|until| self.today < until))
    }

    /// The ignore that would set `finding` aside if it had not expired, when no other does.
    pub fn expired(&self, finding: &Finding, is_dev: bool) -> Option<&Ignore> {
        let latest = self.matching(finding, is_dev).max_by_key(|ignore| ignore.until);
        latest.filter(|_| self.ignoring(finding, is_dev).is_none())
    }

    fn matching(&self, finding: &Finding, is_dev: bool) -> impl Iterator<Item = &Ignore> {
        self.rules.iter().filter(move |rule| rule.matches(finding, is_dev)).map(|rule| &rule.ignore)
    }
}

impl Rule {
    fn matches(&self, finding: &Finding, is_dev: bool) -> bool {
        let PackageId { name, version } = &finding.key.package;
        let is_known_as =
            |id: &AdvisoryId| finding.ids().any(|it| it.as_str().eq_ignore_ascii_case(id.as_str()));
        let is_named = match &self.names {
            Names::Any => true,
            Names::Exactly(exact) => exact == name.as_str(),
            Names::Matching(pattern) => pattern.is_match(name.as_str().as_bytes()),
        };
        is_named
            && self.ignore.id.as_ref().is_none_or(is_known_as)
            && self.version.as_ref().is_none_or(|only| only == version)
            && (is_dev || !self.is_dev_only)
    }
}

/// A TOML date, with or without a time, or the same in quotes.
fn optional_date<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Date>, D::Error> {
    let text = match Option::deserialize(from)? {
        None => return Ok(None),
        Some(toml::Value::String(text)) => text,
        Some(other) => other.to_string(),
    };
    let day = text.split(['T', 't', ' ']).next().unwrap_or_default();
    day.parse().map(Some).map_err(|_| D::Error::custom("expected a date such as 2030-01-31"))
}
