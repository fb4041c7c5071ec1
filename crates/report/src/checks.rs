//! A run together with what its checks showed beyond passing or failing, and that in words.

use std::ops::Deref;

use model::{Cause, Comparison, Details, Evidence, Gate, Runtime, TestCounts, Traced};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Choices, Run, details, words};

/// A run, with all that is known of its checks. It dereferences to the run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The run.
    pub run: Run,
    /// What its checks showed.
    pub checks: Checks,
    /// What it traded, and what it leaves to a person to choose.
    pub choices: Choices,
    /// What its moves bring in.
    pub details: Box<Details>,
    /// Whether the reader cannot reach its record, as when that goes with a CI runner. The next
    /// steps then start a new run.
    pub is_out_of_reach: bool,
}

/// How far a run's checks can be trusted, and what they ran with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Checks {
    /// The checks that fail with the delivered moves and without them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Comparison>,
    /// The checks that were worse in one run with those moves, and not in a second run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<Gate>,
    /// The files that stood in for a missing `.env`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env_examples: Vec<String>,
    /// Present only if the project asks for another runtime than the machine's usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    /// Why the untouched project fails, if the run paused for that and the log shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Present only if a test runner reported on the delivered moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
    /// What the checks did with each delivered move, if they were traced.
    #[serde(skip)]
    pub evidence: Vec<Traced>,
}

impl From<Run> for Report {
    fn from(run: Run) -> Self {
        let (checks, choices, details) = Default::default();
        Self { run, checks, choices, details, is_out_of_reach: false }
    }
}

impl Report {
    /// What every summary must say of the moves, as sentences.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let (unloaded, choices) =
            (self.checks.unloaded_majors(), self.choices.warnings(&self.outcome));
        unloaded.into_iter().chain(choices).chain(details::warnings(&self.details)).collect()
    }

    /// The command that carries on: an approval, or else a new run.
    pub(crate) fn go_on(&self) -> String {
        if self.is_out_of_reach {
            "lockmend fix".to_owned()
        } else {
            format!("lockmend approve {}", self.id)
        }
    }
}

impl Deref for Report {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

/// What gives a check the thing that it lacked.
pub(crate) struct Cure {
    /// What it lacked, as a sentence.
    pub(crate) problem: String,
    /// A flag of `fix` and `approve`.
    pub(crate) flag: Option<String>,
    /// What to do besides, or where no flag helps.
    pub(crate) advice: Option<String>,
    /// Lines for `lockmend.toml`, which follow the advice.
    pub(crate) settings: Vec<String>,
}

impl Cure {
    pub(crate) fn of(cause: &Cause) -> Self {
        let in_settings = || Some("Or add to lockmend.toml, then run `lockmend fix` again:".into());
        let (problem, flag, advice, settings) = match cause {
            Cause::Variable { name } => (
                format!("It lacks the variable {name}."),
                Some(format!("--env {name}")),
                in_settings(),
                vec!["[checks.env]".to_owned(), format!("{name} = \"...\"")],
            ),
            Cause::RefusedPort { port } => (
                format!("It finds no server on port {port}, since its loopback is its own."),
                Some(format!("--allow-host localhost:{port}")),
                in_settings(),
                vec!["[checks]".to_owned(), format!("services = [\"{}\"]", service(*port))],
            ),
            Cause::Download { address } => (
                format!("It reaches for {address}, and has no network."),
                Some(format!("--allow-host {address}")),
                None,
                Vec::new(),
            ),
            Cause::OutsidePath { path } => (
                format!("It reads {path}, which is outside the copy."),
                None,
                Some("Keep that in the project's git repository, unignored, and name it by a relative path.".into()),
                Vec::new(),
            ),
            Cause::WrongRuntime { wanted } => (
                format!("It may need {wanted}, which is not installed."),
                None,
                Some(format!("Install {wanted}, on PATH or with a version manager.")),
                Vec::new(),
            ),
            Cause::NoLoopback { remedy } => (
                "It opens a socket, and this machine gives the sandbox no loopback.".to_owned(),
                Some("--allow network".to_owned()),
                Some(format!("Or, on Ubuntu, keep the network closed with `{remedy}`.")),
                Vec::new(),
            ),
            _ => (String::new(), None, None, Vec::new()),
        };
        Self { problem, flag, advice, settings }
    }
}

/// A command that starts the server which usually has `port`.
fn service(port: u16) -> &'static str {
    match port {
        5432 => "initdb -A trust -U postgres .db && postgres -D .db -k /tmp",
        6379 => "redis-server",
        27017 => "mkdir -p .db && mongod --dbpath .db",
        _ => "the command that starts it",
    }
}

impl Checks {
    /// What a reader must know to weigh the result, as sentences.
    pub(crate) fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if !self.comparisons.is_empty() {
            let clauses: Vec<_> = self.comparisons.iter().rev().map(clause).collect();
            sentences.push(format!("The fix is no worse than before: {}.", clauses.join("; ")));
        }
        for Comparison { gate, cause, .. } in &self.comparisons {
            let Some(Cure { problem, flag, advice, .. }) = cause.as_ref().map(Cure::of) else {
                continue;
            };
            let cure = flag.map(|flag| format!("`lockmend fix {flag}` may cure that.")).or(advice);
            let lead = format!("The {} check could show more.", words::gate(*gate));
            sentences.push(format!("{lead} {problem} {}", cure.unwrap_or_default()));
        }
        let is_untraced = self.evidence.iter().all(|it| it.evidence == Evidence::Unknown);
        let tracing = if is_untraced && !self.evidence.is_empty() {
            " Tracing the first may have been the cause."
        } else {
            ""
        };
        sentences.extend(self.flaky.iter().map(|&gate| {
            let gate = words::gate(gate);
            format!("The {gate} check is flaky: it was worse once with these moves, and a second run did not confirm it.{tracing}")
        }));
        if !self.env_examples.is_empty() {
            sentences
                .push(format!("The checks used {} as .env.", words::files(&self.env_examples)));
        }
        sentences.extend(self.runtime.iter().map(
            |Runtime { name, version, wanted, source, is_wanted, .. }| {
                let though = if *is_wanted { "as" } else { "although" };
                format!("The checks ran on {name} {version}, {though} {source} asks for {wanted}.")
            },
        ));
        sentences
    }

    /// Whether `gate` fails on both sides, and some of its tests pass on both.
    pub(crate) fn has_passing_tests(&self, gate: Gate) -> bool {
        self.comparisons.iter().any(|it| it.gate == gate && it.passing > 0)
    }
}

fn clause(Comparison { gate, passing, failing, commands, .. }: &Comparison) -> String {
    const SHOWN: usize = 3;
    let verb = |count: usize, one, many| if count == 1 { one } else { many };
    if passing + failing > 0 {
        let (pass, fail) = (verb(*passing, "passes", "pass"), verb(*failing, "fails", "fail"));
        let tests = format!("{} {pass} on both sides", words::count(*passing, "test"));
        return match failing {
            0 => format!("{tests}, and the command fails on both"),
            _ => format!("{tests}, {failing} {fail} on both"),
        };
    }
    let named = commands.iter().take(SHOWN).map(|command| format!("`{command}`"));
    let more = (commands.len() > SHOWN).then(|| format!("{} more", commands.len() - SHOWN));
    let (subject, fail) = (words::list(named.chain(more)), verb(commands.len(), "fails", "fail"));
    format!("in the {} check, {subject} {fail} on both sides with no new error", words::gate(*gate))
}
