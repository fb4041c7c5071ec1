//! A scan, for people.

use super::page::{self, BAD, BOLD, DIM, GOOD, PLAIN, Page, WARNING};
use crate::{Scan, advice, words};

/// Every finding, grouped by release, most urgent first.
pub fn scan(scan: &Scan) -> String {
    let mut page = Page::default();
    for (package, group) in words::grouped(&scan.findings, |seen| &seen.finding.key.package) {
        let dev = if group.iter().all(|seen| seen.dev) { " (dev)" } else { "" };
        page.gap().line(0, BOLD, &format!("{} {}{dev}", package.name, package.version));
        page.say(2, DIM, &group[0].path.join(" > "));
        for finding in group.iter().map(|seen| &seen.finding) {
            let cve = finding.aliases.iter().find(|id| id.as_str().starts_with("CVE-"));
            let cve = cve.map(|cve| format!(" ({cve})")).unwrap_or_default();
            let heading = format!("{:<8}  {}{cve}", words::rating(finding), finding.key.advisory);
            page.line(2, page::urgency([finding]), &heading);
            if !finding.summary.is_empty() {
                page.say(12, PLAIN, &finding.summary);
            }
        }
        if group.iter().any(|seen| seen.finding.malware) {
            page.say(2, BAD, advice::MALWARE);
        }
    }
    conclude(&mut page, scan, "No known findings");
    if !scan.findings.is_empty() {
        page.gap().command(0, "lockmend fix");
    }
    page.finish()
}

/// What `fix` says of a scan in which it has nothing to target.
pub fn nothing_to_fix(scan: &Scan) -> String {
    let mut page = Page::default();
    for sentence in words::ignored(&scan.ignored) {
        page.say(0, WARNING, &sentence);
    }
    conclude(&mut page, scan, "Nothing to fix");
    page.finish()
}

/// The verdict, with everything that it does not cover.
fn conclude(page: &mut Page, scan: &Scan, clean: &str) {
    if !scan.unchecked.is_empty() {
        page.gap().say(0, WARNING, "Not checked:");
        for unchecked in &scan.unchecked {
            page.say(2, PLAIN, &format!("{}: {}", unchecked.package, unchecked.reason));
        }
    }
    let subject = &scan.subject;
    let among = words::count(scan.packages, "package");
    let among = format!("among {among} in {} ({})", subject.lockfile, subject.manager);
    page.gap();
    if scan.findings.is_empty() {
        page.say(0, GOOD, &format!("{clean} {among}."));
    } else {
        let found = words::count(scan.findings.len(), "finding");
        let tally = words::tally(scan.findings.iter().map(|seen| &seen.finding));
        page.say(0, BOLD, &format!("{found} {among}: {tally}."));
    }
    if !scan.ignored.is_empty() {
        let ignored = words::count(scan.ignored.len(), "finding");
        page.say(0, PLAIN, &format!("The project's configuration ignores {ignored}."));
    }
    if scan.filtered > 0 {
        let filtered = words::count(scan.filtered, "finding");
        page.say(0, PLAIN, &format!("This command's filters leave out {filtered}."));
    }
    page.say(0, DIM, &format!("Advisories: {}.", subject.advisories));
}
