//! Reads which tests passed and which failed, from TAP or JUnit XML. It is pure.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::excerpt::pattern;

/// A TAP test point: its indentation, a `not`, its description and any directive.
static TEST_POINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^( *)(not )?ok(?: \d+)?(?: -)?(?: ((?:\\.|[^#\\])*))?(?:#(.*))?$"));
static PLAN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(?:TAP version \d+|1\.\.\d+)\b"));

/// A port, a time or an id in a test's name, which differs from run to run.
static VARYING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b[0-9a-f]{8}(?:-?[0-9a-f]{4,})*\b|\d{4}[\d:.TZ-]*"));

/// One test that ran: its name, and whether it passed.
pub(crate) type Test = (String, bool);

/// Tests by name. A name that repeats gets a number, so that losing one of them shows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tests {
    pub(crate) passed: BTreeSet<String>,
    pub(crate) failed: BTreeSet<String>,
}

impl FromIterator<Test> for Tests {
    fn from_iter<I: IntoIterator<Item = Test>>(results: I) -> Self {
        let (mut tests, mut counts) = (Self::default(), BTreeMap::<Test, usize>::new());
        for (name, has_passed) in results {
            *counts
                .entry((VARYING.replace_all(&name, "#").into_owned(), has_passed))
                .or_default() += 1;
        }
        for ((name, has_passed), count) in counts {
            let names = if has_passed { &mut tests.passed } else { &mut tests.failed };
            names.extend((2..=count).map(|nth| format!("{name} ({nth})")));
            names.insert(name);
        }
        tests
    }
}

/// The tests in a report, without the skipped ones, or `None` if `text` is in neither format.
pub(crate) fn read(text: &str) -> Option<Vec<Test>> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if text.starts_with('<') { junit(text) } else { PLAN.is_match(text).then(|| tap(text)) }
}

fn junit(text: &str) -> Option<Vec<Test>> {
    let document = roxmltree::Document::parse(text).ok()?;
    document.root_element().tag_name().name().starts_with("testsuite").then_some(())?;
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let result = |case: roxmltree::Node<'_, '_>| {
        let has = |tag: &str| case.children().any(|child| child.has_tag_name(tag));
        let suite = case.attribute("classname").or_else(|| case.parent()?.attribute("name"));
        let name = suite.into_iter().chain(case.attribute("name")).collect::<Vec<_>>().join(" > ");
        (!has("skipped")).then(|| (name, !has("failure") && !has("error")))
    };
    Some(cases.filter_map(result).collect())
}

/// A subtest's points are indented, and come before its own.
fn tap(text: &str) -> Vec<Test> {
    let mut tests: Vec<(usize, Test)> = Vec::new();
    let (mut heading, mut yaml_end) = ("", None);
    for line in text.lines().map(str::trim_end) {
        if yaml_end.is_some() || (line.starts_with(' ') && line.trim_start() == "---") {
            let end = yaml_end.take().unwrap_or_else(|| line.replace("---", "..."));
            yaml_end = (line != end).then_some(end);
            continue;
        }
        // tape names a test in a comment, and its assertions only say "should be equal".
        if let Some(comment) = line.strip_prefix("# ") {
            heading = if comment.starts_with("Subtest") { "" } else { comment };
        }
        let Some(point) = TEST_POINT.captures(line) else { continue };
        let part = |at| point.get(at).map_or("", |found| found.as_str());
        let (depth, has_passed, name) = (part(1).len(), part(2).is_empty(), part(3).trim());
        let first_child = tests.iter().rposition(|(at, _)| *at <= depth).map_or(0, |at| at + 1);
        let children = &mut tests[first_child..];
        for (at, (child, _)) in &mut *children {
            (*at, *child) = (depth, format!("{name} > {child}"));
        }
        let directive = part(4).trim_start().to_ascii_lowercase();
        let is_skipped = directive.starts_with("skip") || directive.starts_with("todo");
        // A parent counts only for a failure of its own, such as a hook's.
        let is_own = children.is_empty() || (!has_passed && children.iter().all(|(_, it)| it.1));
        if is_own && !is_skipped {
            let name = if heading.is_empty() { name.into() } else { format!("{heading} > {name}") };
            tests.push((depth, (name, has_passed)));
        }
    }
    tests.into_iter().map(|(_, test)| test).collect()
}

#[cfg(test)]
mod tests {
    use super::{Tests, read};

    const NESTED: &str = "TAP version 13
# Subtest: cart
    ok 1 - adds # time=3ms
    not ok 2 - pays \\# twice
      ---
      stack: |-
        ok 9 - quoted
      ...
    ok 3 - ships # SKIP
    1..3
not ok 1 - cart
    ok 1 - opens
not ok 2 - hooked
not ok 3 - later # TODO
1..3";
    const TAPE: &str = "# sums\r\nok 1 should be equal\r\nok 2 should be equal\r\n1..2\r\n# ok";
    const JUNIT: &str = "\u{feff}<?xml version='1.0'?><testsuites><testsuite name='s'>
        <testcase classname='a' name='x &amp; y'/><testcase name='b'><failure/></testcase>
        <testcase name='c'><error/></testcase><testcase name='d'><skipped/></testcase>
        </testsuite></testsuites>";

    #[test]
    fn each_report_gives_its_tests() {
        let table: [(&str, &[&str], &[&str]); 5] = [
            (NESTED, &["cart > adds", "hooked > opens"], &["cart > pays \\# twice", "hooked"]),
            (TAPE, &["sums > should be equal", "sums > should be equal (2)"], &[]),
            (JUNIT, &["a > x & y"], &["s > b", "s > c"]),
            ("1..0", &[], &[]),
            ("1..1\nok - GET :41873 gives 404", &["GET :# gives 404"], &[]),
        ];
        for (report, passed, failed) in table {
            let tests: Tests = read(report).unwrap().into_iter().collect();
            assert_eq!(Vec::from_iter(tests.passed), passed, "{report}");
            assert_eq!(Vec::from_iter(tests.failed), failed, "{report}");
        }
    }

    #[test]
    fn other_text_is_no_report() {
        for text in ["ok", "ok then\nbuilt", "<urlset><testcase/></urlset>", "<testsuite"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
