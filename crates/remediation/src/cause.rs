//! Guesses from a failed check's log what it lacked in the sandbox. It is pure.
//!
//! A report pastes these names into commands, so each pattern takes only plain characters.

use std::sync::LazyLock;

use model::Cause;
use regex::Regex;

use crate::excerpt::{pattern, without_colour};

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    let name = "[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+";
    pattern(&format!(
        r"(?x) \b({name})\W{{0,3}} (?i: \s env\w* \s var\w*)?
            \s (?: is \s)? (?: required | missing | not \s set | unset | must \s be | parameter \s not)
        | (?i: missing | (?: env\w* | unbound) \s var\w* (?: \s not \s found)?) \W{{1,3}} ({name}|PORT)\b"
    ))
});
static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:ECONNREFUSED|server at|connect to) \W?(?:127\.0\.0\.1|::1|localhost)\W{0,3}(?:port )?(\d+)\b",
    )
});
static UNREACHED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|resolve host:) ([A-Za-z0-9][\w.-]*\w)")
});
static OUTSIDE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:ENOENT|EACCES|EROFS|Cannot read file|TS6053)\b.*'(\.\./[\w@./-]+|/(?:home|Users|root|srv|mnt|var)/[\w@./-]+)'",
    )
});
/// A module that Node did not find, and the file of the copy that asked for it.
static REQUIRED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"Cannot find module '((?:\.\./)+)([\w@./-]*)'\s+Require stack:\s+- \./(.*)")
});

/// In `log`, the copy's folder is written as `.` and the one above it as `..`.
pub(crate) fn diagnose(log: &str, has_loopback: bool) -> Option<Cause> {
    let log = &*without_colour(log);
    let first = |regex: &Regex| {
        let groups = regex.captures(log)?;
        Some(groups.iter().skip(1).flatten().next()?.as_str().to_owned())
    };
    if !has_loopback && ["listen EACCES", "connect EACCES"].iter().any(|it| log.contains(it)) {
        return Some(Cause::NoLoopback { remedy: sandbox::RESTORE_NAMESPACES.to_owned() });
    }
    (first(&VARIABLE).map(|name| Cause::Variable { name }))
        .or_else(|| Some(Cause::RefusedPort { port: first(&REFUSED)?.parse().ok()? }))
        .or_else(|| {
            first(&UNREACHED).map(|host| Cause::Download { address: with_port(&host, log) })
        })
        .or_else(|| {
            first(&OUTSIDE)
                .or_else(|| required_outside(log))
                .map(|path| Cause::OutsidePath { path })
        })
}

/// A failed look-up names no port, but the address that was asked for often stands nearby.
fn with_port(host: &str, log: &str) -> String {
    let after = log
        .split(&format!("{host}:"))
        .skip(1)
        .find_map(|rest| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u16>().ok());
    let usual = if log.contains(&format!("http://{host}")) { 80 } else { 443 };
    format!("{host}:{}", after.unwrap_or(usual))
}

fn required_outside(log: &str) -> Option<String> {
    let found = REQUIRED.captures(log)?;
    let above = found[1].matches('/').count().checked_sub(found[3].matches('/').count())?;
    (above > 0).then(|| "../".repeat(above) + &found[2])
}

#[cfg(test)]
mod tests {
    use model::Cause;

    use super::diagnose;

    #[test]
    fn each_log_gives_its_cause() {
        let variable = |name: &str| Some(Cause::Variable { name: name.into() });
        let port = |port| Some(Cause::RefusedPort { port });
        let download = |address: &str| Some(Cause::Download { address: address.into() });
        let outside = |path: &str| Some(Cause::OutsidePath { path: path.into() });
        let module = |name| format!("Cannot find module '{name}'\nRequire stack:\n- ./src/a.js");
        for (log, cause) in [
            (r#"Config validation error: "MONGODB_URL" is required"#, variable("MONGODB_URL")),
            ("error: Environment variable not found: DATABASE_URL.", variable("DATABASE_URL")),
            ("Error: API_KEY environment variable is not set", variable("API_KEY")),
            ("Error: Missing JWT_SECRET", variable("JWT_SECRET")),
            ("Error: connect ECONNREFUSED 127.0.0.1:27017", port(27017)),
            ("Error: connect ECONNREFUSED ::1:6379 at once 3", port(6379)),
            ("Can't reach database server at `localhost`:`5432`", port(5432)),
            ("getaddrinfo EAI_AGAIN fonts.example.com\n", download("fonts.example.com:443")),
            ("GET http://a.test/x: getaddrinfo ENOTFOUND a.test", download("a.test:80")),
            ("connect ENETUNREACH 10.0.0.5:5432 - Local", download("10.0.0.5:5432")),
            ("error TS5083: Cannot read file '../base.json'.", outside("../base.json")),
            (&module("../../shared"), outside("../shared")),
            (&module("../lib"), None),
            ("ReferenceError: MAX_SIZE is not defined", None),
            ("Error: listen EACCES: permission denied", None),
        ] {
            assert_eq!(diagnose(log, true), cause, "{log}");
        }
        assert!(matches!(diagnose("listen EACCES", false), Some(Cause::NoLoopback { .. })));
    }
}
