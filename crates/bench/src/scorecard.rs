//! A suite's scores, as text and as JSON.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};
use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult};

const SCHEMA: u32 = 1;

/// How one case went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It ended as expected.
    Passed,
    /// It ended otherwise, or the system broke the contract.
    Failed,
    /// It was cancelled at the timeout.
    TimedOut,
    /// The network, the disk or another writer got in the way.
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// One case's score.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The case's file name, without its extension.
    pub name: String,
    /// What was asked.
    pub case: VulnRemediationCase,
    /// How it went.
    pub verdict: Verdict,
    /// Why it did not pass, and anything else worth knowing.
    pub notes: Vec<String>,
    /// Whether the result came from the cache.
    pub cached: bool,
    /// How long it ran, unless it was cached.
    #[serde(rename = "elapsed_ms", serialize_with = "as_milliseconds")]
    pub elapsed: Option<Duration>,
    /// What the system answered, if it did.
    pub result: Option<VulnRemediationResult>,
}

/// One system's scores, in the suite's order. Its `Display` is the text form.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Scorecard {
    /// The system that was scored.
    pub sut_digest: SutDigest,
    /// A score for each case.
    pub scores: Vec<Score>,
}

#[derive(Serialize)]
struct Json<'a> {
    schema: u32,
    sut_digest: &'a SutDigest,
    passed: usize,
    total: usize,
    scores: &'a [Score],
}

impl Scorecard {
    /// How many cases ended as expected.
    pub fn passed(&self) -> usize {
        self.scores.iter().filter(|score| score.verdict == Verdict::Passed).count()
    }

    /// Whether every case did.
    pub fn all_passed(&self) -> bool {
        self.passed() == self.scores.len()
    }

    /// The JSON form: `schema`, `sut_digest`, `passed`, `total` and `scores`.
    #[expect(clippy::missing_panics_doc, reason = "strings and integers always serialise")]
    pub fn to_json(&self) -> String {
        let Self { sut_digest, scores } = self;
        let json =
            Json { schema: SCHEMA, sut_digest, passed: self.passed(), total: scores.len(), scores };
        serde_json::to_string_pretty(&json).expect("strings and integers always serialise")
    }
}

impl fmt::Display for Scorecard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.scores.iter().map(|score| score.name.escape_debug().to_string());
        let width = names.clone().map(|name| name.chars().count()).max().unwrap_or(0);
        for (name, score) in names.zip(&self.scores) {
            let state =
                score.result.as_ref().map_or("-", |result| result.terminal_state().as_str());
            let time = score
                .elapsed
                .map_or("cached".to_owned(), |time| format!("{:.1} s", time.as_secs_f64()));
            writeln!(
                f,
                "{:12}  {name:width$}  {:16}  {state:21}  {time:>8}",
                score.verdict,
                score.case.cve()
            )?;
            for note in &score.notes {
                writeln!(f, "{:14}{note}", "")?;
            }
        }
        writeln!(f, "\n{} of {} passed by {}", self.passed(), self.scores.len(), self.sut_digest)
    }
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn as_milliseconds<S: Serializer>(time: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
    time.map(|time| time.as_millis()).serialize(to)
}
