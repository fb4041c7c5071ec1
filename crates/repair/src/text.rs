//! Small helpers for text.

use regex::Regex;

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

/// At most `bytes` of `text`, with a mark if any is left out.
pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}\n[the rest is left out]", &text[..text.floor_char_boundary(bytes)])
}
