//! `report.md`, which reads as a pull request, and `handoff.md`, which briefs a reviewer.

mod arrivals;
mod document;

use std::collections::BTreeSet;

use model::{AdvisoryId, Evidence, GateStatus, Strategy};

use self::arrivals::advisory;
pub(crate) use self::document::escaped;
use self::document::{Document, code, sentence, step};
use crate::words::{self, MoveRow};
use crate::{Failure, Part, Projects, Reason, Report, Run, RunState, advice, evidence};

/// A report with more rows of moves and findings than this folds its sections.
const MOST_OPEN_ROWS: usize = 8;

/// One line that says what the patch does, for a commit or a pull request.
pub fn title(run: &Run) -> String {
    headline(run, &[])
}

/// It names the advisories among `asked_for` that are fixed.
fn headline(run: &Run, asked_for: &[String]) -> String {
    let outcome = &run.outcome;
    let is_asked =
        |id: &&AdvisoryId| asked_for.iter().any(|it| it.eq_ignore_ascii_case(id.as_str()));
    let ids = outcome.fixed.iter().map(|it| it.finding.ids().find(is_asked));
    let (ids, others): (Vec<_>, Vec<_>) = ids.partition(Option::is_some);
    let ids: BTreeSet<_> = ids.into_iter().flatten().map(ToString::to_string).collect();
    let others = (!others.is_empty()).then(|| words::count(others.len(), "more finding"));
    let names = outcome.fixed.iter().map(|fixed| &fixed.finding.key.package.name);
    let names = words::grouped(names, |name| *name);
    let findings = match ids.len() {
        1..=3 => words::list(ids.into_iter().chain(others)),
        _ => words::count(outcome.fixed.len(), "vulnerability finding"),
    };
    match names.as_slice() {
        [] if !outcome.pruned.is_empty() => {
            format!("Remove {}", words::count(outcome.pruned.len(), "unneeded override"))
        }
        [] => "No findings fixed".to_owned(),
        [(name, _)] => format!("Fix {findings} in {name}"),
        several => format!("Fix {findings} in {} packages", several.len()),
    }
}

/// What was fixed and why that version, how it is reached, which checks ran and what is left.
pub fn report(run: &Run) -> String {
    Report::from(run.clone()).markdown()
}

/// The culprits, their logs, what was tried, and the commands that answer the pause.
pub fn handoff(run: &Run) -> String {
    Report::from(run.clone()).handoff()
}

/// The report, followed by the logs of the fixes that were passed over or, if the run awaits
/// review, of all that failed.
pub fn full(run: &Run) -> String {
    Report::from(run.clone()).markdown_with_logs()
}

impl Report {
    /// Like [`title`], and it names the advisories that were asked for.
    pub fn title(&self) -> String {
        headline(self, &self.choices.asked_for)
    }

    /// See [`report`].
    pub fn markdown(&self) -> String {
        whole(self)
    }

    /// See [`handoff`].
    pub fn handoff(&self) -> String {
        briefing(self)
    }

    /// See [`full`].
    pub fn markdown_with_logs(&self) -> String {
        let mut logs = Document::default();
        if self.state == RunState::AwaitingHumanReview {
            failures(&mut logs, &self.outcome.failures);
        } else {
            failures(&mut logs, &self.outcome.passed_over().cloned().collect::<Vec<_>>());
        }
        [whole(self), logs.finish()].join("\n").trim_end().to_owned() + "\n"
    }
}

impl Projects {
    /// Each project's report, under its folder unless it is the only one.
    pub fn markdown(&self) -> String {
        self.joined(whole)
    }

    /// The same as the body of a pull request, whose readers cannot answer the runs.
    pub fn pull_request(&self) -> String {
        self.joined(|run| whole(&Report { is_out_of_reach: true, ..run.clone() }))
    }

    fn joined(&self, whole: impl Fn(&Report) -> String) -> String {
        let mut document = Document::default();
        for (folder, part) in &self.0 {
            if self.0.len() > 1 {
                document.heading(1, &code(folder));
            }
            document.paragraph(&match part {
                Part::Scanned(_) => "Nothing to fix.".to_owned(),
                // The report's first line is its title.
                Part::Ran(report) => whole(report).lines().skip(2).collect::<Vec<_>>().join("\n"),
                Part::Failed { problem, .. } => format!("**Not fixed:** {}", escaped(problem)),
            });
        }
        document.finish()
    }
}

fn whole(run: &Report) -> String {
    let outcome = &run.outcome;
    let mut document = Document::default();
    document.heading(1, &escaped(&run.title()));
    if let Some(warning) = advice::malware_warning(outcome) {
        document.paragraph(&format!("**{}**", escaped(&warning)));
    }
    let planned = outcome.remaining.iter().filter(|left| left.reason == Reason::Planned);
    let cleared: Vec<_> = outcome.fixed.iter().chain(planned.map(|it| &it.sighting)).collect();
    let mut rows = words::move_rows(outcome, cleared.iter().copied());
    rows.sort_by_cached_key(|row| {
        (row.moved.is_none(), row.moved.and_then(|it| run.checks.doubt(it)))
    });
    document.folds = rows.len().max(cleared.len()) + outcome.remaining.len() > MOST_OPEN_ROWS;
    summary(&mut document, run);
    if !rows.is_empty() {
        let title = if outcome.fixed.is_empty() { "Planned moves" } else { "Moves" };
        document.section(title, &words::count(rows.len(), "package"), |section| {
            section.table(
                ["Package", "From", "To", "Evidence", "Why", "Clears", "Reached through"],
                rows.iter().map(|row| cells(row, run)),
            );
            for sentence in words::passed_over(outcome) {
                section.paragraph(&escaped(&sentence));
            }
        });
    }
    arrivals::advisories(&mut document, &cleared);
    arrivals::arrivals(&mut document, &run.details);
    if !outcome.pruned.is_empty() {
        document.heading(2, "Overrides removed").bullets(outcome.pruned.iter().map(|s| code(s)));
    }
    repair(&mut document, run);
    checks(&mut document, run);
    left(&mut document, run);
    if let Some(unchecked) = words::unchecked(&outcome.unchecked) {
        document.paragraph(&escaped(&unchecked));
    }
    arrivals::changelogs(&mut document, &run.details.changelogs);
    let subject = &run.subject;
    let about = format!(
        "Run {} on {} ({}). Advisories: {}. {}",
        run.id,
        subject.lockfile,
        subject.manager,
        subject.advisories,
        words::time(&outcome.time).unwrap_or_default()
    );
    document.paragraph("---").paragraph(&escaped(about.trim_end()));
    document.finish()
}

/// What a reviewer must know without opening any section.
fn summary(document: &mut Document, run: &Report) {
    let outcome = &run.outcome;
    let tests = run.checks.tests.as_ref().map(evidence::tests);
    let ran_on = run.details.ran_on.as_ref().filter(|_| run.checks.runtime.is_none());
    let sentences = (words::checks(&outcome.gates, &run.checks).into_iter())
        .chain(tests)
        .chain(ran_on.map(|it| format!("The checks ran on {it}.")))
        .chain(words::timeouts(&outcome.failures))
        .chain(words::unprotected(&outcome.unprotected));
    let sentences: Vec<_> = sentences.map(|it| sentence(&it)).collect();
    if !sentences.is_empty() {
        document.paragraph(&sentences.join(" "));
    }
    for warning in run.warnings() {
        document.paragraph(&format!("**{}**", escaped(&warning)));
    }
}

/// Why a move goes to its release and no other.
fn why_moved(row: &MoveRow<'_>, run: &Report) -> String {
    let Some(moved) = row.moved else { return "Nothing needs it any more".to_owned() };
    let release = moved.new_release();
    let mut majors = run.details.indirect_majors.iter();
    if let Some(major) = majors.find(|it| it.release == release && it.from == moved.from) {
        return format!("**Major**: {} asks for it", code(&major.parent.to_string()));
    }
    if let Some((tried, failure)) = run.outcome.failure_before(moved) {
        let kind = match moved.strategy {
            Strategy::Relock | Strategy::Bump => "Next choice",
            Strategy::Override => "Override",
            Strategy::Major => "**Breaking**",
            Strategy::Repair => "**Breaking**, with model-written edits to review",
        };
        let (tried, gate) = (escaped(&tried.to.to_string()), words::gate(failure.gate));
        return format!("{kind}: {tried} did not pass the {gate} check");
    }
    let is_chosen = run.choices.chosen.contains(&release);
    let why = match moved.strategy {
        Strategy::Major if is_chosen => "**Breaking**: the release that was asked for",
        Strategy::Relock | Strategy::Bump if is_chosen => "The release that was asked for",
        Strategy::Relock | Strategy::Bump
            if run.choices.gained.iter().any(|it| it.key.package == release) =>
        {
            "Its compatible line has no clean release"
        }
        _ if row.clears.is_empty() => "Another fix needs it to move",
        Strategy::Relock => {
            "Lowest fixed release that its dependents allow and no rule passes over"
        }
        Strategy::Bump => "Lowest fixed release in its compatible line that no rule passes over",
        Strategy::Override => "Override: its parent's range excludes the fix",
        Strategy::Major => "**Breaking**: its compatible line has no fix",
        Strategy::Repair => "**Breaking**, with model-written edits to review",
    };
    why.to_owned()
}

fn cells(row: &MoveRow<'_>, run: &Report) -> [String; 7] {
    let clears: Vec<_> = row.clears.iter().map(|seen| advisory(&seen.finding)).collect();
    let reached = row.clears.first().map(|seen| {
        let dev = if seen.dev { " (dev)" } else { "" };
        format!("{}{dev}", code(&seen.path.join(" > ")))
    });
    [
        code(row.package.name.as_str()),
        escaped(&row.package.version.to_string()),
        row.moved.map_or_else(|| "removed".to_owned(), |moved| escaped(&moved.to.to_string())),
        match row.moved.map(|it| (it.is_breaking(), run.checks.evidence_for(it))) {
            Some((true, Evidence::NotLoaded)) => "**not loaded**".to_owned(),
            Some((_, shown)) => evidence::evidence(shown).to_owned(),
            None => String::new(),
        },
        why_moved(row, run),
        clears.join("<br>"),
        reached.unwrap_or_default(),
    ]
}

fn repair(document: &mut Document, run: &Run) {
    let Some(repair) = &run.outcome.repair else { return };
    if repair.edited.is_empty() {
        document.heading(2, "Repair");
    } else {
        document.heading(2, "Model-written edits");
        document.paragraph("**A model wrote the changes to these files. Review them.**");
        document.bullets(repair.edited.iter().map(|file| code(file)));
    }
    for sentence in repair.account() {
        document.paragraph(&escaped(&sentence));
    }
}

fn checks(document: &mut Document, run: &Report) {
    let gates = &run.outcome.gates;
    if gates.is_empty() {
        return;
    }
    let rows = gates.iter().map(|outcome| {
        let result = match outcome.status {
            GateStatus::Passed => "passed",
            GateStatus::Failed => "**failed**",
            GateStatus::BaselineFailing => "**fails without these moves too**",
            GateStatus::Absent if words::is_turned_off(outcome) => {
                "not run: lockmend.toml turns it off"
            }
            GateStatus::Absent if outcome.command.is_some() => "**checked nothing**",
            GateStatus::Absent => "not run: the project has none",
        };
        let command = outcome.command.as_deref().filter(|it| !it.is_empty());
        let command = command.map(code).unwrap_or_default();
        [words::gate(outcome.gate).to_owned(), result.to_owned(), command]
    });
    document.section("Checks", "", |it| _ = it.table(["Check", "Result", "Command"], rows));
}

fn left(document: &mut Document, run: &Report) {
    let left = run.outcome.remaining.iter().filter(|left| left.reason != Reason::Planned);
    let gist = words::tally(left.clone().map(|it| &it.sighting.finding));
    let copies = advice::by_copy(left, run);
    // A cause that stops every fix gets one row for all its packages.
    let groups = words::grouped(&copies, |(advice, lead, _)| {
        let is_common = advice::common_cause(&lead.reason, run).is_some();
        ((!is_common).then_some(&lead.sighting.finding.key.package), advice)
    });
    if groups.is_empty() {
        return;
    }
    let rows = groups.iter().map(|((_, advice), group)| {
        let packages =
            group.iter().map(|(_, it, _)| code(&it.sighting.finding.key.package.to_string()));
        let findings =
            group.iter().flat_map(|(.., all)| all).map(|it| advisory(&it.sighting.finding));
        [
            packages.collect::<Vec<_>>().join("<br>"),
            findings.collect::<Vec<_>>().join("<br>"),
            escaped(&advice.why),
            step(&advice.next),
        ]
    });
    document.section("Left", &gist, |section| {
        section.table(["Package", "Advisories", "Why", "Next step"], rows);
        if run.is_out_of_reach {
            section.paragraph("Give `lockmend fix` the flags that this run had as well.");
        }
    });
}

fn briefing(run: &Report) -> String {
    let (id, outcome) = (&run.id, &run.outcome);
    let mut document = Document::default();
    document.heading(1, &format!("Run {id} needs a decision"));
    let reason = run.reason.as_ref().map(ToString::to_string).unwrap_or_default();
    document.paragraph(&format!(
        "It paused with {} after {}, with {} fixed and {} left. `report.md` lists its moves.",
        code(&reason),
        words::count(outcome.attempts as usize, "attempt"),
        words::count(outcome.fixed.len(), "finding"),
        outcome.remaining.len(),
    ));
    left(&mut document, run);
    failures(&mut document, &outcome.failures);
    document.heading(2, "Decide").paragraph(
        "Approval grants fresh attempts, and any permission that you name with `--allow`. \
         It skips no check. Rejection ends the run and keeps what it has delivered.",
    );
    document.block("sh", &format!("lockmend approve {id} --note 'why'\nlockmend reject {id}"));
    document.finish()
}

fn failures(document: &mut Document, failures: &[Failure]) {
    if !failures.is_empty() {
        document.heading(2, "What was tried");
    }
    for ((gate, moves), tries) in words::grouped(failures, |failure| (failure.gate, &failure.moves))
    {
        let culprit =
            if moves.is_empty() { "The untouched project".to_owned() } else { words::moves(moves) };
        let times =
            if tries.len() > 1 { format!(", {} times", tries.len()) } else { String::new() };
        let ended = if tries.iter().all(|it| it.timed_out()) { "timed out" } else { "failed" };
        document.heading(3, &escaped(&format!("{culprit}: {} {ended}{times}", words::gate(gate))));
        if let Some(last) = tries.last() {
            if last.lacked_network {
                document.paragraph("The check reached for the network; `--allow network` lets it.");
            }
            document.block("text", &last.excerpt);
        }
    }
}
