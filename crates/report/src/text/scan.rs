//! A scan, for people: every finding, or a summary that fits one screen.

use model::{Finding, Informational, Usage};

use super::page::{self, BAD, BOLD, DIM, GOOD, PLAIN, Page, WARNING, WIDTH};
use crate::{Ranked, Scan, Sighting, Triage, advice, words};

/// A terminal's usual height, less the prompt.
const SCREEN_LINES: usize = 23;
const FEWEST_ROWS: usize = 3;
const NAMES_SHOWN: usize = 3;

type Entry<'a> = (&'a Sighting, &'a Triage);

/// Every finding, grouped by release, most urgent first.
pub fn scan(scan: &Scan) -> String {
    listing(&scan.clone().into())
}

/// The same, with what ranks each finding.
pub fn listing(scan: &Ranked) -> String {
    let mut page = Page::default();
    for (package, group) in words::grouped(scan.each(), |(seen, _)| &seen.finding.key.package) {
        let (lead, Triage { reach, .. }) = group[0];
        let used = (reach.usage != Usage::Unknown).then(|| match &reach.via {
            Some(via) if *via != package.name => format!("{}, via {via}", usage(reach.usage)),
            _ => usage(reach.usage).to_owned(),
        });
        let notes: Vec<_> = lead.dev.then(|| "dev".to_owned()).into_iter().chain(used).collect();
        let notes =
            if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
        page.gap().say(0, BOLD, &format!("{} {}{notes}", package.name, package.version));
        page.say(2, DIM, &lead.path.join(" > "));
        for &entry in &group {
            finding(&mut page, entry);
        }
        if group.iter().any(|(seen, _)| seen.finding.malware) {
            page.say(2, BAD, advice::MALWARE);
        }
    }
    informational(&mut page, scan);
    unchecked(&mut page, scan);
    verdict(page.gap(), scan, "No known findings");
    caveats(&mut page, scan);
    source(&mut page, scan);
    if !scan.findings.is_empty() {
        page.gap().command(0, "lockmend fix");
    }
    page.finish()
}

/// The [`listing`] if that fits one screen, and else the findings by direct dependency.
pub fn overview(scan: &Ranked) -> String {
    if scan.findings.is_empty() {
        return listing(scan);
    }
    fitted(listing(scan), 1, |rows| summary(scan, rows) + "\n" + &outlook(&[scan]))
}

/// The `whole` text if it fits one screen, and else a summary whose `tables` fill that.
pub(super) fn fitted(whole: String, tables: usize, summary: impl Fn(usize) -> String) -> String {
    if whole.lines().count() <= SCREEN_LINES {
        return whole;
    }
    let spare = SCREEN_LINES.saturating_sub(summary(FEWEST_ROWS).lines().count());
    summary(FEWEST_ROWS + spare / tables.max(1))
}

/// What `fix` says of a scan in which it has nothing to target.
pub fn nothing_to_fix(scan: &Scan) -> String {
    let (mut page, scan) = (Page::default(), &Ranked::from(scan.clone()));
    for sentence in words::ignored(&scan.ignored) {
        page.say(0, WARNING, &sentence);
    }
    unchecked(&mut page, scan);
    verdict(page.gap(), scan, "Nothing to fix");
    caveats(&mut page, scan);
    source(&mut page, scan);
    page.finish()
}

fn finding(page: &mut Page, (Sighting { finding, .. }, triage): Entry<'_>) {
    let cve = finding.cves().find(|id| **id != finding.key.advisory);
    let cve = cve.map(|cve| format!(" ({cve})")).unwrap_or_default();
    let heading = format!("{:<8}  {}{cve}", words::rating(finding), finding.key.advisory);
    page.line(2, page::urgency([finding]), &heading);
    if !finding.summary.is_empty() {
        page.say(12, PLAIN, &finding.summary);
    }
    let facts = [
        triage.fixed_in.as_ref().map(|version| format!("Fixed in {version}.")),
        triage.cvss.as_ref().map(|it| format!("CVSS {:.1}.", it.score())),
        triage.threat.epss.map(|chance| format!("EPSS {:.2}%.", chance * 100.0)),
        (triage.threat.is_exploited == Some(true)).then(|| "Known to be exploited.".to_owned()),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    if !facts.is_empty() {
        page.say(12, DIM, &facts.join(" "));
    }
}

/// The verdict, and the first `rows` direct dependencies that lead to findings.
pub(super) fn summary(scan: &Ranked, rows: usize) -> String {
    let mut page = Page::default();
    verdict(&mut page, scan, "No known findings");
    let those = |is_it: &dyn Fn(&Entry<'_>) -> bool, name: &dyn Fn(&Finding) -> String| {
        let names = scan.each().filter(is_it).map(|(seen, _)| name(&seen.finding));
        Some(first_few(names)).filter(|it| !it.is_empty())
    };
    if let Some(names) = those(&|(it, _)| it.finding.malware, &|it| it.key.package.to_string()) {
        page.say(0, BAD, &format!("{names}: {}", advice::MALWARE));
    }
    let flaw = |it: &Finding| format!("{} in {}", public_id(it), it.key.package.name);
    if let Some(names) = those(&|(_, it)| it.threat.is_exploited == Some(true), &flaw) {
        page.say(0, BAD, &format!("Known to be exploited: {names}."));
    }
    if !scan.findings.is_empty() {
        dependencies(&mut page, scan, rows);
    }
    if !scan.informational.is_empty() {
        let names =
            first_few(scan.informational.iter().map(|(_, it)| it.key.package.name.to_string()));
        page.say(0, DIM, &format!("Informational: {names}."));
    }
    if !scan.unchecked.is_empty() {
        let names = first_few(scan.unchecked.iter().map(|it| it.package.to_string()));
        page.say(0, WARNING, &format!("Not checked: {names}."));
    }
    caveats(&mut page, scan);
    page.finish()
}

fn dependencies(page: &mut Page, scan: &Ranked, rows: usize) {
    let mut groups = words::grouped(scan.each(), |(seen, triage)| {
        (triage.reach.via.as_ref().unwrap_or(&seen.finding.key.package.name), triage.reach.usage)
    });
    let rest = groups.split_off(rows.min(groups.len()));
    let heading = ["dependency", "use", "fixable", "worst", "CVSS", ""].map(|it| (DIM, it.into()));
    let mut table = vec![heading];
    table.extend(groups.iter().map(|((name, used), group)| row(name.as_str(), *used, group)));
    let width = |column: usize| table.iter().map(|it| it[column].1.len()).max().unwrap_or(0);
    let between: usize = (1..5).map(|column| width(column) + 2).sum();
    let names = WIDTH.saturating_sub(between + 2 + width(5)).max("dependency".len()).min(width(0));
    for ([(_, name), .., (_, id)], ((via, _), group)) in table[1..].iter_mut().zip(&groups) {
        if name.chars().count() > names {
            *name = name.chars().take(names - 1).chain(['…']).collect();
        }
        let package = &group[0].0.finding.key.package.name;
        let longer = format!("{id} in {package}");
        if package != *via && names + between + 2 + longer.len() <= WIDTH {
            *id = longer;
        }
    }
    page.table(0, table);
    if !rest.is_empty() {
        let tally = words::tally(rest.iter().flat_map(|(_, all)| all).map(|(it, _)| &it.finding));
        page.say(0, DIM, &format!("{} more: {tally}", rest.len()));
    }
}

/// One direct dependency, with its findings, of which there is at least one.
fn row(name: &str, used: Usage, group: &[Entry<'_>]) -> [(anstyle::Style, String); 6] {
    let (Sighting { finding, .. }, triage) = group[0];
    let fixable = group.iter().filter(|(_, it)| it.fixed_in.is_some()).count();
    let urgency = page::urgency([finding]);
    [
        (BOLD, name.to_owned()),
        (PLAIN, usage(used).to_owned()),
        (PLAIN, format!("{fixable}/{}", group.len())),
        (urgency, words::rating(finding).to_owned()),
        (urgency, triage.cvss.as_ref().map_or("-".into(), |it| format!("{:.1}", it.score()))),
        (PLAIN, public_id(finding).to_owned()),
    ]
}

/// What follows the summaries of `scans`: how many findings have a fixed release, and what to do.
pub(super) fn outlook(scans: &[&Ranked]) -> String {
    let (mut page, [mut in_line, mut above, mut none]) = (Page::default(), [0; 3]);
    for (seen, triage) in scans.iter().flat_map(|it| it.each()) {
        match &triage.fixed_in {
            Some(it) if it.is_compatible_with(&seen.finding.key.package.version) => in_line += 1,
            Some(_) => above += 1,
            None => none += 1,
        }
    }
    let fixed =
        format!("Fixable: {in_line} in their line, {above} by a breaking upgrade. No fix: {none}.");
    page.say(0, PLAIN, &fixed);
    for (_, same) in words::grouped(scans, |it| &it.subject.advisories) {
        source(&mut page, same[0]);
    }
    if in_line + above + none > 0 {
        page.next(0, "Add --all to list every finding. To fix them: lockmend fix");
    }
    page.finish()
}

fn usage(usage: Usage) -> &'static str {
    match usage {
        Usage::Imported => "imported",
        Usage::Tooling => "tooling",
        Usage::NotImported => "not imported",
        _ => "unknown",
    }
}

/// The id that most people know a flaw by.
fn public_id(finding: &Finding) -> &str {
    finding.cves().next().unwrap_or(&finding.key.advisory).as_str()
}

/// `a, b, c and 4 more`, with no name twice.
fn first_few(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<_> =
        words::grouped(names, String::clone).into_iter().map(|it| it.0).collect();
    if names.len() > NAMES_SHOWN {
        let more = names.split_off(NAMES_SHOWN).len();
        names.push(format!("{more} more"));
    }
    words::list(names)
}

fn informational(page: &mut Page, scan: &Ranked) {
    if !scan.informational.is_empty() {
        page.gap().say(0, BOLD, "Informational, and not counted as findings:");
    }
    for (kind, Finding { key, summary, .. }) in &scan.informational {
        let kind = match kind {
            Informational::Unsound => "unsound",
            Informational::Unmaintained => "unmaintained",
            _ => "notice",
        };
        page.say(2, PLAIN, &format!("{}: {kind}, {}", key.package, key.advisory));
        page.say(4, DIM, summary);
    }
}

fn unchecked(page: &mut Page, scan: &Scan) {
    if !scan.unchecked.is_empty() {
        page.gap().say(0, WARNING, "Not checked:");
        for unchecked in &scan.unchecked {
            page.say(2, PLAIN, &format!("{}: {}", unchecked.package, unchecked.reason));
        }
    }
}

fn verdict(page: &mut Page, scan: &Ranked, clean: &str) {
    let subject = &scan.subject;
    let among = words::count(scan.packages, "package");
    let among = format!("among {among} in {} ({})", subject.lockfile, subject.manager);
    let (noun, clean) =
        if scan.since.is_some() { ("new finding", "No new findings") } else { ("finding", clean) };
    if scan.findings.is_empty() {
        page.say(0, GOOD, &format!("{clean} {among}."));
    } else {
        let found = words::count(scan.findings.len(), noun);
        let tally = words::tally(scan.findings.iter().map(|seen| &seen.finding));
        page.say(0, BOLD, &format!("{found} {among}: {tally}."));
    }
}

/// What the verdict does not cover.
fn caveats(page: &mut Page, scan: &Ranked) {
    if let Some(since) = &scan.since {
        let had = since.known.map_or_else(
            || "had no lockfile that can be read".to_owned(),
            |known| format!("already had {}", words::count(known, "finding")),
        );
        page.say(0, PLAIN, &format!("At its merge base with {}, it {had}.", since.revision));
    }
    if !scan.ignored.is_empty() {
        let ignored = words::count(scan.ignored.len(), "finding");
        page.say(0, PLAIN, &format!("The project's configuration ignores {ignored}."));
    }
    if scan.filtered > 0 {
        let filtered = words::count(scan.filtered, "finding");
        page.say(0, PLAIN, &format!("This command's filters leave out {filtered}."));
    }
}

fn source(page: &mut Page, scan: &Scan) {
    page.say(0, DIM, &format!("Advisories: {}.", scan.subject.advisories));
}
