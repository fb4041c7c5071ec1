//! The projects of one repository, for people.

use super::page::{BAD, BOLD, DIM, Page};
use super::scan::{fitted, outlook, summary};
use crate::{Part, Projects, Ranked, text, words};

/// Each project's scan, and the totals. Unless it `lists_all`, the projects share one screen.
pub fn scans(projects: &Projects, lists_all: bool) -> String {
    let parts = projects.0.iter().map(|(_, part)| part);
    let all =
        parts.filter_map(|part| if let Part::Scanned(it) = part { Some(&**it) } else { None });
    let all: Vec<_> = all.collect();
    let findings = words::count(all.iter().map(|it| it.findings.len()).sum(), "finding");
    let whole = each(projects, text::listing, &findings);
    if lists_all {
        return whole;
    }
    fitted(whole, all.len(), |rows| {
        each(projects, |it| summary(it, rows), &findings) + &outlook(&all)
    })
}

/// Each project's run, and the totals.
pub fn fixes(projects: &Projects) -> String {
    let outcomes = || projects.runs().map(|(_, run)| &run.outcome);
    let fixed = words::count(outcomes().map(|it| it.fixed.len()).sum(), "finding");
    let left: usize = outcomes().map(|it| it.remaining.len()).sum();
    each(projects, |it| text::nothing_to_fix(it), &format!("{fixed} fixed and {left} left"))
}

/// One branch of `--split`, with its runs.
pub fn split(branch: &str, projects: &Projects) -> String {
    let mut page = Page::default();
    page.line(0, BOLD, &format!("=== Branch {branch}")).gap().append(&match &projects.0[..] {
        [(_, Part::Scanned(it))] => text::nothing_to_fix(it),
        [(_, Part::Ran(it))] => text::report(it),
        _ => fixes(projects),
    });
    page.gap();
    page.finish()
}

fn each(projects: &Projects, scan: impl Fn(&Ranked) -> String, total: &str) -> String {
    let (mut page, mut failed) = (Page::default(), Vec::new());
    for (folder, part) in &projects.0 {
        page.gap().line(0, BOLD, &format!("== {folder}"));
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
