//! Whether a rewritten file is laid out as it was.

use std::fmt;

use super::Violation;

const BOM: &[u8] = b"\xef\xbb\xbf";

/// A part of a file's layout.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Formatting {
    /// Whether it starts with a byte order mark.
    ByteOrderMark,
    /// Whether its lines end in LF or CRLF.
    LineEndings,
    /// The tabs or spaces that make one level.
    Indentation,
    /// Whether its last line ends.
    FinalNewline,
}

impl fmt::Display for Formatting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ByteOrderMark => "byte order mark",
            Self::LineEndings => "line endings",
            Self::Indentation => "indentation",
            Self::FinalNewline => "final newline",
        })
    }
}

/// Compares the layout of a manifest or lockfile before and after it was written.
pub fn check_formatting(before: &[u8], after: &[u8]) -> Option<Violation> {
    let has_new_ending = |crlf| has_ending(after, crlf) && !has_ending(before, crlf);
    let changes = [
        (Formatting::ByteOrderMark, before.starts_with(BOM) != after.starts_with(BOM)),
        (
            Formatting::LineEndings,
            before.contains(&b'\n') && [true, false].into_iter().any(has_new_ending),
        ),
        (Formatting::Indentation, indent(before).is_some_and(|old| indent(after) != Some(old))),
        (Formatting::FinalNewline, before.ends_with(b"\n") != after.ends_with(b"\n")),
    ];
    changes.into_iter().find(|(_, changed)| *changed).map(|(what, _)| Violation::Reformatted(what))
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|byte| *byte == b'\n')
}

fn has_ending(text: &[u8], crlf: bool) -> bool {
    lines(text).any(|line| line.ends_with(b"\n") && line.ends_with(b"\r\n") == crlf)
}

/// What the first indented line starts with, comments aside.
fn indent(text: &[u8]) -> Option<&[u8]> {
    lines(text).find_map(|line| {
        let content = line.trim_ascii_start();
        let is_content = content.first().is_some_and(|first| *first != b'#');
        (is_content && content.len() < line.len()).then(|| &line[..line.len() - content.len()])
    })
}
