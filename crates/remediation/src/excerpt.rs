//! Picks the lines of a log that a reviewer needs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use vocab::{plain_line, redact};

const HEAD_LINES: usize = 30;
const TAIL_LINES: usize = 15;
const LEAD_IN_LINES: usize = 3;
const MAX_LINE_CHARS: usize = 200;

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[A-Za-z]"));
static FOREIGN_FRAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\sat .*(node_modules/|node:).*:\d+:\d+\)?$"));
static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(not ok|FAIL)\b|[✖✘×●]|\w*Error(:| \[)|\berror\b( TS\d+|\[\w+\])?:|ERR[_!]|\d+ failing",
        r"|^---- .+ stdout ----",
    ))
});

pub(crate) fn without_colour(log: &str) -> Cow<'_, str> {
    COLOUR.replace_all(log, "")
}

/// The lines from the first sign of trouble, and the last lines, redacted and without colour.
pub(crate) fn excerpt(log: &str) -> String {
    let log = without_colour(log);
    let log = redact(&log);
    let mut lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    // The first frame says where it was thrown. Those after it are mostly the test runner's.
    lines.dedup_by(|next, kept| FOREIGN_FRAME.is_match(next) && FOREIGN_FRAME.is_match(kept));
    let tail = lines.len().saturating_sub(TAIL_LINES);
    let trouble = lines.iter().position(|line| TROUBLE.is_match(line));
    let start =
        trouble.map_or(tail.saturating_sub(HEAD_LINES), |at| at.saturating_sub(LEAD_IN_LINES));
    let start = start.min(tail);
    let end = (start + HEAD_LINES).min(tail);
    let shown = |line: &&str| plain_line(line).chars().take(MAX_LINE_CHARS).collect::<String>();
    let gap = (end < tail).then(|| format!("[{} more lines]", tail - end));
    let kept =
        lines[start..end].iter().map(shown).chain(gap).chain(lines[tail..].iter().map(shown));
    kept.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn a_short_log_is_kept_without_colour_or_credentials() {
        let log = "\x1b[31mnot ok 1\x1b[0m\n\n_authToken=hunter2\n";
        assert_eq!(excerpt(log), "not ok 1\n_authToken=[redacted]");
    }

    #[test]
    fn a_run_of_frames_outside_the_project_keeps_only_its_first() {
        let frames = ["node_modules/pad/index.js", "node:internal/main", "src/app.js"];
        let [thrower, runner, own] = frames.map(|file| format!("  at f ({file}:1:2)"));
        assert_eq!(excerpt(&format!("{thrower}\n{runner}\n{own}")), format!("{thrower}\n{own}"));
    }

    #[test]
    fn a_long_log_keeps_the_first_failure_and_the_end() {
        let mut lines: Vec<_> = (0..500).map(|number| format!("ok {number}")).collect();
        lines[200] = "TypeError: pad is not a function".to_owned();
        let kept = excerpt(&lines.join("\n"));
        assert!(kept.starts_with("ok 197\nok 198\nok 199\nTypeError: pad"), "{kept}");
        assert!(kept.contains("\nok 226\n[258 more lines]\nok 485\n"), "{kept}");
        assert!(kept.ends_with("ok 499"), "{kept}");
    }
}
