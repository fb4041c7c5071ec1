//! What the gates say of a lockfile that a manager wrote.

use model::{AdvisorySet, FindingKey};
use npm_graph::{Format, Node, NodeId, Project};
use npm_planner::{
    Formatting, RuledOut, Violation, check_formatting, check_lockfile, draft, plan, rescan,
};

use crate::outcome::statements;
use crate::scenario::Scenario;

/// The plan moves `b` to 1.0.1.
const BEFORE: &str = ". : a@^1 p@^1; *a@1.0.0 : b@^1 c@^1 opt:mac@1.0.0; *p@1.0.0 : peer:a@~1.0
    *b@1.0.0 !X; b@1.0.1; b@2.0.0; *c@1.0.0; c@1.1.0; *mac@1.0.0; a@1.1.0 : b@^1 c@^1 opt:mac@1.0.0";
const AFTER: &str = ". : a@^1 p@^1; *a@1.0.0 : b@^1 c@^1 opt:mac@1.0.0; *p@1.0.0 : peer:a@~1.0
    *b@1.0.1; *c@1.0.0; *mac@1.0.0";

fn violations(before: &Scenario, after: &Project) -> Vec<String> {
    let fixes = plan(before.world(), &before.targets(), &RuledOut::default()).unwrap().fixes;
    let blueprint = draft(before.world(), &fixes).unwrap().blueprint;
    let (found, _) = before.on_demand(|world| check_lockfile(world, &blueprint, after));
    found.iter().map(Violation::to_string).collect()
}

#[test]
fn the_graph_must_be_the_planned_one() {
    let cases: [(&[(&str, &str)], &str); 10] = [
        (&[], ""),
        (&[("*b@1.0.1", "*b@1.0.0")], "a@1.0.0 was to get b@1.0.1, and got b@1.0.0"),
        (&[("*c@1.0.0", "*c@1.1.0")], "c@1.1.0 was added, and no move explains it"),
        (&[("*mac@1.0.0", "")], "a@1.0.0 depends on mac, which is not locked"),
        (&[("*c@1.0.0", ""), (" c@^1", "")], "a@1.0.0 depends on c, which is not locked"),
        (&[(". : a@^1", ". : a@^1.0.0")], "the request for a in . is not the planned one"),
        (&[(". :", "override c ^1; . :")], "the override `c` was added, and no move explains it"),
        (&[("*b@1.0.1", "*b@1.0.1 : peer:host@^1; *host@1.0.0 : d@^1; *d@1.0.0")], ""),
        (
            &[("b@^1", "b@^2"), ("*b@1.0.1", "*b@2.0.0")],
            "b@2.0.0 was added, and no move explains it; a@1.0.0 asks for b@^1, and got b@2.0.0",
        ),
        (
            &[("*a@1.0.0", "*a@1.1.0"), ("~1.0", "~1.0=>1.1.0")],
            "a@1.1.0 was added, and no move explains it
             p@1.0.0 needs a@~1.0 as a peer, and got a@1.1.0",
        ),
    ];
    for (edits, expected) in cases {
        let after = edits.iter().fold(AFTER.to_owned(), |text, (from, to)| text.replace(from, to));
        let found = violations(&Scenario::new(BEFORE), &Scenario::new(&after).project);
        assert_eq!(found, statements(expected), "{edits:?}");
    }
}

#[test]
fn an_override_must_reach_no_further_than_planned() {
    let project = ". : a@^1 z@^1; *z@1.0.0 : b@0.9.0||1.0.0=>Z; *a@1.0.0 : b@1.0.0=>A; *b@1.0.1";
    let written = |a, z| project.replace('A', a).replace('Z', z);
    let before = Scenario::new(
        &(written("1.0.0", "0.9.0") + "; *b@0.9.0; *b@1.0.0 !X").replace("*b@1.0.1", "b@1.0.1"),
    );
    let after = |z, rest| {
        Scenario::new(&format!("override b ^1.0.1; {}; {rest}", written("1.0.1", z))).project
    };
    assert_eq!(violations(&before, &after("0.9.0", "*b@0.9.0")), [""; 0]);
    let found = violations(&before, &after("1.0.1", ""));
    assert_eq!(found, ["z@1.0.0 asks for b@0.9.0||1.0.0, and got b@1.0.1"]);
}

#[test]
fn the_format_is_kept() {
    let after = Scenario::new(AFTER).written_as(Format::Npm(1)).project;
    let expected = "the format changed from npm lockfile 3 to npm lockfile 1";
    assert_eq!(violations(&Scenario::new(BEFORE), &after), [expected]);
}

#[test]
fn an_entry_keeps_its_host_hash_and_patch() {
    const RELABELLED: &str = "b@1.0.1 has the tarball of b@1.0.0";
    type Damage = fn(&mut Node);
    let elsewhere: Damage = |it| it.resolved = Some("https://other.test/x.tgz".into());
    let cases: [(&str, Damage, &str); 11] = [
        ("c@1.0.0", |it| it.resolved = Some("https://me:pw@mirror.test/y.tgz".into()), ""),
        ("c@1.0.0", |it| it.integrity = Some("sha512-b".into()), ""),
        ("c@1.0.0", elsewhere, "c@1.0.0 is no longer downloaded from the same registry"),
        ("b@1.0.1", elsewhere, "b@1.0.1 is no longer downloaded from the same registry"),
        (
            "c@1.0.0",
            |it| it.resolved = None,
            "c@1.0.0 is no longer downloaded from the same registry",
        ),
        (
            "c@1.0.0",
            |it| it.integrity = Some("sha1-b".into()),
            "the integrity hash of c@1.0.0 was changed or lost",
        ),
        ("c@1.0.0", |it| it.integrity = None, "the integrity hash of c@1.0.0 was changed or lost"),
        ("b@1.0.1", |it| it.integrity = None, "the integrity hash of b@1.0.1 was changed or lost"),
        ("b@1.0.1", |it| it.integrity = Some("sha1-b@1.0.0".into()), RELABELLED),
        ("b@1.0.1", |it| it.resolved = Some("https://mirror.test/b@1.0.0".into()), RELABELLED),
        ("c@1.0.0", |it| it.patched = false, "the project's patch of c@1.0.0 was lost"),
    ];
    let mirrored = |text: &str| {
        let mut scenario = Scenario::new(&text.replace("*c@1.0.0", "*c@1.0.0 patched"));
        for (id, node) in &mut scenario.project.graph.nodes {
            node.resolved = Some(format!("https://mirror.test/{id}"));
            node.integrity = Some(format!("sha1-{id}"));
        }
        scenario
    };
    for (package, damage, expected) in cases {
        let mut after = mirrored(AFTER).project;
        damage(after.graph.nodes.get_mut(&NodeId::Registry(package.parse().unwrap())).unwrap());
        assert_eq!(violations(&mirrored(BEFORE), &after), statements(expected));
    }
}

#[test]
fn a_file_keeps_its_layout() {
    let before = "\u{feff}{\r\n\t\"a\": 1\r\n}\r\n";
    let cases = [
        ("\u{feff}{\r\n\t\"a\": 2,\r\n\t\"b\": 3\r\n}\r\n", None),
        ("{\r\n\t\"a\": 1\r\n}\r\n", Some(Formatting::ByteOrderMark)),
        ("\u{feff}{\n\t\"a\": 1\n}\n", Some(Formatting::LineEndings)),
        ("\u{feff}{\r\n\t\"a\": 1\n}\r\n", Some(Formatting::LineEndings)),
        ("\u{feff}{\r\n  \"a\": 1\r\n}\r\n", Some(Formatting::Indentation)),
        ("\u{feff}{\r\n\t\"a\": 1\r\n}", Some(Formatting::FinalNewline)),
    ];
    for (after, expected) in cases {
        let found = check_formatting(before.as_bytes(), after.as_bytes());
        assert_eq!(found, expected.map(Violation::Reformatted), "{after:?}");
    }
}

#[test]
fn only_a_flaw_that_is_gone_is_fixed() {
    let before = Scenario::new(
        ". : a@^1 z@^1; *a@1.0.0 : b@^1; *z@1.0.0 : b@^1; *b@1.0.0 !X
         b@1.0.1 !X; b@1.0.2; b@1.0.3 !Y; c@1.0.0 !Z",
    );
    let cases = [
        ("*a@1.0.0 : b@^1; *z@1.0.0 : b@^1; *b@1.0.2", "fixed X b@1.0.0"),
        ("*a@1.0.0; *z@1.0.0", "fixed X b@1.0.0"),
        ("*a@1.0.0 : b@^1; *z@1.0.0 : b@^1; *b@1.0.0", "X b@1.0.0 stays on b@1.0.0"),
        ("*a@1.0.0 : b@^1; *z@1.0.0 : b@^1; *b@1.0.1", "X b@1.0.0 stays on b@1.0.1"),
        ("*a@1.0.0 : b@^1; *z@1.0.0 : b@1.0.0; *b@1.0.0; *b@1.0.2", "X b@1.0.0 stays on b@1.0.0"),
        ("*a@1.0.0 : d@^1; *z@1.0.0; *d@1.0.0 : b@^1; *b@1.0.1", "X b@1.0.0 stays on b@1.0.1"),
        (
            "*a@1.0.0 : d@^1; *d@1.0.0 : b@1.0.1; *z@1.0.0 : b@1.0.0; *b@1.0.0; *b@1.0.1",
            "X b@1.0.0 stays on b@1.0.0; gained X b@1.0.1",
        ),
        ("*a@1.0.0 : b@^1; *z@1.0.0 : b@^1; *b@1.0.3", "fixed X b@1.0.0; gained Y b@1.0.3"),
        ("*a@1.0.0 : c@^1; *z@1.0.0; *c@1.0.0", "fixed X b@1.0.0; gained Z c@1.0.0"),
    ];
    let mut advisories = before.advisories.clone();
    advisories.insert("d".parse().unwrap(), Vec::new());
    let show = |key: &FindingKey| format!("{} {}", key.advisory, key.package);
    for (after, expected) in cases {
        let graph = Scenario::new(&format!(". : a@^1 z@^1; {after}")).project.graph;
        let found = rescan(&before.project.graph, &graph, &advisories).unwrap();
        let fixed = found.fixed.iter().map(|it| format!("fixed {}", show(&it.key)));
        let remaining = found.remaining.iter();
        let remaining =
            remaining.map(|(was, now)| format!("{} stays on {}", show(was), now.key.package));
        let gained = found.gained.iter().map(|it| format!("gained {}", show(&it.key)));
        let found: Vec<_> = fixed.chain(remaining).chain(gained).collect();
        assert_eq!(found, statements(expected), "{after}");
    }
}

#[test]
fn a_flaw_that_turns_up_elsewhere_continues_the_copy_of_its_line() {
    let before = Scenario::new(
        ". : a@^1 b@^2; *a@1.0.0 : b@^1; c@1.0.0; *b@1.0.0 !X; b@1.1.0 !X; *b@2.0.0 !X; b@2.0.1",
    );
    let after = ". : a@^1 b@^2; *a@1.0.0 : c@^1; *c@1.0.0 : b@^1; *b@1.1.0; *b@2.0.1";
    let after = Scenario::new(after).project.graph;
    let found = rescan(&before.project.graph, &after, &before.advisories).unwrap();
    let fixed: Vec<_> = found.fixed.iter().map(|it| it.key.package.to_string()).collect();
    assert_eq!((fixed, found.gained), (vec!["b@2.0.0".to_owned()], Vec::new()));
}

#[test]
fn a_package_that_was_not_looked_up_is_not_clean() {
    let graph = Scenario::new(". : a@^1; *a@1.0.0").project.graph;
    let missing = rescan(&graph, &graph, &AdvisorySet::default()).unwrap_err();
    assert_eq!(missing.advisories, ["a".parse().unwrap()].into());
}
