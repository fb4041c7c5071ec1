//! Which versions an npm range admits.

use model::{Range, Version};
use proptest::prelude::*;

use crate::seeded;

fn range(text: &str) -> Range {
    text.parse().unwrap()
}

/// Each case is a range, versions that it admits, and versions that it does not.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    for &(text, inside, outside) in cases {
        assert_eq!(range(text).as_str(), text);
        for (versions, expected) in [(inside, true), (outside, false)] {
            for version in versions.split_whitespace() {
                let admits = range(text).admits(&version.parse().unwrap());
                assert_eq!(admits, expected, "{version} in `{text}`");
            }
        }
    }
}

#[test]
fn each_form_admits_what_npm_would() {
    check(&[
        ("", "4.0.0", "4.0.0-rc.1"),
        ("^4.5.6", "4.5.6 4.9.0", "4.5.5 4.6.0-rc.1 5.0.0"),
        ("^0.5.6", "0.5.9", "0.6.0"),
        ("^0.0.6", "0.0.6", "0.0.7"),
        ("~> 4.5", "4.5.0 4.5.9", "4.6.0"),
        ("=v4.5.6+build", "4.5.6", "4.5.7"),
        (">= 4.5\t<5 || 7.x", "4.5.0 7.1.0", "5.0.0 6.0.0"),
        ("> =4.5.6", "4.5.6", "4.5.5"),
        ("^4.5.6-rc.2", "4.5.6-rc.10 4.6.0", "4.5.6-rc.1 4.5.7-rc.2"),
        ("4.5 - 6.1", "4.5.0 6.1.9", "4.4.9 6.2.0-0 6.2.0"),
        ("* - 6.1.0", "0.0.0 6.1.0", "6.1.1"),
    ]);
}

#[test]
fn an_operator_on_a_bare_wildcard_admits_all_or_nothing() {
    check(&[
        ("=*", "4.0.0", "4.0.0-rc.1"),
        ("<= x", "4.0.0", ""),
        ("<=* >5", "6.0.0", "5.0.0"),
        (">*", "", "0.0.0 4.0.0"),
        ("<x || 4", "4.0.0", "0.0.0 3.0.0"),
    ]);
}

#[test]
fn a_backward_hyphen_range_is_valid_and_empty() {
    check(&[("6 - 4", "", "4.0.0 5.0.0 6.0.0"), ("6 - 4 || 5", "5.0.0", "6.0.0")]);
}

#[test]
fn ranges_intersect_when_a_version_is_in_both() {
    let cases = [
        ("^4.5.0", "<=4.5.0", true),
        ("^4.5.0", "<4.5.0", false),
        ("3 || 5", "4 || 5.1", true),
        (">5.0.0 <4.0.0", "<9", false),
        (">*", ">*", false),
    ];
    for (a, b, expected) in cases {
        let (a, b) = (range(a), range(b));
        assert_eq!([a.intersects(&b), b.intersects(&a)], [expected; 2], "{a} and {b}");
    }
}

#[test]
fn tags_paths_and_addresses_are_not_ranges() {
    let long = "1 ".repeat(3000);
    for text in ["latest", "file:../a", "user/repo#1", "4 || next", "4 junk", ">=", "4 -", &long] {
        assert!(text.parse::<Range>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_is_refused_or_is_a_range_that_agrees_with_itself(
        text in r"( ?(\^|~|[<>]=?|=|\|\|| - |é)? ?v?[0-2x*](\.[0-2x]){0,2}(-a|\+b|9{20})?){0,3}",
        version in r"[0-2]\.[0-2]\.[0-2]",
    ) {
        if let Ok(parsed) = text.parse::<Range>() {
            let admits = parsed.admits(&version.parse::<Version>().unwrap());
            prop_assert_eq!(parsed.intersects(&range(&version)), admits);
            prop_assert_eq!(range(&format!("{text} || 9.9.9")).admits(&version.parse().unwrap()), admits);
        }
    }
}
