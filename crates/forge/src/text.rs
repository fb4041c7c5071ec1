//! Fits text to a service's limits, and makes a server's words fit to print.

use vocab::{Secret, plain_line, redact};

use crate::Service;

const LONGEST_MESSAGE: usize = 1000;

/// A title and a body that a service takes.
pub(crate) struct Text {
    pub(crate) title: String,
    pub(crate) body: String,
}

impl Text {
    pub(crate) fn fitted(service: Service, title: &str, body: &str) -> Self {
        // Both count characters. Bytes are never fewer, however they count them.
        let (longest_title, longest_body, body) = match service {
            Service::GitHub => (256, 65_536, body.to_owned()),
            // GitLab runs a line that starts with a slash as a quick action, such as `/merge`.
            // Its 255 characters of title include a draft's mark.
            Service::GitLab => {
                let body = format!("\n{body}").replace("\n/", "\n\u{200b}/").split_off(1);
                (248, 1_000_000, body)
            }
        };
        let body = if body.len() <= longest_body {
            body
        } else {
            // It comes first, since the cut may leave a code block open.
            let notice = format!(
                "> This report is cut short at {service}'s limit. The run's `report.md` has all of it.\n\n"
            );
            let kept = start(&body, longest_body - notice.len());
            format!("{notice}{}", kept.rsplit_once('\n').map_or(kept, |(lines, _)| lines))
        };
        Self { title: start(title, longest_title).to_owned(), body }
    }
}

/// What git or a service said, as one line with no credential.
pub(crate) fn printable(message: &str, token: &Secret) -> String {
    let words = redact(&token.mask_in(message)).split_whitespace().collect::<Vec<_>>().join(" ");
    plain_line(start(&words, LONGEST_MESSAGE))
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
