//! The projects of one repository, for people.

use super::page::{BAD, BOLD, DIM, Page};
use crate::{Part, Projects, Scan, text, words};

/// Each project's scan, and the totals.
pub fn scans(projects: &Projects) -> String {
    let found = |part: &Part| if let Part::Scanned(scan) = part { scan.findings.len() } else { 0 };
    let findings = words::count(projects.0.iter().map(|(_, part)| found(part)).sum(), "finding");
    each(projects, text::scan, &findings)
}

/// Each project's run, and the totals.
pub fn fixes(projects: &Projects) -> String {
    let outcomes = || projects.runs().map(|(_, run)| &run.outcome);
    let fixed = words::count(outcomes().map(|it| it.fixed.len()).sum(), "finding");
    let left: usize = outcomes().map(|it| it.remaining.len()).sum();
    each(projects, text::nothing_to_fix, &format!("{fixed} fixed and {left} left"))
}

fn each(projects: &Projects, scan: fn(&Scan) -> String, total: &str) -> String {
    let (mut page, mut failed) = (Page::default(), Vec::new());
    for (folder, part) in &projects.0 {
        page.gap().line(0, BOLD, &format!("== {folder}")).gap();
        match part {
            Part::Scanned(it) => page.append(&scan(it)),
            Part::Ran(it) => page.append(&text::report(it)),
            Part::Failed { problem, hint } => {
                failed.push(folder);
                page.say(0, BAD, problem).say(0, DIM, hint.as_deref().unwrap_or_default())
            }
        };
    }
    let done = words::count(projects.0.len() - failed.len(), "project");
    page.gap().say(0, BOLD, &format!("In {done}: {total}."));
    if !failed.is_empty() {
        page.say(0, BAD, &format!("Failed: {}.", words::list(failed)));
    }
    page.finish()
}
