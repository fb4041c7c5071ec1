//! A scan and a run that between them use every part of a report.

use std::time::Duration;

use model::{
    Finding, FindingKey, Gate, GateOutcome, GateStatus, Move, Obstacle, Severity, Strategy,
};
use report::{
    Failure, Outcome, Phase, Reason, Receipt, Remaining, Run, RunState, Scan, Sighting, Subject,
    Unchecked,
};

pub(crate) fn parse<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().expect("samples are well formed")
}

pub(crate) fn sighting(package: &str, advisory: &str, severity: Severity) -> Sighting {
    let finding = Finding {
        key: FindingKey { package: parse(package), advisory: parse(advisory) },
        aliases: [parse(&advisory.replace("GHSA", "CVE-2020"))].into(),
        summary: format!("A flaw in {package}"),
        severity,
        malware: false,
    };
    let path = ["app", "parent@1.0.0", package].map(String::from).into();
    Sighting { finding, dev: false, path, line: Some(12) }
}

fn moved(package: &str, from: &str, to: &str, strategy: Strategy) -> Move {
    Move { package: parse(package), from: parse(from), to: parse(to), strategy }
}

fn subject() -> Subject {
    Subject {
        name: "@team/app".into(),
        manager: "npm".into(),
        lockfile: "package-lock.json".into(),
        advisories: "4 records from osv.zip".into(),
    }
}

pub(crate) fn scan() -> Scan {
    Scan {
        subject: subject(),
        packages: 9,
        findings: vec![
            sighting("leaf@1.0.0", "GHSA-0001", Severity::Critical),
            sighting("leaf@1.0.0", "GHSA-0002", Severity::Low),
            Sighting { dev: true, ..sighting("@kit/tool@2.1.0", "GHSA-0003", Severity::Low) },
        ],
        ignored: Vec::new(),
        filtered: 1,
        unchecked: vec![Unchecked { package: parse("forked"), reason: "comes from git".into() }],
    }
}

pub(crate) fn paused_run() -> Run {
    let gate = |gate, status, command: Option<&str>| GateOutcome {
        gate,
        status,
        command: command.map(String::from),
    };
    let culprit = vec![moved("fragile", "3.0.0", "3.0.1", Strategy::Relock)];
    let left = |package, advisory, obstacle| Remaining {
        sighting: sighting(package, advisory, Severity::High),
        reason: Reason::Blocked(obstacle),
    };
    let outcome = Outcome {
        fixed: vec![
            sighting("leaf@1.0.0", "GHSA-0001", Severity::Critical),
            sighting("leaf@1.0.0", "GHSA-0002", Severity::Low),
            sighting("gone@0.1.0", "GHSA-0004", Severity::Moderate),
        ],
        remaining: vec![
            left(
                "old@1.0.0",
                "GHSA-0005",
                Obstacle::NeedsMajor { package: parse("old@1.0.0"), to: parse("2.0.0") },
            ),
            left(
                "fragile@3.0.0",
                "GHSA-0006",
                Obstacle::BrokeCheck { gate: Gate::Test, moves: culprit.clone() },
            ),
        ],
        moves: vec![
            moved("leaf", "1.0.0", "1.0.2", Strategy::Relock),
            moved("parent", "1.0.0", "1.1.0", Strategy::Bump),
        ],
        gates: vec![
            gate(Gate::Rescan, GateStatus::Passed, None),
            gate(Gate::Install, GateStatus::Passed, Some("npm ci")),
            gate(Gate::Build, GateStatus::Absent, None),
            gate(Gate::Test, GateStatus::Passed, Some("node --test")),
        ],
        files: vec!["package-lock.json".into(), "package.json".into()],
        attempts: 3,
        failures: vec![Failure {
            gate: Gate::Test,
            moves: culprit,
            excerpt: "not ok 1 - pads".into(),
            lacked_network: false,
        }],
        time: [(Phase::Installing, Duration::from_millis(4200))].into(),
        ..Outcome::default()
    };
    Run {
        id: parse("01ARZ3NDEKTSV4RRFFQ69G5FAV"),
        state: RunState::AwaitingHumanReview,
        reason: Some(parse("trust_outcome_failed")),
        detail: None,
        token: Some("0123".into()),
        subject: subject(),
        date: parse("2026-01-02T03:04:05Z"),
        outcome,
        receipt: Some(Receipt::WorkingTree { install: "npm ci".into() }),
        folder: "/state/runs/01ARZ3NDEKTSV4RRFFQ69G5FAV".into(),
    }
}
