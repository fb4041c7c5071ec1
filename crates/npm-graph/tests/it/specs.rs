//! What counts as a range.

use npm_graph::Spec;

#[test]
fn tags_places_and_junk_are_not_ranges() {
    for text in [
        "latest",
        "next-1",
        "v",
        "2-beta",
        "1234abc",
        "foo 1.2.3",
        "1.2.3 foo",
        "^1 || foo",
        "^.0.0",
        "1.2.3.4",
        ">=",
        "1.0.0, 2.0.0",
        "1 - 2 - 3",
        "o/repo#1.2.3",
        "file:1.2.3",
        "workspace:^1",
        "npm:leaf",
        "npm:leaf@latest",
        "leaf-1.0.0.tgz",
    ] {
        assert_eq!(Spec::parse(text), Spec::Other(text.into()));
    }
}

#[test]
fn ranges_admit_what_npm_would() {
    for (text, inside, outside) in [
        ("", "3.1.4", "3.1.4-rc.1"),
        ("x", "3.1.4", "3.1.4-rc.1"),
        ("v3", "3.1.4", "4.0.0"),
        (">= 3.1 < 4", "3.1.4", "3.0.9"),
        ("~> 3.1", "3.1.4", "3.2.0"),
        ("3.0.0 - 3.1", "3.1.4", "3.2.0"),
        ("^0.3.1 ||^5", "0.3.7", "0.4.0"),
        ("^3.1.4-rc.1+build.7", "3.1.4-rc.2", "3.1.5-rc.1"),
        ("3.1.4rc", "3.1.4-rc", "3.1.4"),
        ("npm:~3.1.0", "3.1.4", "3.2.0"),
        ("npm:@s/leaf@3.x", "3.1.4", "4.0.0"),
    ] {
        let admits = |version: &str| Spec::parse(text).admits(&version.parse().unwrap());
        assert!(admits(inside) && !admits(outside), "{text}");
    }
}
