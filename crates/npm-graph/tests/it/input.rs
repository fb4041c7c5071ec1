//! Files as people really save them, and files made to do harm.

use std::collections::BTreeMap;

use npm_graph::{MAX_FILE_BYTES, MAX_NESTING};

use crate::{Disk, SAMPLES, check_refused, disk, edited, explain, npm, pnpm, read, yarn};

#[test]
fn a_mark_line_ends_and_tabs_change_nothing() {
    let forms: [fn(&str) -> String; 5] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| text.replace('\n', "  \n"),
        |text| text.trim_end().to_owned(),
    ];
    let tabs: fn(&str) -> String = |text| text.replace("  ", "\t");
    for sample in SAMPLES {
        // YAML's `? key` form aligns by spaces, so tabs cannot spell it.
        let takes_tabs = sample != pnpm::V9;
        for form in forms.iter().chain(takes_tabs.then_some(&tabs)) {
            let saved: Disk = sample.iter().map(|(path, it)| ((*path).into(), form(it))).collect();
            assert_eq!(read(&saved), read(&disk(sample)));
        }
    }
}

#[test]
fn an_empty_or_unmerged_lockfile_is_named() {
    for sample in SAMPLES {
        let name = read(&disk(sample)).lockfile;
        let conflict = "\n<<<<<<< HEAD\n=======\n>>>>>>> other\n";
        let expected = format!("{name} has an unresolved merge conflict at line 2. Finish");
        check_refused(&edited(sample, name, "\n", conflict), &expected);
        let mut empty = disk(sample);
        empty.insert(name.into(), "\n".into());
        check_refused(&empty, &format!("{name} is malformed at line 1: the file is empty"));
    }
}

#[test]
fn a_lockfile_cut_anywhere_is_refused_or_has_lost_no_package() {
    for sample in SAMPLES {
        let whole = read(&disk(sample));
        let mut cut = disk(sample);
        while cut.get_mut(whole.lockfile).unwrap().pop().is_some() {
            if let Ok(survey) = npm_graph::survey(&cut, None) {
                let left = &cut[whole.lockfile];
                assert_eq!(survey.project.graph.packages(), whole.graph.packages(), "{left}");
            }
        }
    }
}

#[test]
fn nesting_and_aliases_are_bounded() {
    let brackets = "[".repeat(1_000_000);
    let stairs: Vec<_> = (0..=MAX_NESTING + 1).map(|n| " ".repeat(n) + "a:\n").collect();
    let (stairs, deep) = (stairs.concat(), "nests deeper than the limit");
    let laughs: Vec<_> = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let wrappers: Vec<_> =
        (1..=MAX_NESTING).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    let [laughs, wrappers] =
        [laughs, wrappers].map(|lines| format!("a0: &a0 x\n{}", lines.concat()));
    let echoes = format!("a: &a {}\nb: [{}]\n", "x".repeat(9999), "*a,".repeat(999));
    let copies = "YAML aliases copy more than the limit of 4 MiB";
    for (sample, path, start, expected) in [
        (npm::V1, "package.json", format!(r#"{{"a": {brackets}"#), deep),
        (npm::V1, "package-lock.json", r#"{"a":"#.repeat(1_000_000), deep),
        (pnpm::V6, "pnpm-lock.yaml", format!("a: {brackets}"), deep),
        (pnpm::V6, "pnpm-lock.yaml", "- ".repeat(1_000_000), deep),
        (pnpm::V6, "pnpm-lock.yaml", stairs.clone(), deep),
        (yarn::CLASSIC, "yarn.lock", stairs, deep),
        (pnpm::V6, "pnpm-lock.yaml", format!("a: {}", "&a ".repeat(1_000_000)), deep),
        (pnpm::V6, "pnpm-lock.yaml", wrappers, deep),
        (pnpm::V9, "pnpm-workspace.yaml", laughs, copies),
        (yarn::BERRY, ".yarnrc.yml", echoes, copies),
        (pnpm::V6, "pnpm-lock.yaml", "a: &a [*a]\n".into(), "alias `*a` has no anchor"),
    ] {
        check_refused(&edited(sample, path, "", &start), expected);
    }
}

#[test]
fn bytes_that_are_too_many_or_no_text_are_named() {
    for (bytes, expected) in [
        (vec![0; MAX_FILE_BYTES + 1], "yarn.lock is larger than the limit of 128 MiB"),
        (b"\xff\xfe#\0".to_vec(), "yarn.lock is malformed at line 1: it is not UTF-8"),
    ] {
        let disk = BTreeMap::from([("yarn.lock".to_owned(), bytes)]);
        assert!(explain(&npm_graph::survey(&disk, None).unwrap_err()).contains(expected));
    }
}

#[test]
fn a_section_of_the_wrong_shape_is_not_an_empty_one() {
    let list = edited(npm::V1, "package.json", "{", r#"{"devDependencies": ["x"],"#);
    check_refused(&list, "package.json is malformed at line 1: `devDependencies` should hold");
    let number = edited(npm::V1, "package.json", r#""o/git""#, "{}");
    check_refused(&number, "`git` should be a string");
}

#[test]
fn a_message_carries_no_escape_and_no_credential() {
    let spec = r"https://me:hunter2@git.example/\u001b[2J";
    let disk = edited(pnpm::V6, "package.json", "o/git", spec);
    check_refused(&disk, "asks for `git@https://[redacted]@git.example/\u{fffd}[2J`");
}

#[test]
fn white_space_that_yaml_forbids_is_named() {
    for (from, to, expected) in [
        ("\n  top:", "\n\ttop:", "line 4: it is indented with a tab"),
        ("top: &", "top:\u{a0}&", "line 4: it has a no-break space"),
    ] {
        check_refused(&edited(pnpm::V9, "pnpm-workspace.yaml", from, to), expected);
    }
}

#[test]
fn what_a_manager_reads_alike_is_read_alike() {
    let catalog = "catalog:\n  top: &top ^1.0.0\n  twin: *top";
    let merged = "a: &a {top: &v ^1.0.0}\nb: &b\n  top: ^2.0.0\ncatalog:\n  <<: [*a, *b]";
    let replaced = "b: &b {top: ^2.0.0}\ncatalog: {top: ^1.0.0, <<: *b}";
    for (sample, path, from, to) in [
        (pnpm::V9, "pnpm-workspace.yaml", catalog, merged),
        (pnpm::V9, "pnpm-workspace.yaml", catalog, replaced),
        (
            pnpm::V9,
            "pnpm-workspace.yaml",
            "packages:",
            "all: &all [packages/*]\npackages: *all\nx:",
        ),
        (pnpm::V9, "pnpm-lock.yaml", "optional: true", "optional: True"),
        (yarn::CLASSIC, "package.json", r#""top": "#, r#""top": "0.1.0", "top": "#),
        (yarn::CLASSIC, "package.json", r#""old": "npm:@s/leaf@1""#, r#""old@npm:@s/leaf": "1""#),
    ] {
        assert_eq!(read(&edited(sample, path, from, to)), read(&disk(sample)), "{to}");
    }
}

#[test]
fn npm_s_layout_counts_and_not_the_version_that_it_states() {
    let lock = r#"{"lockfileVersion": 1, "packages": {"node_modules/a": {"version": "1.0.0"}}}"#;
    let survey = npm_graph::survey(&disk(&[("package-lock.json", lock)]), None).unwrap();
    assert_eq!(survey.project.graph.packages().len(), 1);
}
