//! A run, for people.

use vocab::RunId;

use super::page::{self, BAD, BOLD, DIM, GOOD, PLAIN, Page, WARNING};
use crate::advice::Advice;
use crate::checks::Cure;
use crate::{Listing, Reason, Receipt, Remaining, Report, Run, RunState, Sighting, advice, words};

/// What was fixed, which checks ran, what is left and what to do next.
pub fn run(run: &Run) -> String {
    report(&run.clone().into())
}

/// The same, with what the checks showed.
pub fn report(run: &Report) -> String {
    let outcome = &run.outcome;
    let mut page = Page::default();
    let (planned, left): (Vec<_>, Vec<_>) =
        outcome.remaining.iter().partition(|left| left.reason == Reason::Planned);

    if let Some(warning) = advice::malware_warning(outcome) {
        page.say(0, BAD, &warning).gap();
    }
    let is_dry_run = run.reason.as_ref().is_some_and(|it| it.as_str() == Reason::Planned.id());
    if !planned.is_empty() || is_dry_run && !outcome.moves.is_empty() {
        let findings = words::count(planned.len(), "finding");
        page.say(0, BOLD, &format!("Dry run: these moves should fix {findings}."));
        moves(&mut page, run, planned.iter().map(|left| &left.sighting));
        page.gap().next(0, &format!("To check and deliver them: {}", run.go_on()));
    } else if !outcome.fixed.is_empty() || !outcome.moves.is_empty() {
        page.say(0, GOOD, &format!("Fixed {}.", words::count(outcome.fixed.len(), "finding")));
        moves(&mut page, run, &outcome.fixed);
    }
    if !outcome.pruned.is_empty() {
        page.say(0, GOOD, &format!("Removed {}.", words::count(outcome.pruned.len(), "override")));
        page.gap().table(2, outcome.pruned.iter().map(|selector| [(PLAIN, selector.clone())]));
    }
    page.gap();
    for sentence in
        words::passed_over(outcome).into_iter().chain(words::checks(&outcome.gates, &run.checks))
    {
        page.say(0, PLAIN, &sentence);
    }
    for warning in run.warnings().into_iter().chain(words::timeouts(&outcome.failures)) {
        page.say(0, WARNING, &warning);
    }
    if let Some(warning) = words::model_edits(outcome) {
        page.say(0, WARNING, &warning);
    }
    for sentence in outcome.repair.iter().flat_map(crate::Repair::account) {
        page.say(0, PLAIN, &sentence);
    }
    if let Some(missing) = words::unprotected(&outcome.unprotected) {
        page.say(0, WARNING, &missing);
    }
    if let Some(unchecked) = words::unchecked(&outcome.unchecked) {
        page.say(0, WARNING, &unchecked);
    }
    remaining(&mut page, run, &left);
    delivery(&mut page, run);
    standing(&mut page, run);
    page.finish()
}

fn moves<'a>(page: &mut Page, run: &'a Run, cleared: impl IntoIterator<Item = &'a Sighting>) {
    let heading = ["package", "from", "to", "how", "clears"].map(|word| (DIM, word.to_owned()));
    let rows = words::move_rows(&run.outcome, cleared).into_iter().map(|row| {
        let findings = || row.clears.iter().map(|sighting| &sighting.finding);
        let (to, how) = row.moved.map_or_else(
            || ("-".to_owned(), "dropped"),
            |moved| (moved.to.to_string(), words::strategy(moved.strategy)),
        );
        [
            (BOLD, row.package.name.to_string()),
            (PLAIN, row.package.version.to_string()),
            (PLAIN, to),
            (PLAIN, how.to_owned()),
            (page::urgency(findings()), words::worst(findings())),
        ]
    });
    page.gap().table(2, std::iter::once(heading).chain(rows));
}

fn remaining(page: &mut Page, run: &Report, left: &[&Remaining]) {
    if left.is_empty() {
        return;
    }
    page.gap().say(0, BOLD, &format!("Left: {}.", words::count(left.len(), "finding")));
    let copies = advice::by_copy(left.iter().copied(), run);
    for (Advice { why, next }, group) in words::grouped(&copies, |(advice, ..)| advice) {
        page.gap();
        for (_, lead, all) in &group {
            let (findings, package) =
                (all.iter().map(|it| &it.sighting.finding), &lead.sighting.finding.key.package);
            let line =
                format!("{} {}: {}", package.name, package.version, words::tally(findings.clone()));
            page.say(2, page::urgency(findings).bold(), &line);
        }
        let (_, lead, all) = group[0];
        page.say(4, PLAIN, why);
        if let Some(failure) = all.iter().find_map(|it| advice::failure_behind(it, run)) {
            failing_lines(page, &failure.excerpt);
        }
        page.next(4, next);
        if let Some(Cure { flag: Some(_), advice: Some(advice), settings, .. }) =
            advice::cure(lead, run)
        {
            page.say(4, PLAIN, &advice);
            for line in settings {
                page.line(6, PLAIN, &line);
            }
        }
        let without = advice::approve(run, "failing-baseline");
        if matches!(lead.reason, Reason::BaselineFailing(_)) && *next != without {
            page.next(4, &format!("To deliver if nothing is seen to be worse: {without}"));
        }
    }
}

/// An excerpt starts just before the first sign of trouble, and ends with how the command did.
fn failing_lines(page: &mut Page, excerpt: &str) {
    const SHOWN: usize = 10;
    let mut lines = excerpt.lines();
    let last = lines.next_back();
    for line in lines.take(SHOWN).chain(last) {
        page.line(6, DIM, &format!("| {line}"));
    }
}

fn delivery(page: &mut Page, run: &Run) {
    let files = words::files(&run.outcome.files);
    page.gap();
    match &run.receipt {
        // A run that is rejected or fails delivers nothing more, and takes nothing back.
        Some(Receipt::WorkingTree { .. }) if run.state == RunState::FailedUnrecoverable => {
            let stays = format!("Its earlier change to {files} is left in place. To take it back:");
            page.say(0, PLAIN, &stays).command(0, &format!("lockmend undo {}", run.id))
        }
        Some(Receipt::WorkingTree { install }) => {
            page.say(0, PLAIN, &format!("Wrote {files}. To update the installed packages:"));
            page.command(0, install)
        }
        Some(Receipt::Branch { name, .. }) => {
            page.say(0, PLAIN, &format!("Committed {files} to the branch {name}."))
        }
        Some(Receipt::File(path)) => {
            page.say(0, PLAIN, &format!("Wrote a patch for {files} to {}.", path.display()))
        }
        Some(Receipt::Stdout) => page.say(0, PLAIN, &format!("Printed a patch for {files}.")),
        None if !run.outcome.files.is_empty() => {
            let patch = run.folder.join("patch.diff");
            page.say(0, WARNING, &format!("Not delivered. The patch is {}", patch.display()))
        }
        Some(Receipt::Nothing) | None => page.say(0, PLAIN, "The project is unchanged."),
    };
}

fn standing(page: &mut Page, run: &Run) {
    let id = &run.id;
    let file = |name| run.folder.join(name).display().to_string();
    page.gap();
    if let Some(time) = words::time(&run.outcome.time) {
        page.say(0, DIM, &time);
    }
    match run.state {
        RunState::Completed => {
            page.say(0, DIM, &format!("Run {id} is complete. Report: {}", file("report.md")))
        }
        RunState::AwaitingHumanReview => page.say(
            0,
            WARNING,
            &format!("Run {id} awaits review. Hand-off: {}", file("handoff.md")),
        ),
        RunState::FailedUnrecoverable => {
            let reason = run.reason.as_ref().map(ToString::to_string);
            let why = run.detail.clone().or(reason).unwrap_or_default();
            page.say(0, BAD, &format!("Run {id} failed: {why}"))
        }
        RunState::NeedsPlan
        | RunState::PlanReady
        | RunState::PatchApplied
        | RunState::GateFailedRetryable => {
            page.say(0, WARNING, &format!("Run {id} is unfinished ({}).", state(run.state)))
        }
    };
}

/// The chain of a run whose record verified.
pub fn verification(run: &RunId, chain: &[RunState]) -> String {
    let mut page = Page::default();
    let rows = words::count(chain.len(), "row");
    page.say(0, GOOD, &format!("The record of run {run} verifies: {rows}."));
    let numbered = (1..).zip(chain).map(|(number, &reached): (u32, _)| {
        [(DIM, number.to_string()), (PLAIN, state(reached).to_owned())]
    });
    page.table(2, numbered);
    page.finish()
}

fn state(state: RunState) -> &'static str {
    match state {
        RunState::NeedsPlan => "needs a plan",
        RunState::PlanReady => "plan ready",
        RunState::PatchApplied => "patch applied",
        RunState::GateFailedRetryable => "gate failed",
        RunState::AwaitingHumanReview => "awaits review",
        RunState::Completed => "completed",
        RunState::FailedUnrecoverable => "failed",
    }
}

/// The list of runs.
pub fn runs(runs: &[Listing]) -> String {
    let mut page = Page::default();
    if runs.is_empty() {
        page.say(0, PLAIN, "No runs yet.");
        return page.finish();
    }
    let heading = ["run", "state", "project"].map(|word| (DIM, word.to_owned()));
    let rows = runs.iter().map(|listing| {
        let style = match listing.state {
            RunState::Completed => GOOD,
            RunState::FailedUnrecoverable => BAD,
            _ => WARNING,
        };
        let project = listing.project.as_deref().unwrap_or("(the record does not verify)");
        [
            (PLAIN, listing.run.to_string()),
            (style, state(listing.state).to_owned()),
            (PLAIN, project.to_owned()),
        ]
    });
    page.table(0, std::iter::once(heading).chain(rows));
    page.finish()
}
