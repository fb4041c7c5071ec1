//! How a check failed, without what differs from one run or machine to the next.

use std::sync::LazyLock;

use model::{Gate, Move};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::{clipped, pattern};

const MOST_BYTES: usize = 8 << 10;

/// Lines that tell of the runtime or the clock alone.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\bnode:[\w/]+:\d+|^Node\.js v\d|\bduration_ms\b|^\s*(Time:|Duration |Start at |Done in )",
    )
});
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r" ?\(\d+(\.\d+)? ?m?s\)|\d{4}-\d\d-\d\dT[\d:_.]+Z?|\b\d\d:\d\d:\d\d(\.\d+)?\b")
});
/// The folders of an absolute path on this machine. A route such as `/users/1` is kept.
static FOLDERS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(^|[\s('"=]|file://)/(Users|home|nix|opt|private|root|run|tmp|usr|var)/([^\s/'"]+/)*"#,
    )
});
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)error( TS\d+| \[\w+\])?: "));

/// A check that failed, and what it printed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symptom {
    pub(crate) gate: Gate,
    pub(crate) log: String,
}

impl Symptom {
    /// Drops times, durations, this machine's folders and the runtime's own frames from `log`.
    pub fn new(gate: Gate, log: &str) -> Self {
        let lines = log.lines().filter(|line| !NOISE.is_match(line));
        let lines = lines.map(|line| FOLDERS.replace_all(&TIME.replace_all(line, ""), "$1").into());
        Self { gate, log: clipped(&lines.collect::<Vec<String>>().join("\n"), MOST_BYTES) }
    }

    /// The lines that say what went wrong. The rest is the test runner's, and alike in any log.
    ///
    /// The names of `upgrades` are taken out, since in so short a text they outweigh the meaning.
    pub(crate) fn gist(&self, upgrades: &[Move]) -> String {
        let mut lines: Vec<_> =
            self.log.lines().filter(|line| COMPLAINT.is_match(line)).map(str::trim).collect();
        lines.dedup();
        let gist = if lines.is_empty() { self.log.clone() } else { lines.join("\n") };
        upgrades.iter().fold(gist, |gist, it| gist.replace(it.package.as_str(), "package"))
    }

    pub(crate) fn check(&self) -> &'static str {
        match self.gate {
            Gate::Rescan | Gate::Lockfile | Gate::Install => "install",
            Gate::Build => "build",
            Gate::Typecheck => "type check",
            Gate::Test => "tests",
        }
    }
}
