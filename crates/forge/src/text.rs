//! Fits text to GitHub's limits, and makes a server's words fit to print.

use vocab::{Secret, plain_line, redact};

// GitHub counts characters. Bytes are never fewer, however it counts them.
const LONGEST_TITLE: usize = 256;
const LONGEST_BODY: usize = 65_536;
const LONGEST_MESSAGE: usize = 1000;

/// It comes first, since the cut may leave a code block open.
const CUT_NOTICE: &str = "> This report is cut short at GitHub's limit. \
                          The run's `report.md` has all of it.\n\n";

/// A title and a body that GitHub takes.
pub(crate) struct Text {
    pub(crate) title: String,
    pub(crate) body: String,
}

impl Text {
    pub(crate) fn fitted(title: &str, body: &str) -> Self {
        let body = if body.len() <= LONGEST_BODY {
            body.to_owned()
        } else {
            let kept = start(body, LONGEST_BODY - CUT_NOTICE.len());
            format!("{CUT_NOTICE}{}", kept.rsplit_once('\n').map_or(kept, |(lines, _)| lines))
        };
        Self { title: start(title, LONGEST_TITLE).to_owned(), body }
    }
}

/// What git or GitHub said, as one line with no credential.
pub(crate) fn printable(message: &str, token: &Secret) -> String {
    let words = redact(&token.mask_in(message)).split_whitespace().collect::<Vec<_>>().join(" ");
    plain_line(start(&words, LONGEST_MESSAGE))
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
