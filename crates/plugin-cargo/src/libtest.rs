//! Turns the output of `cargo test` into TAP, which the loop compares test by test. It is pure.

use std::collections::BTreeSet;
use std::fmt::Write as _;

/// The tests in `log`, or `None` if no suite began.
pub(crate) fn to_tap(log: &str) -> Option<String> {
    let lines: Vec<_> = log.lines().collect();
    let (mut tap, mut count) = (String::new(), 0);
    for suite in lines.chunk_by(|_, next| suite_name(next).is_none()) {
        let prefix = suite_name(suite[0]).unwrap_or_default();
        // A child process may write between a test's name and its result, but not into this list.
        let summary =
            suite.iter().rposition(|it| *it == "failures:").map_or(&[][..], |at| &suite[at..]);
        let failed: BTreeSet<_> = summary.iter().filter_map(|it| it.strip_prefix("    ")).collect();
        let has_ended = suite.iter().any(|it| it.starts_with("test result: "));
        let results = suite.iter().take_while(|it| **it != "failures:");
        for (name, result) in results.filter_map(|it| it.strip_prefix("test ")?.split_once(" ... "))
        {
            if !result.starts_with("ignored") {
                let name = name.trim_end_matches(" - should panic");
                let is_listed = failed.contains(name)
                    || failed.contains(
                        name.trim_end_matches(" - compile fail").trim_end_matches(" - compile"),
                    );
                let has_passed = !is_listed && result != "FAILED" && (has_ended || result == "ok");
                let name = format!("{prefix} > {name}").replace('\\', r"\\").replace('#', r"\#");
                let _ = writeln!(tap, "{}ok - {name}", if has_passed { "" } else { "not " });
                count += 1;
            }
        }
    }
    let has_begun = lines.iter().any(|it| it.starts_with("running ") && it.contains(" test"));
    has_begun.then(|| format!("{tap}1..{count}\n"))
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
        let expected = "ok - app (src/lib.rs) > a::adds
ok - app (src/lib.rs) > a::noisy
not ok - app (src/lib.rs) > a::panics
ok - cli (tests/cli.rs) > starts
not ok - cli (tests/cli.rs) > aborts
ok - app (documentation) > src/lib.rs - f (line 3)
1..6
";
        assert_eq!(to_tap(LOG).as_deref(), Some(expected));
        assert_eq!(to_tap("error: could not compile `app`"), None);
    }
}
