//! Keeps untrusted text from acting on a terminal or a CI log.

use std::sync::LazyLock;

use regex::Regex;

/// The start of a command to a CI runner, split where a space disarms it: `::error::` at the start
/// of a line, and `##[error]`, `##vso[` or `##teamcity[` anywhere.
///
/// A runner may skip invisible characters when it compares text.
static LOG_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^[\s\p{Cf}]*:)(\p{Cf}*:(?:\D|$))|(#\p{Cf}*#)([\w\p{Cf}]*\[)")
        .expect("the pattern is a constant")
});

/// Returns `text` as one line that a terminal or a CI runner shows and never obeys.
///
/// Line breaks and tabs become spaces. Other control characters, and those that reorder
/// bidirectional text, become U+FFFD. A log command gains a space.
pub fn plain_line(text: &str) -> String {
    let line: String = (text.chars())
        .map(|c| match c {
            '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
            c if c.is_control() => char::REPLACEMENT_CHARACTER,
            c => c,
        })
        .collect();
    // Most lines cannot match, and a short command then never compiles the pattern.
    if line.matches('#').count() < 2 && line.matches(':').count() < 2 {
        return line;
    }
    LOG_COMMAND.replace_all(&line, "$1$3 $2$4").into_owned()
}

/// Returns the same JSON value, spelled so that a CI runner finds no command in it.
pub fn plain_json(json: &str) -> String {
    let mut parts = json.split('#');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        // In JSON a `#` can only be inside a string.
        let rest = part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || !c.is_ascii());
        plain.push_str(if rest.starts_with('[') { r"\u0023" } else { "#" });
        plain.push_str(part);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::{plain_json, plain_line};

    #[test]
    fn escapes_and_line_breaks_lose_their_effect() {
        assert_eq!(plain_line("a\x1b[2Jb\nc\u{202e}é\u{9b}"), "a\u{fffd}[2Jb c\u{fffd}é\u{fffd}");
    }

    #[test]
    fn a_log_command_is_disarmed_and_other_text_is_kept() {
        for (text, shown) in [
            ("a ##[error]b ###[group]", "a ## [error]b ### [group]"),
            ("##vso[task.complete]##teamcity[x]", "## vso[task.complete]## teamcity[x]"),
            ("#\u{200b}#[error]", "#\u{200b}# [error]"),
            ("\n ::error file=a::b", "  : :error file=a::b"),
            ("::1 a::b::c ## [d] #[e]", "::1 a::b::c ## [d] #[e]"),
        ] {
            assert_eq!(plain_line(text), shown);
            assert_eq!(plain_line(shown), shown);
        }
        assert_eq!(plain_json(r###"["## a", "##vso[b"]"###), r###"["## a", "#\u0023vso[b"]"###);
    }
}
