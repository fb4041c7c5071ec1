//! Keeps untrusted text from acting on a terminal.

/// Returns `text` as one line that a terminal shows and never obeys.
///
/// Line breaks and tabs become spaces. Other control characters, and those that reorder
/// bidirectional text, become U+FFFD.
pub fn plain_line(text: &str) -> String {
    text.chars()
        .map(|c| match c {
            '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
            c if c.is_control() => char::REPLACEMENT_CHARACTER,
            c => c,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::plain_line;

    #[test]
    fn escapes_and_line_breaks_lose_their_effect() {
        assert_eq!(plain_line("a\x1b[2Jb\nc\u{202e}é\u{9b}"), "a\u{fffd}[2Jb c\u{fffd}é\u{fffd}");
    }
}
