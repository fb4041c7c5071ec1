//! What the commands print, as text and as JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use lockmend::shared::Exit;
use model::AdvisoryId;
use report::{RunState, Sighting};
use serde::Serialize;
use vocab::{ReasonId, RunId, plain_json, plain_line};

use super::args::Format;
use crate::campaign::Job;
use crate::fault::Fault;
use crate::payloads::Ignored;
use crate::progress::{Progress, Stage};

const SCHEMA: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Completed,
    NothingToFix,
    Ignored,
    Underway,
    AwaitingHumanReview,
    FailedUnrecoverable,
    Stopped,
}

impl State {
    fn of(run: RunState) -> Self {
        match run {
            RunState::Completed => Self::Completed,
            RunState::AwaitingHumanReview => Self::AwaitingHumanReview,
            RunState::FailedUnrecoverable => Self::FailedUnrecoverable,
            _ => Self::Underway,
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::NothingToFix => "nothing to fix",
            Self::Ignored => "ignored",
            Self::Underway => "underway",
            Self::AwaitingHumanReview => "awaiting review",
            Self::FailedUnrecoverable => "failed",
            Self::Stopped => "stopped",
        }
    }

    fn exit(self) -> Exit {
        match self {
            Self::Completed | Self::NothingToFix | Self::Ignored => Exit::Done,
            Self::Underway | Self::AwaitingHumanReview => Exit::FindingsRemain,
            Self::FailedUnrecoverable | Self::Stopped => Exit::Failed,
        }
    }
}

/// Why a run paused or failed, or why its workflow stopped.
#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Reason {
    Run(ReasonId),
    Workflow(Fault),
}

/// One repository of a campaign.
#[derive(Debug, Serialize)]
pub(super) struct Line {
    repository: String,
    state: State,
    reason: Option<Reason>,
    run: Option<RunId>,
    token: Option<String>,
    /// The web page of its pull request.
    pull_request: Option<String>,
    /// The advisories of the findings that were cleared, and of those that are left.
    fixed: BTreeSet<AdvisoryId>,
    remaining: BTreeSet<AdvisoryId>,
    /// Those of the findings that its moves bring in.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    gained: BTreeSet<AdvisoryId>,
    /// How many dependencies no advisory could be matched against.
    not_checked: usize,
    /// The names after `--only` that mean nothing in it.
    unknown: BTreeSet<String>,
    /// If it has no run, the advisories that its configuration sets aside.
    ignored: BTreeSet<Ignored>,
}

impl Line {
    pub(super) fn new(job: &Job, progress: &Progress) -> Self {
        let mut line = Self {
            repository: job.repository.clone(),
            state: State::Underway,
            reason: None,
            run: None,
            token: None,
            pull_request: progress.pull_request.clone(),
            fixed: BTreeSet::new(),
            remaining: BTreeSet::new(),
            gained: progress
                .run
                .iter()
                .flat_map(|it| &it.choices.gained)
                .map(|it| it.key.advisory.clone())
                .collect(),
            not_checked: 0,
            unknown: progress.unknown.clone(),
            ignored: progress.ignored.clone(),
        };
        if let Some(report::Run { id, outcome, reason, token, .. }) = progress.run.as_deref() {
            let advisory = |it: &Sighting| it.finding.key.advisory.clone();
            line.run = Some(*id);
            line.reason = reason.clone().map(Reason::Run);
            line.token.clone_from(token);
            line.fixed = outcome.fixed.iter().map(advisory).collect();
            line.remaining = outcome.remaining.iter().map(|it| advisory(&it.sighting)).collect();
            line.not_checked = outcome.unchecked.len();
        }
        match progress.stage {
            Stage::Underway => Self { reason: None, ..line },
            Stage::NothingToFix { not_checked } => {
                let state =
                    if line.ignored.is_empty() { State::NothingToFix } else { State::Ignored };
                Self { state, not_checked, ..line }
            }
            Stage::AtRest(state) => Self { state: State::of(state), ..line },
            Stage::Stopped(fault) => {
                Self { state: State::Stopped, reason: Some(Reason::Workflow(fault)), ..line }
            }
        }
    }

    pub(super) fn exit(&self) -> Exit {
        self.state.exit()
    }

    fn remarks(&self) -> String {
        let counts = [
            (self.fixed.len(), "fixed"),
            (self.remaining.len(), "left"),
            (self.gained.len(), "gained"),
            (self.not_checked, "not checked"),
        ];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        let reason = self.reason.iter().map(|reason| match reason {
            Reason::Run(id) => id.to_string(),
            Reason::Workflow(fault) => fault.to_string(),
        });
        let ignored = self.ignored.iter().map(|Ignored { advisory, reason }| {
            format!(
                "{advisory} ({})",
                plain_line(reason.as_deref().unwrap_or("no reason is given"))
            )
        });
        counts
            .map(|(count, what)| format!("{count} {what}"))
            .chain(reason)
            .chain(ignored)
            .chain(self.pull_request.as_deref().map(plain_line))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// A name after `--only` that means nothing in any repository, and so is likely mistyped.
pub(super) fn unknown_everywhere(lines: &[Line]) -> Option<&String> {
    lines.first()?.unknown.iter().find(|name| lines.iter().all(|it| it.unknown.contains(*name)))
}

pub(super) fn exit_of(state: RunState) -> Exit {
    State::of(state).exit()
}

pub(super) fn submitted(format: Format, started: usize, known: usize) -> String {
    #[derive(Serialize)]
    struct Counts {
        schema: u32,
        started: usize,
        already_submitted: usize,
    }

    match format {
        Format::Text => format!("Workflows: {started} started, {known} already submitted.\n"),
        Format::Json => json(&Counts { schema: SCHEMA, started, already_submitted: known }),
    }
}

pub(super) fn cleaned(format: Format, runs: usize) -> String {
    #[derive(Serialize)]
    struct Counts {
        schema: u32,
        runs: usize,
    }
    match format {
        Format::Text => format!("Runs removed: {runs}.\n"),
        Format::Json => json(&Counts { schema: SCHEMA, runs }),
    }
}

pub(super) fn status(format: Format, lines: &[Line]) -> String {
    #[derive(Serialize)]
    struct Status<'a> {
        schema: u32,
        repositories: &'a [Line],
    }

    if format == Format::Json {
        return json(&Status { schema: SCHEMA, repositories: lines });
    }
    let width = lines.iter().map(|line| line.repository.chars().count()).max().unwrap_or_default();
    let (mut text, mut totals) = (String::new(), BTreeMap::<State, usize>::new());
    for line in lines {
        let (repository, state) = (plain_line(&line.repository), line.state.words());
        let run = line.run.map(|run| run.to_string()).unwrap_or_default();
        let row = format!("{repository:width$}  {state:15}  {run:26}  {}", line.remarks());
        writeln!(text, "{}", row.trim_end()).expect("a string takes any text");
        *totals.entry(line.state).or_default() += 1;
    }
    let totals = totals.iter().map(|(state, count)| format!("{count} {}", state.words()));
    format!("{text}\n{}.\n", totals.collect::<Vec<_>>().join(", "))
}

/// One run, as `lockmend show` prints it.
pub(super) fn run(format: Format, run: &report::Report) -> String {
    match format {
        Format::Text => report::text::report(run),
        Format::Json => report::json::report(run),
    }
}

fn json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("these types hold only text and numbers");
    plain_json(&json) + "\n"
}
