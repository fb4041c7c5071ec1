//! Which findings a command is about.

use advisories::Advisories;
use model::{AdvisoryId, Finding, Severity};
use report::Ignored;
use serde::{Deserialize, Serialize};

use crate::settings::ProjectSettings;
use crate::stored::Sighting;
use crate::{Error, Project};

vocab::identifier!(
    /// The command of a package manager, such as `pnpm`.
    ManagerName,
    |name| {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        if !name.is_empty() && name.bytes().all(is_plain) { Ok(()) } else { Err("expected lowercase letters, digits and dashes") }
    }
);

/// The default is every finding that the project does not ignore.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Selection {
    /// The manager whose lockfile counts, where the project has several.
    pub manager: Option<ManagerName>,
    /// Advisory ids, package names or `name@version`. If there are any, a finding must match one.
    pub only: Vec<String>,
    /// Leaves out findings that are rated lower. Unrated findings stay.
    pub min_severity: Option<Severity>,
    /// Leaves out findings that only development dependencies lead to.
    pub omit_dev: bool,
}

/// A project's findings, by what became of them.
#[derive(Default)]
pub(crate) struct Selected {
    pub(crate) findings: Vec<Sighting>,
    pub(crate) ignored: Vec<Ignored>,
    pub(crate) filtered: usize,
}

impl Selection {
    pub(crate) fn select(&self, sightings: Vec<Sighting>, settings: &ProjectSettings) -> Selected {
        let mut selected = Selected::default();
        for sighting in sightings {
            if !self.admits(&sighting) {
                selected.filtered += 1;
            } else if let Some(ignored) = self.ignored(&sighting, settings) {
                selected.ignored.push(ignored);
            } else {
                selected.findings.push(sighting);
            }
        }
        selected
    }

    fn admits(&self, sighting: &Sighting) -> bool {
        let finding = &sighting.finding;
        let is_named = |name: &String| {
            names_advisory(name, finding) || names_package(name, &finding.key.package)
        };
        (self.only.is_empty() || self.only.iter().any(is_named))
            && !is_below(self.min_severity, finding)
            && !(self.omit_dev && is_omissible(sighting))
    }

    /// The finding with the project's reason, if the project sets it aside.
    fn ignored(&self, sighting: &Sighting, settings: &ProjectSettings) -> Option<Ignored> {
        let finding = &sighting.finding;
        let reason = match settings.ignores.ignoring(finding, sighting.dev) {
            // Asking for an advisory by its id outranks the project's wish to ignore it.
            _ if self.only.iter().any(|name| names_advisory(name, finding)) => return None,
            Some(ignore) => ignore.reason.clone(),
            None if self.min_severity.is_none() && is_below(settings.min_severity, finding) => {
                Some("lockmend.toml sets a higher min-severity".to_owned())
            }
            None if settings.omits_dev && is_omissible(sighting) => {
                Some("lockmend.toml omits development dependencies".to_owned())
            }
            None => return None,
        };
        Some(Ignored { finding: finding.clone(), reason })
    }

    /// The names that are neither a locked package nor a known advisory.
    pub(crate) async fn unknown_names(
        &self,
        project: &dyn Project,
        findings: &[Sighting],
        advisories: &Advisories,
    ) -> Result<Vec<String>, Error> {
        let mut unknown = Vec::new();
        for name in &self.only {
            let is_seen = findings.iter().any(|seen| names_advisory(name, &seen.finding))
                || project.packages().iter().any(|package| names_package(name, package));
            if is_seen {
                continue;
            }
            match name.parse::<AdvisoryId>() {
                Ok(id) if !advisories.packages_affected_by(&id).await?.is_empty() => {}
                _ => unknown.push(name.clone()),
            }
        }
        Ok(unknown)
    }
}

fn is_below(least: Option<Severity>, finding: &Finding) -> bool {
    finding.severity != Severity::Unknown && least.is_some_and(|least| finding.severity < least)
}

/// Malware runs on a developer's machine too.
fn is_omissible(sighting: &Sighting) -> bool {
    sighting.dev && !sighting.finding.malware
}

pub(crate) fn names_advisory(name: &str, finding: &Finding) -> bool {
    finding.ids().any(|id| id.as_str().eq_ignore_ascii_case(name))
}

pub(crate) fn names_package(name: &str, package: &model::PackageId) -> bool {
    name.strip_prefix(package.name.as_str()).is_some_and(|rest| {
        rest.is_empty() || rest.strip_prefix('@') == Some(&package.version.to_string())
    })
}
