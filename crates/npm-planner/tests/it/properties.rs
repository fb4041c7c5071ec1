//! What holds for any registry and any advisories. `PROPTEST_CASES` sets how many are tried.

use std::collections::BTreeMap;
use std::fmt::Write;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use npm_planner::{RuledOut, plan};

use crate::brute_force::find_fix;
use crate::outcome::{FORMATS, after, gated, sound_plan};
use crate::scenario::Scenario;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const VERSIONS: [&str; 4] = ["1.0.0", "1.0.1", "1.1.0", "2.0.0"];
const OPERATORS: &[&str] = &["", "", "~", "^", "^", ">="];

/// For each package that is asked for: the section, the operator and the version that is locked.
type Requests = BTreeMap<usize, (&'static str, &'static str, usize)>;

/// What a registry may hold, each as likely as it is frequent.
#[derive(Clone, Copy)]
struct Features {
    sections: &'static [&'static str],
    tags: &'static [&'static str],
    cycles: bool,
}

const PLAIN: Features = Features { sections: &[""], tags: &[""], cycles: false };
const RICH: Features = Features {
    sections: &["", "", "", "", "opt:", "peer:"],
    tags: &["", "", "", "", "", "", "", "", "deprecated", "fresh", "node>=22", "patched", "!MAL"],
    cycles: true,
};

fn requests(sections: &'static [&'static str], least: usize) -> impl Strategy<Value = Requests> {
    let request = (select(sections), select(OPERATORS), select(&[0, 0, 0, 1, 2, 3][..]));
    btree_map(0..NAMES.len(), request, least..=3)
}

/// The text of a scenario. Each request is locked at the lowest release that it admits.
fn scenarios(features: Features) -> impl Strategy<Value = String> {
    let flaws = select(&["", "", "", "", "!X", "!X", "!Y", "!X !Y"][..]);
    let release = (flaws, select(features.tags), requests(features.sections, 0));
    let releases = vec(release, NAMES.len() * VERSIONS.len());
    (any::<bool>(), requests(&[""], 1), releases).prop_map(move |(major, root, mut releases)| {
        for (at, (.., requests)) in releases.iter_mut().enumerate() {
            let own = at / VERSIONS.len();
            requests.retain(|&name, _| name > own || features.cycles && name + 1 == own);
        }
        let mut locked = vec![false; releases.len()];
        let mut pending = vec![&root];
        while let Some(requests) = pending.pop() {
            for at in requests.iter().map(|(name, (.., version))| name * VERSIONS.len() + version) {
                if !std::mem::replace(&mut locked[at], true) {
                    pending.push(&releases[at].2);
                }
            }
        }
        let mut text = format!("{}. :{}", if major { "allow major; " } else { "" }, spell(&root));
        for (at, (flaws, tag, requests)) in releases.iter().enumerate() {
            let (name, version) = (NAMES[at / VERSIONS.len()], VERSIONS[at % VERSIONS.len()]);
            let star = if locked[at] { "*" } else { "" };
            write!(text, "; {star}{name}@{version} {flaws} {tag} :{}", spell(requests)).unwrap();
        }
        text
    })
}

fn spell(requests: &Requests) -> String {
    requests.iter().fold(String::new(), |text, (&name, &(section, operator, version))| {
        let (name, version) = (NAMES[name], VERSIONS[version]);
        format!("{text} {section}{name}@{operator}{version}=>{version}")
    })
}

fn config() -> Config {
    let seeded =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..<_>::default() };
    Config { max_shrink_iters: 1500, ..seeded }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_plan_is_deterministic_and_passes_its_gates(
        text in scenarios(RICH),
        format in select(&FORMATS[..]),
        chosen: u32,
    ) {
        let scenario = Scenario::new(&text).written_as(format);
        let mut fixes = sound_plan(&scenario, &scenario.targets(), &RuledOut::default()).fixes;
        prop_assert!(scenario.policy.allow_major || !fixes.iter().any(npm_planner::Fix::is_breaking));
        let mut bits = (0..).map(|at| chosen.rotate_right(at) & 1 == 1);
        let failed = fixes.extract_if(.., |_| bits.next().unwrap()).collect();
        gated(&scenario, &fixes);
        sound_plan(&scenario, &scenario.targets(), &RuledOut { failed, refused: Vec::new() });
    }

    #[test]
    fn a_lone_target_is_fixed_whenever_brute_force_can(text in scenarios(PLAIN)) {
        let scenario = Scenario::new(&text);
        for target in scenario.targets() {
            let planned = plan(scenario.world(), &[target.clone()].into(), &RuledOut::default()).unwrap();
            if planned.fixes.is_empty() {
                let found = find_fix(&scenario, &target);
                prop_assert_eq!(found.as_ref().map(npm_graph::Graph::packages), None, "{:?}", planned.left);
            }
        }
    }

    #[test]
    fn a_whole_plan_leaves_nothing_for_a_second_run(text in scenarios(PLAIN)) {
        let scenario = Scenario::new(&text);
        let first = sound_plan(&scenario, &scenario.targets(), &RuledOut::default());
        let next = after(&scenario, &first.fixes);
        let second = plan(next.world(), &next.targets(), &RuledOut::default()).unwrap();
        prop_assert_eq!(second.fixes, [], "after {:?}", first);
    }
}

#[test]
fn brute_force_tells_a_fix_from_none() {
    let text = ". : a@^1; *a@1.0.0 : b@1.0.0; a@2.0.0; *b@1.0.0 !X; b@1.0.1 !Y";
    let found = |text: &str| {
        let scenario = Scenario::new(text);
        find_fix(&scenario, scenario.targets().first().unwrap()).is_some()
    };
    assert!(!found(text));
    assert!(found(&text.replace("!Y", "")) && found(&format!("allow major; {text}")));
}
