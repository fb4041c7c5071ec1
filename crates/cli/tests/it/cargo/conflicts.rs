//! Fixes that Cargo would refuse, or take too far, if each crate were updated on its own.

use testkit::{Crate, krate};

use super::{app, flaw, locked};

/// Each release is `name@version` and its dependencies, where `?` marks an optional one.
struct Case {
    dependencies: &'static str,
    locked: &'static [&'static str],
    published: &'static [&'static str],
    /// Each flawed crate, with its first safe release.
    flaws: &'static [(&'static str, &'static str)],
    flags: &'static [&'static str],
    expected: &'static [&'static str],
    /// The project's dependencies afterwards, if they change.
    edited: Option<&'static str>,
}

const BASE: Case = Case {
    dependencies: "",
    locked: &[],
    published: &[],
    flaws: &[("leaf", "1.0.1")],
    flags: &[],
    expected: &[],
    edited: None,
};

fn releases(lines: &[&str]) -> Vec<Crate> {
    let release = |line: &&str| {
        let mut words = line.split(' ');
        let id = words.next().unwrap_or_default();
        let release = words.fold(krate(id), |it, word| match word.strip_prefix('?') {
            Some(optional) => it.optional_dep(optional),
            None => it.dep(word),
        });
        if id.contains("-sys@") { release.field("links", "native") } else { release }
    };
    lines.iter().map(release).collect()
}

fn check(case: &Case) {
    let flaws = case.flaws.iter().map(|(name, fixed)| flaw(name, fixed));
    let (world, crates) = locked(app(case.dependencies), releases(case.locked), flaws);
    crates.publish(releases(case.published));
    world.run(&[&["fix"], case.flags].concat()).exits(0);
    assert_eq!(world.locked_crates(), case.expected);
    let manifest = super::manifest(case.edited.unwrap_or(case.dependencies));
    assert_eq!(world.project.read("Cargo.toml"), manifest);
}

#[test]
fn two_parents_that_hold_one_crate_move_together() {
    check(&Case {
        dependencies: "left = '1'\nright = '1'",
        locked: &["leaf@1.0.0", "left@1.0.0 leaf@~1.0", "right@1.0.0 leaf@~1.0"],
        published: &[
            "leaf@1.1.0",
            "leaf@1.2.0",
            "left@1.1.0 leaf@1.1",
            "left@1.2.0 leaf@1.1",
            "right@1.1.0 leaf@1.1",
            "right@1.2.0 leaf@1.1",
        ],
        flaws: &[("leaf", "1.1.0")],
        expected: &["leaf 1.1.0", "left 1.1.0", "right 1.1.0"],
        ..BASE
    });
}

#[test]
fn a_sibling_that_pins_a_shared_crate_follows() {
    check(&Case {
        dependencies: "leaf = '1'\nright = '1'",
        locked: &["base@1.0.0", "leaf@1.0.0 base@=1.0.0", "right@1.0.0 base@=1.0.0"],
        published: &["base@1.0.1", "leaf@1.0.1 base@=1.0.1", "right@1.0.1 base@=1.0.1"],
        expected: &["base 1.0.1", "leaf 1.0.1", "right 1.0.1"],
        ..BASE
    });
}

#[test]
fn own_requirements_that_share_a_native_library_move_together() {
    check(&Case {
        dependencies: "wrapper = '1'\nnative-sys = '1'",
        locked: &["native-sys@1.0.0", "wrapper@1.0.0 native-sys@1"],
        published: &["native-sys@2.0.0", "native-sys@2.1.0", "wrapper@2.0.0 native-sys@2"],
        flaws: &[("native-sys", "2.0.0")],
        flags: &["--allow", "major"],
        expected: &["native-sys 2.0.0", "wrapper 2.0.0"],
        edited: Some("wrapper = '2.0.0'\nnative-sys = '2.0.0'"),
    });
}

#[test]
fn an_own_pin_on_what_the_fix_needs_is_raised() {
    check(&Case {
        dependencies: "leaf = '1'\nutil = '~1.0'",
        locked: &["util@1.0.0", "leaf@1.0.0 util@1"],
        published: &["util@1.1.0", "util@1.2.0", "leaf@1.0.1 util@1.1"],
        expected: &["leaf 1.0.1", "util 1.1.0"],
        edited: Some("leaf = '1'\nutil = '~1.1.0'"),
        ..BASE
    });
}

#[test]
fn an_open_requirement_stays_in_its_line_when_its_crate_must_move() {
    check(&Case {
        dependencies: "leaf = '1'\nutil = '*'",
        locked: &["leaf@1.0.0", "util@1.0.0"],
        published: &["util@1.1.0", "util@2.0.0", "leaf@1.0.1 util@1.1"],
        expected: &["leaf 1.0.1", "util 1.1.0"],
        ..BASE
    });
}

#[test]
fn an_open_requirement_leaves_its_line_as_a_major_and_is_not_edited() {
    check(&Case {
        dependencies: "leaf = '>=1'",
        locked: &["leaf@1.0.0"],
        published: &["leaf@2.0.0", "leaf@2.1.0", "leaf@3.0.0"],
        flags: &["--allow", "major"],
        expected: &["leaf 2.0.0"],
        ..BASE
    });
}

#[test]
fn a_parent_that_admits_two_lines_keeps_the_locked_one() {
    check(&Case {
        dependencies: "parent = '1'",
        locked: &["leaf@1.0.0", "parent@1.0.0 leaf@=1.0.0"],
        published: &["leaf@1.0.1", "leaf@2.0.0", "parent@1.0.1 leaf@>=1.0.0,<3"],
        expected: &["leaf 1.0.1", "parent 1.0.1"],
        ..BASE
    });
}

#[test]
fn the_higher_of_two_majors_of_one_parent_is_taken() {
    check(&Case {
        dependencies: "parent = '1'",
        locked: &["left@1.0.0", "right@1.0.0", "parent@1.0.0 left@1 right@1"],
        published: &[
            "left@2.0.0",
            "right@2.0.0",
            "parent@2.0.0 left@2 right@1",
            "parent@3.0.0 left@2 right@2",
        ],
        flaws: &[("left", "2.0.0"), ("right", "2.0.0")],
        flags: &["--allow", "major"],
        expected: &["left 2.0.0", "parent 3.0.0", "right 2.0.0"],
        edited: Some("parent = '3.0.0'"),
    });
}

#[test]
fn two_flawed_copies_merge_into_a_safe_one() {
    check(&Case {
        dependencies: "parent = '1'\nleaf = '2'",
        locked: &["leaf@1.0.0", "leaf@2.0.0", "parent@1.0.0 leaf@1"],
        published: &["leaf@2.0.1", "leaf@2.1.0", "parent@1.1.0 leaf@2"],
        flaws: &[("leaf", "2.0.1")],
        expected: &["leaf 2.0.1", "parent 1.1.0"],
        ..BASE
    });
}

#[test]
fn a_parent_that_makes_the_crate_optional_drops_it() {
    check(&Case {
        dependencies: "parent = '1'",
        locked: &["leaf@1.0.0", "parent@1.0.0 leaf@1"],
        published: &["parent@1.1.0 ?leaf@1"],
        expected: &["parent 1.1.0"],
        ..BASE
    });
}

#[test]
fn an_own_pin_stays_if_the_fix_does_not_need_more() {
    check(&Case {
        dependencies: "leaf = '1'\nutil = '=1.0.0'",
        locked: &["util@1.0.0", "leaf@1.0.0 util@1"],
        published: &["util@1.1.0", "leaf@1.0.1 ?util@1.1"],
        expected: &["leaf 1.0.1", "util 1.0.0"],
        ..BASE
    });
}

#[test]
fn a_major_is_lowered_to_what_the_new_parent_admits() {
    check(&Case {
        dependencies: "leaf = '1'\nparent = '1'",
        locked: &["leaf@1.0.0", "parent@1.0.0 leaf@1"],
        published: &["leaf@2.0.0", "leaf@2.1.0", "parent@1.1.0 leaf@~2.0"],
        flags: &["--allow", "major"],
        expected: &["leaf 2.0.0", "parent 1.1.0"],
        edited: Some("leaf = '2.0.0'\nparent = '1'"),
        ..BASE
    });
}

#[test]
fn a_range_of_two_lines_takes_a_major_along_with_a_parent() {
    check(&Case {
        dependencies: "leaf = '>=1, <3'\nparent = '1'",
        locked: &["leaf@1.0.0", "parent@1.0.0 leaf@1"],
        published: &["leaf@2.0.0", "parent@1.1.0 leaf@2"],
        flags: &["--allow", "major"],
        expected: &["leaf 2.0.0", "parent 1.1.0"],
        ..BASE
    });
}

#[test]
fn a_range_of_two_lines_does_not_fall_back_to_the_older() {
    check(&Case {
        dependencies: "leaf = '1'\nolder = '1'\nutil = '>=1, <3'",
        locked: &["util@1.0.0", "util@2.0.0", "older@1.0.0 util@1", "leaf@1.0.0 util@2"],
        published: &["leaf@1.0.1"],
        expected: &["leaf 1.0.1", "older 1.0.0", "util 1.0.0", "util 2.0.0"],
        ..BASE
    });
}

#[test]
fn an_own_native_library_takes_the_major_that_the_fix_needs() {
    check(&Case {
        dependencies: "leaf = '1'\nnative-sys = '*'",
        locked: &["native-sys@1.0.0", "leaf@1.0.0 native-sys@1"],
        published: &["native-sys@2.0.0", "leaf@1.0.1 native-sys@2"],
        flags: &["--allow", "major"],
        expected: &["leaf 1.0.1", "native-sys 2.0.0"],
        ..BASE
    });
}
