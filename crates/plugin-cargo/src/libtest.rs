//! Turns the output of `cargo test` into TAP, which the loop compares test by test. It is pure.

use std::collections::BTreeSet;
use std::fmt::Write as _;

/// What follows a test's name in its own line, and not in the list of failures.
const MODES: [&str; 3] = [" - should panic", " - compile fail", " - compile"];
const MOST_UNNAMED: usize = 100_000;

/// The tests in `log`, or `None` if no suite began.
pub(crate) fn to_tap(log: &str) -> Option<String> {
    let lines: Vec<_> = log.lines().collect();
    let begins =
        |line: &str| line.starts_with("running ") && line.trim_end_matches('s').ends_with(" test");
    let (mut tap, mut count, mut suite) = (String::new(), 0, String::new());
    for part in lines.chunk_by(|_, next| !begins(next)) {
        for (name, has_passed) in tests_in(part).into_iter().filter(|_| begins(part[0])) {
            let name = format!("{suite} > {name}").replace('\\', r"\\").replace('#', r"\#");
            let _ = writeln!(tap, "{}ok - {name}", if has_passed { "" } else { "not " });
            count += 1;
        }
        suite = part.iter().rev().find_map(|it| suite_name(it)).unwrap_or(suite);
    }
    lines.iter().any(|it| begins(it)).then(|| format!("{tap}1..{count}\n"))
}

/// Each test that ran in one suite, with whether it passed.
fn tests_in<'a>(lines: &[&'a str]) -> Vec<(&'a str, bool)> {
    // A child process may write between a test's name and its result, but not into this list.
    let list =
        lines.iter().rposition(|it| *it == "failures:").map_or(&[][..], |at| &lines[at + 1..]);
    let failed: BTreeSet<_> = list.iter().map_while(|it| it.strip_prefix("    ")).collect();
    let total = lines.iter().rev().find_map(|it| it.strip_prefix("test result: "));
    let results = lines.iter().take_while(|it| **it != "failures:");
    let results = results.filter_map(|it| it.strip_prefix("test ")?.split_once(" ... "));
    let mut tests: Vec<_> = failed.iter().map(|&name| (name, false)).collect();
    for (name, result) in results.filter(|(_, result)| !result.starts_with("ignored")) {
        let name = MODES.iter().fold(name, |name, mode| name.trim_end_matches(mode));
        if !failed.contains(name) {
            tests.push((name, result == "ok" || (total.is_some() && result != "FAILED")));
        }
    }
    // With `--quiet`, the tests that pass are only counted.
    let passed = total.and_then(|it| it.split_once(" passed")?.0.rsplit(' ').next()?.parse().ok());
    let unnamed = passed.unwrap_or(0_usize).saturating_sub(tests.len() - failed.len());
    tests.extend(std::iter::repeat_n(("a test", true), unnamed.min(MOST_UNNAMED)));
    tests
}

/// The name of the suite that `line` announces, without the hash of its build.
fn suite_name(line: &str) -> Option<String> {
    if let Some(name) = line.strip_prefix("   Doc-tests ") {
        return Some(format!("{name} (documentation)"));
    }
    let (source, binary) = line.strip_prefix("     Running ")?.rsplit_once(" (")?;
    let (name, _) = binary.rsplit('/').next()?.rsplit_once('-')?;
    Some(format!("{name} ({})", source.trim_start_matches("unittests ")))
}

#[cfg(test)]
mod tests {
    use super::to_tap;

    const LOG: &str = "     Running unittests src/lib.rs (/t/debug/deps/app-0a1b)

running 4 tests
test a::adds ... ok
test a::later ... ignored, slow
test a::noisy ... from a child
ok
test a::panics - should panic ... from a child
FAILED

failures:

---- a::panics stdout ----
test quoted ... ok

failures:
    a::panics

test result: FAILED. 2 passed; 1 failed; 1 ignored
     Running tests/cli.rs (/t/debug/deps/cli-9f8e)

running 2 tests
test starts ... ok
test aborts ... error: test failed, to rerun pass `--test cli`
   Doc-tests app

running 1 test
test src/lib.rs - f (line 3) ... ok

test result: ok. 1 passed";

    #[test]
    fn each_test_is_named_by_its_suite() {
        let expected = "not ok - app (src/lib.rs) > a::panics
ok - app (src/lib.rs) > a::adds
ok - app (src/lib.rs) > a::noisy
ok - cli (tests/cli.rs) > starts
not ok - cli (tests/cli.rs) > aborts
ok - app (documentation) > src/lib.rs - f (line 3)
1..6
";
        assert_eq!(to_tap(LOG).as_deref(), Some(expected));
        assert_eq!(to_tap("error: could not compile `app`"), None);
    }

    #[test]
    fn quiet_output_still_names_each_failure_and_counts_the_rest() {
        let suite = |name| {
            format!(
                "running 2 tests\n.F\nfailures:\n    {name}\n\ntest result: FAILED. 1 passed; 1 failed\n"
            )
        };
        let expected = "not ok -  > one\nok -  > a test\nnot ok -  > two\nok -  > a test\n1..4\n";
        assert_eq!(to_tap(&(suite("one") + &suite("two"))).as_deref(), Some(expected));
    }
}
