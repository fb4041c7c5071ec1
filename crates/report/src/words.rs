//! Small phrases that several renderers share.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use model::{
    AdvisoryId, Ecosystem, Finding, Gate, GateOutcome, GateStatus, Move, PackageId, Severity,
    Strategy,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Checks, Failure, Ignored, Outcome, Phase, Repair, Sighting, Unchecked};

/// `1 finding`, `2 findings`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

pub(crate) fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Unknown => "unrated",
        Severity::Low => "low",
        Severity::Moderate => "moderate",
        Severity::High => "high",
        Severity::Critical => "critical",
    }
}

/// A finding's rating in one word.
pub(crate) fn rating(finding: &Finding) -> &'static str {
    if finding.malware { "malware" } else { severity(finding.severity) }
}

/// `1 critical, 2 high`.
pub(crate) fn tally<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let mut counts = BTreeMap::new();
    for finding in findings {
        *counts.entry((finding.malware, finding.severity, rating(finding))).or_insert(0) += 1;
    }
    let parts = counts.iter().rev().map(|((.., word), number)| format!("{number} {word}"));
    parts.collect::<Vec<_>>().join(", ")
}

pub(crate) fn strategy(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::Relock => "relock",
        Strategy::Bump => "bump",
        Strategy::Override => "override",
        Strategy::Major => "major",
        Strategy::Repair => "repair",
    }
}

/// A gate, in one word.
pub fn gate(gate: Gate) -> &'static str {
    match gate {
        Gate::Rescan => "rescan",
        Gate::Lockfile => "lockfile",
        Gate::Install => "install",
        Gate::Build => "build",
        Gate::Typecheck => "typecheck",
        Gate::Test => "test",
    }
}

/// `lodash 4.17.20 to 4.17.21 and minimist 1.2.5 to 1.2.6`, cut short after a few.
pub(crate) fn moves(moves: &[Move]) -> String {
    const SHOWN: usize = 4;
    let named = moves.iter().take(SHOWN).map(|m| format!("{} {} to {}", m.package, m.from, m.to));
    list(named.chain((moves.len() > SHOWN).then(|| format!("{} more", moves.len() - SHOWN))))
}

/// What the gates did and did not show, as sentences.
pub(crate) fn checks(gates: &[GateOutcome], checks: &Checks) -> Vec<String> {
    let with = |status| {
        let named =
            gates.iter().filter(|it| it.status == status && !checks.has_passing_tests(it.gate));
        Some(list(named.map(|outcome| gate(outcome.gate)))).filter(|names| !names.is_empty())
    };
    let untested = gates.iter().find(|o| (o.gate, o.status) == (Gate::Test, GateStatus::Absent));
    [
        with(GateStatus::Passed).map(|names| format!("Checks passed: {names}.")),
        with(GateStatus::Failed).map(|names| format!("Checks failed: {names}.")),
        with(GateStatus::BaselineFailing)
            .map(|names| format!("Failing with and without these moves, so no evidence: {names}.")),
        untested.map(|outcome| {
            if is_turned_off(outcome) {
                "lockmend.toml turns the test check off, so no tests ran.".to_owned()
            } else if let Some(command) = &outcome.command {
                format!("`{command}` ran no test.")
            } else {
                "The project has no tests, so none ran.".to_owned()
            }
        }),
    ]
    .into_iter()
    .flatten()
    .chain(checks.evidence_counts())
    .chain(checks.sentences())
    .collect()
}

/// Whether a check is absent because the project set its command to nothing.
pub(crate) fn is_turned_off(outcome: &GateOutcome) -> bool {
    outcome.status == GateStatus::Absent && outcome.command.as_deref() == Some("")
}

/// Names the checks that were stopped at the time limit.
pub(crate) fn timeouts(failures: &[Failure]) -> Option<String> {
    let gates: BTreeSet<_> =
        failures.iter().filter(|it| it.timed_out()).map(|it| it.gate).collect();
    let names = list(gates.into_iter().map(gate));
    (!names.is_empty()).then(|| format!("Timed out at the limit of --step-timeout: {names}."))
}

/// Names each fix that failed before another took its place.
pub(crate) fn passed_over(outcome: &Outcome) -> Vec<String> {
    let groups = grouped(outcome.passed_over(), |failure| (failure.gate, &failure.moves));
    let sentences = groups.into_iter().map(|((failed, tried), failures)| {
        let ended =
            if failures.iter().all(|it| it.timed_out()) { "timed out in" } else { "failed" };
        format!("Tried first: {}, which {ended} the {} check.", moves(tried), gate(failed))
    });
    sentences.collect()
}

/// The findings that the project sets aside, with its reasons. Many with one reason are counted.
pub(crate) fn ignored(all: &[Ignored]) -> Vec<String> {
    const SHOWN: usize = 5;
    let sentences =
        grouped(all, |it| it.reason.as_deref()).into_iter().flat_map(|(reason, group)| {
            let each = group
                .iter()
                .map(|it| format!("{} in {}", it.finding.key.advisory, it.finding.key.package));
            let subjects = if group.len() > SHOWN {
                vec![count(group.len(), "finding")]
            } else {
                each.collect()
            };
            let reason = reason.unwrap_or("no reason is given");
            subjects.into_iter().map(move |it| format!("Ignored {it}: {reason}"))
        });
    sentences.collect()
}

/// `Time: 1.2 s locking, 8.0 s installing.`, or nothing if no time was recorded.
pub(crate) fn time(time: &BTreeMap<Phase, Duration>) -> Option<String> {
    let parts = time.iter().map(|(phase, spent)| {
        let phase = match phase {
            Phase::Fetching => "fetching",
            Phase::Locking => "locking",
            Phase::Installing => "installing",
            Phase::Checking => "in the project's checks",
            Phase::Repairing => "asking the model",
            Phase::Own => "in lockmend",
        };
        format!("{:.1} s {phase}", spent.as_secs_f64())
    });
    (!time.is_empty()).then(|| format!("Time: {}.", parts.collect::<Vec<_>>().join(", ")))
}

/// One row of the table of moves: a move, or a release that left with its dependents.
pub(crate) struct MoveRow<'a> {
    pub(crate) package: PackageId,
    pub(crate) moved: Option<&'a Move>,
    pub(crate) clears: Vec<&'a Sighting>,
}

/// Pairs each move with the findings among `cleared` that were on the release it replaces.
pub(crate) fn move_rows<'a>(
    outcome: &'a Outcome,
    cleared: impl IntoIterator<Item = &'a Sighting>,
) -> Vec<MoveRow<'a>> {
    let mut by_package: BTreeMap<PackageId, Vec<&Sighting>> = BTreeMap::new();
    for sighting in cleared {
        by_package.entry(sighting.finding.key.package.clone()).or_default().push(sighting);
    }
    let mut rows: Vec<MoveRow<'_>> = Vec::new();
    for moved in &outcome.moves {
        let package = moved.old_release();
        let clears = by_package.remove(&package).unwrap_or_default();
        rows.push(MoveRow { package, moved: Some(moved), clears });
    }
    rows.extend(by_package.into_iter().map(|(package, clears)| MoveRow {
        package,
        moved: None,
        clears,
    }));
    rows.sort_by(|a, b| a.package.cmp(&b.package));
    rows
}

/// Groups `items` by `key`, in the order in which each key first appears.
pub(crate) fn grouped<T, K: PartialEq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let key = key(&item);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

/// One segment of a URI, with everything but its unreserved characters escaped.
pub(crate) fn percent_encoded(segment: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(segment, RESERVED).to_string()
}

/// A package's URL, with no version.
pub(crate) fn purl(ecosystem: Ecosystem, name: &str) -> String {
    // OSV writes a Maven package as `group:artifact`, and its package URL as `group/artifact`.
    let separators: &[char] = if ecosystem.purl_type() == "maven" { &['/', ':'] } else { &['/'] };
    let segments: Vec<_> = name.split(separators).map(percent_encoded).collect();
    format!("pkg:{}/{}", ecosystem.purl_type(), segments.join("/"))
}

pub(crate) fn release_purl(
    ecosystem: Ecosystem,
    PackageId { name, version }: &PackageId,
) -> String {
    format!("{}@{}", purl(ecosystem, name.as_str()), percent_encoded(&version.to_string()))
}

/// The advisory's page. An id holds nothing that a URL must escape.
pub(crate) fn advisory_url(id: &AdvisoryId) -> String {
    format!("https://osv.dev/vulnerability/{id}")
}

/// `1 high`, or `1 critical, 2 lower`: short enough for a table cell.
pub(crate) fn worst<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let findings: Vec<_> = findings.into_iter().collect();
    let Some(top) = findings.iter().max_by_key(|found| (found.malware, found.severity)) else {
        return String::new();
    };
    let equal = findings.iter().filter(|found| rating(found) == rating(top)).count();
    match findings.len() - equal {
        0 => format!("{equal} {}", rating(top)),
        lower => format!("{equal} {}, {lower} lower", rating(top)),
    }
}

/// The changed files by name, unless a package cache makes them many.
pub(crate) fn files(files: &[String]) -> String {
    if files.len() > 4 { count(files.len(), "file") } else { list(files) }
}

/// Names the dependencies that a run could not check.
pub(crate) fn unchecked(unchecked: &[Unchecked]) -> Option<String> {
    let names: BTreeSet<_> = unchecked.iter().map(|it| &it.package).collect();
    (!names.is_empty())
        .then(|| format!("Not checked, for reasons that scan gives: {}.", list(names)))
}

/// Names what the sandbox could not enforce.
pub(crate) fn unprotected(missing: &[String]) -> Option<String> {
    (!missing.is_empty()).then(|| format!("Not fully sandboxed: {}.", missing.join("; ")))
}

impl Repair {
    /// Sentences on what was not repaired, and on the cost.
    pub(crate) fn account(&self) -> Vec<String> {
        let unrepaired = (self.unrepaired.iter())
            .map(|it| format!("Not repaired: {}, since {}.", moves(&it.moves), it.detail));
        let replayed = match self.cassette_replays {
            0 => String::new(),
            replays => format!(" ({replays} from a cassette)"),
        };
        let Self { requests, tokens_in, tokens_out, .. } = self;
        let cost = format!(
            "Model requests: {requests}{replayed}, with {tokens_in} tokens in and {tokens_out} out."
        );
        unrepaired.chain((*requests > 0).then_some(cost)).collect()
    }
}

/// One line that names every file whose changes a model wrote, if there is one.
pub fn model_edits(outcome: &Outcome) -> Option<String> {
    let edited = &outcome.repair.as_ref().filter(|repair| !repair.edited.is_empty())?.edited;
    let files = vocab::plain_line(&list(edited));
    Some(format!("A model wrote the changes to {files}. Review them."))
}
