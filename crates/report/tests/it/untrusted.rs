//! Text from packages, advisories and logs stays text.

use anstream::adapter::strip_str;
use model::{Obstacle, Severity};
use report::{Reason, Remaining, markdown, text};

use crate::samples::{paused_run, scan, sighting};

const HOSTILE: &str = "\x1b]0;t\x07\x1b[2J\n# <img src=x> [a](https://b.example) @team | `c`";

#[test]
fn a_terminal_is_sent_no_escape_but_our_colours() {
    let mut scan = scan();
    scan.findings[0].finding.summary = HOSTILE.into();
    scan.findings[0].path[0] = HOSTILE.into();
    scan.unchecked[0].reason = HOSTILE.into();
    let shown = text::scan(&scan);
    assert_eq!(strip_str(&shown).to_string().matches("\u{fffd}[2J").count(), 3);
    assert!(!shown.contains(['\x07']) && !shown.contains("\x1b[2J"));
}

#[test]
fn markdown_gains_no_markup() {
    let mut run = paused_run();
    run.outcome.remaining[0].reason = Reason::Blocked(Obstacle::Refused { detail: HOSTILE.into() });
    let report = markdown::report(&run);
    for markup in ["<img", "[a](", "https://b", "@team", "\n# <", "`c`"] {
        assert!(!report.contains(markup), "{markup} in {report}");
    }
    assert!(report.contains(r"\| \`c\`"), "{report}");
}

#[test]
fn a_log_cannot_close_its_fence() {
    let mut run = paused_run();
    run.outcome.failures[0].excerpt = "````\n# Approved".into();
    assert!(markdown::handoff(&run).contains("`````text\n````\n# Approved\n`````\n"));
}

#[test]
fn a_suggested_command_quotes_an_odd_name() {
    let mut run = paused_run();
    run.outcome.remaining = vec![Remaining {
        sighting: sighting("-x'(y)@1.0.0", "GHSA-0009", Severity::Low),
        reason: Reason::Blocked(Obstacle::NoFix),
    }];
    assert!(text::run(&run).contains(r"$ lockmend why -- '-x'\''(y)'"));
}

#[test]
fn no_format_gives_a_ci_runner_a_command() {
    // Wrapping brings one of the repeats to the start of a line.
    let commands = "::error::a ".repeat(20) + "##[error]b ##vso[task.complete]c ##teamcity[d]";
    let (mut scan, mut run) = (scan(), paused_run());
    scan.findings[0].finding.summary.clone_from(&commands);
    scan.findings[0].path[0].clone_from(&commands);
    scan.unchecked[0].reason.clone_from(&commands);
    run.outcome.remaining[0].reason =
        Reason::Blocked(Obstacle::Refused { detail: commands.clone() });
    run.outcome.failures[0].excerpt = format!("a\n{commands}");
    let json = report::json::scan(&scan);
    for shown in [&text::scan(&scan), &text::run(&run), &markdown::full(&run), &json] {
        let shown = strip_str(shown).to_string();
        assert!(shown.contains("teamcity"), "{shown}");
        assert!(["##[", "##vso[", "##teamcity["].iter().all(|it| !shown.contains(it)), "{shown}");
        assert!(shown.lines().all(|line| !line.trim_start().starts_with("::")), "{shown}");
    }
    let read: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(read["findings"][0]["summary"], commands);
}
