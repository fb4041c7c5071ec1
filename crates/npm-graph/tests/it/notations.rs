//! What holds for any text in the small notations: quoting, patterns, selectors, specs and patches.

use npm_graph::{Spec, is_member};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::{Disk, SAMPLES, disk, read};

/// Text made of the pieces that these notations give a meaning to.
fn punctuation() -> impl Strategy<Value = String> {
    let pieces = "a é 1.0.0 ^ @ / > + ++ . .. * ** ? [ ] ! - { } , @( | ) $ npm: catalog: \\ #";
    let pieces: Vec<_> = pieces.split(' ').chain([" "]).collect();
    vec(select(pieces), 0..8).prop_map(|pieces| pieces.concat())
}

fn any_text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..12).prop_map(String::from_iter)
}

fn project(manifest: &serde_json::Value, lockfile: &str, text: &str) -> Disk {
    disk(&[("package.json", &manifest.to_string()), (lockfile, text)])
}

/// What a pattern of `*`, `**` and names means, by trying every way to match it.
fn spells(pattern: &[&str], names: &[&str]) -> bool {
    match (pattern, names) {
        (["**", rest @ ..], _) => (0..=names.len()).any(|taken| spells(rest, &names[taken..])),
        ([part, rest @ ..], [name, below @ ..]) => {
            (*part == "*" || part == name) && spells(rest, below)
        }
        _ => pattern.is_empty() && names.is_empty(),
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn quoted_text_is_read_back(text in any_text()) {
        let empty = "lockfileVersion: '9.0'";
        let scripted = project(&json!({ "scripts": { "a": text } }), "pnpm-lock.yaml", empty);
        prop_assert_eq!(&read(&scripted).workspaces[""].scripts["a"], &text);

        let text = text.replace(char::is_control, "") + "\"'\\";
        for quoted in [json!(text).to_string(), format!("'{}'", text.replace('\'', "''"))] {
            let mut disk = project(&json!({}), "pnpm-lock.yaml", empty);
            disk.insert("pnpm-workspace.yaml".into(), format!("overrides:\n  a: {quoted}\n"));
            prop_assert_eq!(&read(&disk).overrides[0].spec, &Spec::parse(&text));
        }
    }

    #[test]
    fn a_pattern_finds_the_folders_that_it_spells(
        pattern in vec(select(&["a", "b", "*", "**"][..]), 1..5),
        names in vec(select(&["a", "b"][..]), 1..5),
    ) {
        let folder = names.join("/");
        let mut disk = project(&json!({ "workspaces": [pattern.join("/")] }), "yarn.lock", "#");
        disk.insert(format!("{folder}/package.json"), r#"{"name": "a", "version": "1"}"#.into());
        let expected = spells(&pattern, &names);
        prop_assert_eq!(is_member(&disk, &folder)?, expected);
        prop_assert_eq!(read(&disk).workspaces.contains_key(&*folder), expected);
    }

    #[test]
    fn a_spec_prints_as_it_is_read(text in punctuation()) {
        let spec = Spec::parse(&text);
        prop_assert_eq!(Spec::parse(&spec.to_string()), spec);
    }

    #[test]
    fn no_selector_exclusion_or_patch_name_loses_a_package(
        sample in select(&SAMPLES[..]),
        key in punctuation(),
        value in punctuation(),
    ) {
        let mut disk = disk(sample);
        let before = read(&disk);
        let mut root: serde_json::Value = serde_json::from_str(&disk["package.json"])?;
        let key = format!("unlocked{key}");
        for field in ["overrides", "resolutions"] {
            root[field][&key] = json!(value);
        }
        if let Some(patterns) = root["workspaces"].as_array_mut() {
            patterns.push(json!(format!("!{key}")));
        }
        disk.insert("package.json".into(), root.to_string());
        disk.insert(format!("patches/{value}.patch"), String::new());
        let after = read(&disk);
        prop_assert_eq!(after.graph.packages(), before.graph.packages());
    }
}
