//! What a check showed, and how that is worse than on the untouched project. It is pure.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use model::{Comparison, Gate};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::excerpt::{pattern, without_colour};
use crate::results::Tests;

const MOST_LINE_CHARS: usize = 300;

static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:Error|Exception)(?: \[\w+\])?:|\berror(?: TS\d+|\[\w+\])?:|\bERROR\b|\bERR_[A-Z]",
        r"|^\s*\d+:\d+\s+error |Cannot find (?:module|package)|not found|Could not resolve",
        r"|[Ff]ailed to (?:compile|load|resolve)|is not exported|not provide an export",
    ))
});
/// A line that only names a test, quotes source code or sums others up.
static NO_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\s*(?:[✓✔√✕×✗●○#]|(?:not )?ok |at |>?\s*\d+ ?\||npm (?:warn|WARN) )")
});
/// A compiler's or a linter's diagnostic. Its position is stable, since the source is the same.
static POSITIONED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"error TS\d+:|^\s*\d+:\d+\s+error "));
/// A file of a dependency, which a new release may move, or one outside the copy.
static FOREIGN_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"[^\s'"(]*node_modules/((?:@[^/\s]+/)?[^/\s'"]+)[^\s'"]*|(?:^|[\s'"(])/[^\s'")]+"#)
});
/// A time, a version, a port or a hash.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w.-]*\d[\w.-]*"));

/// What one check showed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Observation {
    pub(crate) tests: Tests,
    /// Each command that failed, with the [`errors`] that it printed.
    pub(crate) failed_commands: BTreeMap<String, BTreeSet<String>>,
    pub(crate) timed_out: bool,
}

/// One way in which a check is worse with a change than without it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Regression {
    TestFails(String),
    TestVanished(String),
    CommandFails(String),
    NewError(String),
    TimedOut,
}

impl Observation {
    /// How this is worse than `before`.
    pub(crate) fn regressions(&self, before: &Self) -> BTreeSet<Regression> {
        let newly_failed = self.tests.failed.difference(&before.tests.failed);
        // Two runs that were cut short may have come to different tests.
        if before.timed_out && self.timed_out {
            let broken = newly_failed.filter(|name| before.tests.passed.contains(*name));
            return broken.cloned().map(Regression::TestFails).collect();
        }
        let mut found: BTreeSet<_> = newly_failed.cloned().map(Regression::TestFails).collect();
        let lost = before.tests.passed.difference(&self.tests.passed);
        let vanished = lost.filter(|name| !found.contains(&Regression::TestFails((*name).clone())));
        found.extend(vanished.cloned().map(Regression::TestVanished).collect::<Vec<_>>());
        for (command, errors) in &self.failed_commands {
            match before.failed_commands.get(command) {
                // It no longer gets as far as it did.
                Some(old)
                    if errors.is_empty() && !old.is_empty() && self.tests.failed.is_empty() =>
                {
                    found.insert(Regression::NewError(format!("`{command}` fails in another way")));
                }
                Some(old) => {
                    found.extend(errors.difference(old).cloned().map(Regression::NewError));
                }
                None => _ = found.insert(Regression::CommandFails(command.clone())),
            }
        }
        found.extend(self.timed_out.then_some(Regression::TimedOut));
        found
    }

    /// What this and `before` have in common.
    pub(crate) fn compared(&self, gate: Gate, before: &Self) -> Comparison {
        let mut comparison = Comparison::new(gate);
        if !self.timed_out && !before.timed_out {
            comparison.passing = self.tests.passed.intersection(&before.tests.passed).count();
            comparison.failing = self.tests.failed.intersection(&before.tests.failed).count();
        }
        comparison.commands = self.failed_commands.keys().cloned().collect();
        comparison
    }
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TestFails(name) => write!(f, "Now fails: {name}"),
            Self::TestVanished(name) => write!(f, "No longer runs: {name}"),
            Self::CommandFails(command) => write!(f, "Now fails: `{command}`"),
            Self::NewError(line) => write!(f, "New error: {line}"),
            Self::TimedOut => f.write_str("Now times out"),
        }
    }
}

/// The lines of `log` that state an error, without what differs between two equal runs.
pub(crate) fn errors(log: &str) -> BTreeSet<String> {
    let log = without_colour(log);
    // Some bundlers announce an error in one line, and state it in the next.
    let announces = |line: &str| {
        line.ends_with("error during build:") || line.ends_with("Build error occurred")
    };
    let lines = log.lines().zip(std::iter::once("").chain(log.lines()));
    let lines = lines.filter(|(line, before)| {
        announces(before.trim_end()) || (ERROR.is_match(line) && !NO_ERROR.is_match(line))
    });
    let stable = |line: &str| {
        let short = FOREIGN_PATH.replace_all(line, |path: &Captures<'_>| {
            format!(" {}", path.get(1).map_or("/", |package| package.as_str()))
        });
        let folded = if POSITIONED.is_match(line) {
            short
        } else {
            NUMBER.replace_all(&short, "#").into_owned().into()
        };
        folded
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(MOST_LINE_CHARS)
            .collect()
    };
    lines.map(|(line, _)| stable(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::errors;

    #[test]
    fn errors_differ_only_in_what_a_change_could_cause() {
        let tsc = "src/a.ts(3,1): error TS2322: Type 'string' is not assignable";
        #[rustfmt::skip]
        let table = [
            ("Error: timed out after 5003 ms", "\x1b[31mError\x1b[0m: timed out after 5017 ms", true),
            ("Error: ENOENT '/tmp/abcXYZ/a'", "Error: ENOENT '/tmp/qrsTUV/a'", true),
            ("ERROR in ./node_modules/.pnpm/a@1.0.0/node_modules/a/x.js",
                "ERROR in ./node_modules/.pnpm/a@1.0.1/node_modules/a/lib/y.js", true),
            ("", "  ✓ throws Error: boom\n> 12 | throw Error: x\nnot ok 1 - Error: y", true),
            (tsc, &tsc.replace("(3,", "(9,"), false),
            ("Error: connect ECONNREFUSED", "TypeError: pad is not a function", false),
            ("error during build:\n[fonts] no answer", "error during build:\n[css] bad rule", false),
            ("Cannot find module 'a'", "Cannot find module 'b'", false),
            ("", "  12:3  error  'a' is not defined  no-undef", false),
        ];
        for (before, after, is_same) in table {
            assert_eq!(errors(before) == errors(after), is_same, "{:?}", errors(after));
        }
    }
}
