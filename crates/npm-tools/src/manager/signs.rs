//! Reads what the managers print when they fail. It is pure.

use std::sync::LazyLock;

use model::PackageId;
use regex::Regex;

use super::Fault;

pub(super) const DISK_FULL: &[&str] =
    &["ENOSPC", "EDQUOT", "o space left on device", "NoSpaceLeft"];

/// What the managers print, most telling first.
#[rustfmt::skip]
pub(super) const SIGNS: &[(Fault, &[&str])] = &[
    (Fault::DiskFull, DISK_FULL),
    (Fault::Offline, &[
        "ENOTCACHED", "NO_OFFLINE_", "offline mode", "in our cache", "YN0080",
        "blocked because of your configuration",
    ]),
    (Fault::Unauthorized, &[
        "code E401", "code E403", "ENEEDAUTH", "FETCH_401", "FETCH_403", "401 Unauthorized",
        "403 Forbidden", "HTTP 401", "HTTP 403", "authentication required", "YN0033", "YN0041",
        "Response Code: 401", "Response Code: 403", " - 401", " - 403", "Permission denied (publickey",
        "could not read Username", "Request failed \"401", "Request failed \"403",
    ]),
    (Fault::BrokenOff, &[
        "Error: aborted", "network aborted", "aborted pending request", "error reading a body",
        "ConnectionClosed downloading", "BAD_TARBALL_SIZE", "PREMATURE_CLOSE", "Premature close",
    ]),
    (Fault::Unreachable, &[
        "ECONNREFUSED", "ECONNRESET", "ENOTFOUND", "EAI_AGAIN", "ETIMEDOUT", "ESOCKETTIMEDOUT",
        "ENETUNREACH", "EHOSTUNREACH", "ERR_SOCKET_TIMEOUT", "socket hang up", "Timeout awaiting",
        "ConnectionRefused", "ConnectionClosed", "FailedToOpenSocket", "DNSResolveFailed",
        "Connection refused", "error sending request", "Could not resolve host",
        "SELF_SIGNED_CERT", "UNABLE_TO_VERIFY", "UNABLE_TO_GET_ISSUER", "CERT_HAS_EXPIRED",
        "self-signed certificate", "unable to verify the first", "unable to get local issuer",
        "code E50", "code E429", "FETCH_50", "FETCH_429", "Request failed \\\"50",
        "Request failed \"50", "429 Too Many", "HTTP 50", "HTTP 429", "Response Code: 50", "Response Code: 429",
        " - 50", " - 429",
    ]),
    (Fault::Damaged, &[
        "code EINTEGRITY", "code TAR_BAD_ARCHIVE", "code Z_", "TARBALL_INTEGRITY", "TARBALL_EXTRACT",
        "TARBALL_DECODE", "MODIFIED_DEPENDENCY", "Integrity check failed", "Hashes don't match",
        "Incorrect integrity when", "Incorrect hash when", "appears to be corrupt", "YN0018",
        "unexpected end of file", "incorrect header check", "ZlibError", "extracting tarball",
    ]),
];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:npm (?:error|ERR!) |HTTP |Response Code: | - |Request failed \\?")(40[34])\b"#)
});
static TARBALL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"/((?:@[^/\s]+/)?([^/\s]+))/-/(?:@[^/\s]+/)?([^/\s]+)\.tgz"));
static WARNING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^\W*(npm )?warn"));
/// Berry gives every line a code. These are its notes and warnings.
static BERRY_NOTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"YN00(0[024-8]|13|19|32|57|6[0-289]|7[26]|8[5-8]|90)"));
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\W*(npm (error|ERR!) +\S|error\b|ERR_PNPM_|ERROR\b|(\w+ ?)?Error\b|YN\d{4}:)")
});

/// The release whose tarball a registry answered with 403 or 404, and that status.
pub(super) fn unserved(log: &str) -> Option<(PackageId, u16)> {
    let mut status = None;
    log.lines().filter(|line| !WARNING.is_match(line)).find_map(|line| {
        // Berry gives the address a few lines after the status.
        let own = STATUS.captures(line).and_then(|found| found[1].parse().ok());
        status = own.or(status.filter(|_| line.contains(" Request ")));
        let line = line.replace("%2f", "/").replace("%2F", "/").replace("%40", "@");
        let (_, [name, bare, file]) = TARBALL.captures(&line)?.extract();
        let version = file.strip_prefix(bare)?.strip_prefix('-')?;
        Some((format!("{name}@{version}").parse().ok()?, status?))
    })
}

/// The manager's first error line, joined with its explanation if it is a bare code.
pub(super) fn error_line(log: &str) -> Option<String> {
    let lines: Vec<_> = log.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_error = |line: &&str| ERROR.is_match(line) && !BERRY_NOTE.is_match(line);
    let Some(at) = lines.iter().position(is_error) else {
        return lines.last().map(|&it| it.into());
    };
    let (first, rest) = (lines[at], &lines[at + 1..]);
    let starting = |start| rest.iter().find_map(|line| line.strip_prefix(start));
    let explanation = if let Some((tag, _)) = first.split_once(" code ") {
        let mut said = rest.iter().filter_map(|line| Some(line.strip_prefix(tag)?.trim()));
        said.find(|text| text.split(' ').count() > 2)
    } else if first.starts_with("Error: ERR_PNPM_") {
        starting("╰─▶ ").or_else(|| starting("× "))
    } else {
        None
    };
    Some(explanation.map_or_else(|| first.to_owned(), |text| format!("{first}: {text}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_line_is_the_one_that_gives_the_cause() {
        for (log, expected) in [
            (
                "npm warn old\nnpm error code EUSAGE\nnpm error\nnpm error not in sync\nnpm error x",
                "npm error code EUSAGE: not in sync",
            ),
            (" WARN  slow\n ERR_PNPM_BAD  It is bad\nSee more", "ERR_PNPM_BAD  It is bad"),
            ("Error: ERR_PNPM_BAD\n  × installing\n  ╰─▶ why", "Error: ERR_PNPM_BAD: why"),
            ("warning a\nerror Needs node 99\ninfo Visit", "error Needs node 99"),
            ("➤ YN0000: a\n➤ YN0002: b\n➤ YN0028: c\n➤ YN0000: Failed", "➤ YN0028: c"),
            ("bun install\nerror: it is frozen\nnote: try", "error: it is frozen"),
            ("one\nlast\n", "last"),
        ] {
            assert_eq!(error_line(log).as_deref(), Some(expected));
        }
    }

    #[test]
    fn only_an_error_about_a_tarball_names_a_release() {
        for (log, expected) in [
            ("error: GET http://r/@s%2fa/-/a-1.0.0-rc.1.tgz - 403", Some(("@s/a@1.0.0-rc.1", 403))),
            ("error: GET http://r/@s/a/-/@s/a-1.0.0.tgz - 404", Some(("@s/a@1.0.0", 404))),
            (" WARN  GET http://r/a/-/a-1.0.0.tgz - 404", None),
            ("error: GET http://r/a - 403\nerror: http://r/b/-/b-1.0.0.tgz is odd", None),
        ] {
            assert_eq!(unserved(log), expected.map(|(id, it)| (id.parse().unwrap(), it)), "{log}");
        }
    }
}
