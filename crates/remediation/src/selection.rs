//! Which findings a command is about.

use advisories::{Advisories, Ignores};
use model::{AdvisoryId, Finding, Severity};
use report::Ignored;
use serde::{Deserialize, Serialize};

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
    pub(crate) fn select(&self, sightings: Vec<Sighting>, ignores: &Ignores) -> Selected {
        let mut selected = Selected::default();
        for sighting in sightings {
            let finding = &sighting.finding;
            // Asking for an advisory by its id outranks the project's wish to ignore it.
            let is_asked_for = self.only.iter().any(|name| names_advisory(name, finding));
            let ignore = ignores.ignoring(finding, sighting.dev).filter(|_| !is_asked_for);
            if !self.admits(&sighting) {
                selected.filtered += 1;
            } else if let Some(ignore) = ignore {
                let reason = ignore.reason.clone();
                selected.ignored.push(Ignored { finding: sighting.finding, reason });
            } else {
                selected.findings.push(sighting);
            }
        }
        selected
    }

    fn admits(&self, Sighting { finding, dev, .. }: &Sighting) -> bool {
        let is_named = |name: &String| {
            names_advisory(name, finding) || names_package(name, &finding.key.package)
        };
        let is_minor = finding.severity != Severity::Unknown
            && self.min_severity.is_some_and(|least| finding.severity < least);
        // Malware runs on a developer's machine too.
        let is_omitted = self.omit_dev && *dev && !finding.malware;
        (self.only.is_empty() || self.only.iter().any(is_named)) && !is_minor && !is_omitted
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

pub(crate) fn names_advisory(name: &str, finding: &Finding) -> bool {
    finding.ids().any(|id| id.as_str().eq_ignore_ascii_case(name))
}

pub(crate) fn names_package(name: &str, package: &model::PackageId) -> bool {
    name.strip_prefix(package.name.as_str()).is_some_and(|rest| {
        rest.is_empty() || rest.strip_prefix('@') == Some(&package.version.to_string())
    })
}
