//! The sections on what a change clears and what it brings in.

use model::{Changelog, Details, Finding};

use super::document::{Document, code, escaped};
use crate::{Sighting, details, words};

/// A pull request's body has room for little more.
const MOST_CHANGELOG_BYTES: usize = 12_000;

/// A link to the advisory, and its rating.
pub(super) fn advisory(finding: &Finding) -> String {
    let id = &finding.key.advisory;
    format!("[{}]({}) {}", escaped(id.as_str()), words::advisory_url(id), words::rating(finding))
}

pub(super) fn advisories(document: &mut Document, cleared: &[&Sighting]) {
    let groups = words::grouped(cleared.iter().map(|it| &it.finding), |it| &it.key.advisory);
    if groups.is_empty() {
        return;
    }
    let rows = groups.iter().map(|(_, findings)| {
        let finding = findings[0];
        let cves = finding.ids().filter(|id| id.as_str().starts_with("CVE-"));
        let cves: Vec<_> = cves.map(|id| escaped(id.as_str())).collect();
        let package = code(finding.key.package.name.as_str());
        [advisory(finding), cves.join("<br>"), package, escaped(&finding.summary)]
    });
    document.section("Advisories", &words::worst(groups.iter().map(|(_, it)| it[0])), |section| {
        section.table(["Advisory", "CVE", "Package", "Title"], rows);
    });
}

pub(super) fn arrivals(document: &mut Document, details: &Details) {
    let Details { new_packages, overrides, indirect_majors, notices, .. } = details;
    let counts = [
        (new_packages.len(), "new package"),
        (overrides.len(), "override"),
        (indirect_majors.len(), "indirect major"),
        (notices.len(), "notice"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let gist = words::list(counts.map(|(count, noun)| words::count(*count, noun)));
    let not_vetted = details::not_vetted(details);
    if gist.is_empty() && not_vetted.is_none() {
        return;
    }
    let new = words::list(new_packages.iter().map(|it| code(it.as_str())));
    let new = (!new.is_empty()).then(|| format!("New packages: {new}"));
    let overrides = overrides.iter().map(|it| {
        let parents = words::list(it.parents.iter().map(|parent| code(&parent.to_string())));
        format!("Override: {} under {parents}", code(&it.release.to_string()))
    });
    let majors = indirect_majors.iter().map(|it| {
        let dev = if it.dev { " (dev)" } else { "" };
        format!("**Major**: {}{dev}", escaped(&details::indirect_major(it)))
    });
    let notices = notices.iter().map(details::notice).chain(not_vetted).map(|it| escaped(&it));
    document.section("What comes in", &gist, |section| {
        section.bullets(new.into_iter().chain(overrides).chain(majors).chain(notices));
    });
}

pub(super) fn changelogs(document: &mut Document, changelogs: &[Changelog]) {
    if changelogs.is_empty() {
        return;
    }
    let mut room = MOST_CHANGELOG_BYTES;
    document.fold("Changelogs", &words::count(changelogs.len(), "package"), |section| {
        for Changelog { release, lines, url, .. } in changelogs {
            let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.:/".contains(it);
            let url =
                url.as_ref().filter(|it| it.starts_with("https://") && it.chars().all(is_plain));
            let link = url.map(|url| format!(": [releases]({url})")).unwrap_or_default();
            section.paragraph(&format!("{}{link}", code(&release.to_string())));
            let text = lines.join("\n");
            if let Some(left) = room.checked_sub(text.len()).filter(|_| !text.is_empty()) {
                section.block("text", &text);
                room = left;
            }
        }
    });
}
