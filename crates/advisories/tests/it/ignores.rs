//! Ignores, from `osv-scanner.toml` and from `lockmend.toml`.

use advisories::{Ignore, Ignores};
use jiff::civil::date;
use model::{Finding, FindingKey, Severity};
use proptest::prelude::*;

use crate::machine::{mutated, seeded};

fn finding() -> Finding {
    let (package, advisory) = ("@s/leaf@1.0.0".parse().unwrap(), "GHSA-aaaa".parse().unwrap());
    Finding {
        key: FindingKey { package, advisory },
        aliases: ["CVE-2020-1".parse().unwrap()].into(),
        summary: String::new(),
        severity: Severity::High,
        malware: false,
    }
}

fn none() -> Ignores {
    Ignores::new(date(2030, 6, 15))
}

/// What `ignores` do with the finding, or why they could not be read.
fn outcome(ignores: Result<Ignores, String>) -> String {
    let ignores = match ignores {
        Ok(ignores) => ignores,
        Err(message) => return message,
    };
    let is_ignored = [false, true].map(|is_dev| ignores.ignoring(&finding(), is_dev).is_some());
    let outcome = match (is_ignored, ignores.expired(&finding(), false)) {
        ([true, true], None) => "ignored",
        ([false, true], None) => "only as dev",
        ([false, false], Some(_)) => "expired",
        ([false, false], None) => "reported",
        other => panic!("{other:?}"),
    };
    outcome.to_owned()
}

fn osv_scanner(text: &str) -> Result<Ignores, String> {
    let mut ignores = none();
    ignores.add_osv_scanner(text).map(|()| ignores).map_err(|error| error.to_string())
}

#[track_caller]
fn check(read: impl Fn(&str) -> Result<Ignores, String>, cases: &[(&str, &str)]) {
    for (fields, expected) in cases {
        let outcome = outcome(read(&fields.replace("; ", "\n")));
        assert!(outcome.contains(expected), "{fields}: {outcome}");
    }
}

#[test]
fn ignored_vulns_match_any_id_until_they_expire() {
    let cases = [
        ("id = 'GHSA-aaaa'", "ignored"),
        ("ID = 'cve-2020-1'", "ignored"),
        ("id = 'CVE-2020-11'", "reported"),
        ("id = 'GHSA-aaaa'; ignoreUntil = 2030-06-16", "ignored"),
        ("id = 'GHSA-aaaa'; ignoreUntil = 2030-06-16T00:00:00Z", "ignored"),
        ("id = 'GHSA-aaaa'; ignoreUntil = 2030-06-15", "expired"),
        ("id = 'GHSA-aaaa'; ignoreUntil = '2030-06-14T12:00:00+02:00'", "expired"),
        (
            "id = 'GHSA-aaaa'; ignoreUntil = 2020-01-01; [[IgnoredVulns]]; id = 'CVE-2020-1'",
            "ignored",
        ),
        ("id = 'GHSA-aaaa'; ignoreUntil = 'soon'", "expected a date"),
        ("id = 'GHSA-aaaa'; until = 2020-01-01", "unknown field `until`"),
        ("reason = 'no id'", "missing field `id`"),
        ("id = GHSA-aaaa", "on line 3"),
    ];
    let file = |fields: &str| format!("GoVersionOverride = '1'\n[[IgnoredVulns]]\n{fields}");
    check(|fields| osv_scanner(&file(fields)), &cases);
    check(
        |fields| osv_scanner(&format!("\u{feff}{}", file(fields).replace('\n', "\r\n\t"))),
        &cases,
    );
}

#[test]
fn package_overrides_must_match_in_every_field() {
    let cases = [
        ("ignore = true", "ignored"),
        (
            "name = '@s/leaf'; version = '1.0.0'; ecosystem = 'npm'; vulnerability.ignore = true",
            "ignored",
        ),
        ("name = '@s/leaf'; license.ignore = true", "reported"),
        ("name = '@s/leaf'; version = '1.0.1'; ignore = true", "reported"),
        ("name = '@s/leaf'; version = 'junk'; ignore = true", "reported"),
        ("ecosystem = 'PyPI'; ignore = true", "reported"),
        ("name = '@s/.*'; ignore = true", "reported"),
        ("name = '@s/.*'; nameIsRegex = true; ignore = true", "ignored"),
        ("name = 'x|leaf'; nameIsRegex = true; ignore = true", "reported"),
        ("name = 'x)|(leaf'; nameIsRegex = true; ignore = true", "not a regular expression"),
        (r"name = '@\w+/\w{1,214}'; nameIsRegex = true; ignore = true", "ignored"),
        ("name = '(.{999}){999}'; nameIsRegex = true; ignore = true", "not a regular expression"),
        ("group = 'dev'; ignore = true", "only as dev"),
        ("group = 'optional'; ignore = true", "reported"),
        ("ignore = true; effectiveUntil = 2030-01-01", "expired"),
        ("nmae = 'other'; ignore = true", "unknown field `nmae`"),
    ];
    check(|fields| osv_scanner(&format!("[[PackageOverrides]]\n{fields}")), &cases);
}

#[test]
fn our_own_ignores_need_an_id_or_a_package() {
    let read = |fields: &str| {
        let ignore: Ignore = toml::from_str(fields).map_err(|error| error.to_string())?;
        let stored = serde_json::to_string(&ignore).unwrap();
        assert_eq!(serde_json::from_str::<Ignore>(&stored).unwrap(), ignore);
        let mut ignores = none();
        ignores.add(ignore).map(|()| ignores).map_err(|error| error.to_string())
    };
    let cases = [
        ("id = 'cve-2020-1'; until = 2031-01-01; reason = 'Unused'", "ignored"),
        ("package = '@s/leaf'", "ignored"),
        ("package = '@s/leaf@1.0.0'", "ignored"),
        ("package = '@s/leaf@1.0.1'", "reported"),
        ("id = 'CVE-2020-1'; package = 'other'", "reported"),
        ("id = 'CVE-2020-1'; until = 2030-06-15", "expired"),
        ("reason = 'Everything'", "expected an `id`, a `package` or both"),
        ("package = 'leaf@^1'", "expected a version"),
    ];
    check(read, &cases);
}

#[test]
fn an_ignore_gives_its_reason() {
    let ignores = osv_scanner("[[IgnoredVulns]]\nid = 'GHSA-aaaa'\nreason = 'Unused'").unwrap();
    assert_eq!(ignores.ignoring(&finding(), false).unwrap().reason.as_deref(), Some("Unused"));
}

#[test]
fn an_oversize_or_deeply_nested_file_is_refused() {
    assert!(outcome(osv_scanner(&"#".repeat(2 << 20))).contains("1 MiB"));
    let patterns = "[[PackageOverrides]]\nnameIsRegex = true\n".repeat(1001);
    assert!(outcome(osv_scanner(&patterns)).contains("1,000 regular expressions"));
    for deep in [format!("a = {}", "[".repeat(99_999)), format!("{}a = 1", "a.".repeat(99_999))] {
        assert!(osv_scanner(&deep).is_err());
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn one_changed_character_never_hides_another_finding(at in any::<usize>(), byte in 0..128_u8) {
        let mut text = b"IgnoredVulns = [{ id = 'CVE-1999-9', ignoreUntil = 2031-01-01 }]\n\
            PackageOverrides = [{ name = 'other', nameIsRegex = true, ignore = true }]".to_vec();
        let at = at % text.len();
        text[at] = byte;
        let outcome = outcome(osv_scanner(str::from_utf8(&text).unwrap()));
        let is_refused = outcome.starts_with("`osv-scanner.toml`") && !outcome.contains(char::is_control);
        prop_assert!(outcome == "reported" || is_refused, "{outcome}");
    }

    #[test]
    fn a_mutated_file_is_read_or_refused_in_plain_text(bytes in mutated(
        "[[IgnoredVulns]]\nid = \"GHSA-aaaa\"\nignoreUntil = 2031-01-01T00:00:00Z\n\
        [[PackageOverrides]]\nname = '@s/(a|[l-z]+)'\nnameIsRegex = true\nversion = '1.0.0'\n\
        vulnerability.ignore = true"
    )) {
        if let Err(message) = osv_scanner(&String::from_utf8_lossy(&bytes)) {
            let is_plain = !message.contains(char::is_control);
            prop_assert!(is_plain && message.starts_with("`osv-scanner.toml`"), "{message}");
        }
    }
}
