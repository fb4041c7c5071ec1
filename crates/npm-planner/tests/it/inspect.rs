//! Questions about a project as it is.

use npm_planner::{requests, unneeded_overrides};

use crate::outcome::FORMATS;
use crate::scenario::Scenario;

#[test]
fn requests_come_from_the_lockfile_or_the_registry() {
    for format in FORMATS {
        let text = ". : a@^1 b@^1 c@~1.0; *a@1.0.0 : c@^1; *b@1.0.0 : c@^2; *c@1.0.0; *c@2.0.0";
        let scenario = Scenario::new(text).written_as(format);
        let (found, _) = scenario.on_demand(|world| requests(world, &"c@1.0.0".parse().unwrap()));
        let found: Vec<_> = found.iter().map(|(owner, spec)| format!("{owner} {spec}")).collect();
        assert_eq!(found, [". ~1.0", "a@1.0.0 ^1"], "{format}");
    }
}

#[test]
fn an_override_is_unneeded_once_every_edge_is_in_range_without_it() {
    let cases: [(&str, &[&str]); 7] = [
        ("override b ^1.1; *a@1.0.0 : b@1.0.0=>1.1.0", &[]),
        ("override a>b ^1.1; *a@1.0.0 : b@1.0.0=>1.1.0", &[]),
        ("override b github:o/b; *a@1.0.0 : b@^1.1", &[]),
        ("override b ^1.1; *a@1.0.0 : b@^1.1", &["b"]),
        ("override gone ^1; *a@1.0.0 : b@^1.1", &["gone"]),
        ("override b ^1.1; override gone>b ^1.1; *a@1.0.0 : b@1.0.0=>1.1.0", &["gone>b"]),
        ("override b ^1.1; override a@0.9.0>b ^1.1; *a@1.0.0 : b@1.0.0=>1.1.0", &["a@0.9.0>b"]),
    ];
    for ((text, expected), format) in cases.iter().flat_map(|case| FORMATS.map(|it| (case, it))) {
        let scenario = Scenario::new(&format!(". : a@^1; *b@1.1.0; {text}")).written_as(format);
        let (found, _) = scenario.on_demand(unneeded_overrides);
        let found: Vec<_> = found.iter().map(|rule| rule.selector.as_str()).collect();
        assert_eq!(found, *expected, "{text} in a {format}");
    }
}
