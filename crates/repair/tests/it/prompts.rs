//! What a model is sent, and what a request's digest follows.

use std::collections::{BTreeMap, BTreeSet};

use model::Gate;
use repair::{Miss, Note, Prompt, Symptom, Try, Usage, reply_allowance};

use crate::scene::{APP, GOOD, Scene, reply, said, upgrade};

fn failing_with(log: &str) -> Scene {
    Scene { symptom: Symptom::new(Gate::Test, log), ..Scene::plain() }
}

#[test]
fn one_failure_gives_one_prompt_on_any_machine() {
    let log = |home: &str, time: &str, millis: u32, node: u32| {
        format!(
            "{time} not ok 1 - GET /users/1 ({millis}.5ms)\n  duration_ms: {millis}\n\
             at pad (./src/app.js:2:18)\nat run (node:internal/test:{node}:1)\n\
             log: {home}/.npm/debug.log\nNode.js v{node}.0.0"
        )
    };
    let here = failing_with(&log("/home/a", "2026-01-02T03:04:05.678Z", 12, 20)).prompt();
    assert_eq!(here, failing_with(&log("/Users/b", "11:12:13", 340, 24)).prompt());
    let kept = " not ok 1 - GET /users/1\nat pad (./src/app.js:2:18)\nlog: debug.log\n";
    assert!(here.text().contains(kept), "{}", here.text());
}

#[test]
fn the_digest_follows_the_problem_and_not_the_log() {
    let plain = Scene::plain().question().digest();
    // Every cassette is keyed by this.
    assert_eq!(
        plain.to_string(),
        "blake3:f14e563f878ddb369ef9b0cc19466d9de015ef5204743e830999fc7d46ec4e19"
    );
    assert_eq!(failing_with("another runner's words").question().digest(), plain);
    assert_eq!(Scene::of(&[("src/app.js", APP), ("b.js", "1")]).question().digest(), plain);

    let retried = |text| Scene {
        tries: vec![Try::new(&said(text), Miss::Rejected("no".into()))],
        ..Scene::plain()
    };
    let others = [
        Scene::plain(),
        Scene { upgrades: vec![upgrade("pad", "1.0.0", "3.0.0")], ..Scene::plain() },
        Scene { symptom: Symptom::new(Gate::Build, ""), ..Scene::plain() },
        Scene::of(&[("src/app.js", &APP.replace('3', "4"))]),
        retried("one"),
        retried("another"),
    ];
    let digests: BTreeSet<_> = others.iter().map(|scene| scene.question().digest()).collect();
    assert_eq!(digests.len(), others.len());
}

#[test]
fn a_prompt_shows_call_sites_and_files_in_the_log_without_secrets() {
    let app = format!("{APP}// ghp_{} hunter2hunter2\n// ```\n", "a".repeat(36));
    let mut scene = Scene::of(&[
        ("deep.js", "import 'pad/left';"),
        ("index.js", "import 'padding';"),
        ("src/app.js", &app),
        ("src/user.js", "import './app';"),
    ]);
    scene.symptom = Symptom::new(Gate::Test, "at ./node_modules/pad/index.js\nat ./src/user.js");
    let mask = |text: &str| text.replace("hunter2hunter2", "[mine]");
    let prompt = Prompt::new(&scene.question(), &[], &[], mask);
    let shown: Vec<_> = prompt.text().lines().filter(|line| line.starts_with("## ")).collect();
    assert_eq!(shown, ["## deep.js", "## src/app.js", "## src/user.js"]);
    assert!(prompt.text().contains("// [redacted] [mine]\n// ```\n````\n"), "{}", prompt.text());
}

#[test]
fn a_prompt_has_room_for_only_so_much_source() {
    let text = format!("{APP}{}", " ".repeat(40_000));
    let mut scene = Scene::of(&[("a.js", &text), ("b.js", &text), ("c.js", &text), ("d.js", APP)]);
    scene.symptom = Symptom::new(Gate::Build, "c.js(1,2): error TS2349");
    let prompt = scene.prompt();
    let shown: Vec<_> = prompt.text().lines().filter(|line| line.starts_with("## ")).collect();
    assert_eq!(shown, ["## c.js", "## a.js", "## d.js"]);
}

#[test]
fn the_next_request_says_why_each_earlier_reply_failed() {
    let failed = Miss::Failed(Symptom::new(Gate::Typecheck, "error TS2554: 1 argument"));
    let tries = vec![
        Try::new(&said("Hello"), Miss::Rejected("no JSON".into())),
        Try::new(&reply(&[GOOD]), failed),
    ];
    let prompt = Scene { tries, ..Scene::plain() }.prompt();
    let mut rest = prompt.text();
    for words in ["Hello", "not applied", "no JSON", GOOD[2], "type check failed", "TS2554"] {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("{words}: {}", prompt.text())).1;
    }
}

#[test]
fn notes_hold_the_releases_in_between_and_the_declarations() {
    let told = |files: &[(&str, &str)]| {
        let files = files.iter().filter(|(path, _)| Note::may_use(path));
        let files: BTreeMap<_, _> = files.map(|&(path, text)| (path.into(), text.into())).collect();
        let notes = Note::about(&upgrade("pad", "1.0.0", "2.1.0"), &files);
        Prompt::new(&Scene::plain().question(), &notes, &[], str::to_owned).text().to_owned()
    };
    let changelog = "# Log\n## 3.0.0\nlater\n## [2.1.0] - 2020\nminor\n2.0 / 2019\nbreaking\n## v1.0.0\nearlier";
    let (readme, types) = (("README.md", "How to pad"), ("index.d.ts", "export function pad"));
    let text = told(&[("CHANGELOG.md", changelog), readme, types, ("index.js", "its code")]);
    assert!(text.contains("```\n2.0 / 2019\nbreaking\n\n## [2.1.0] - 2020\nminor\n```"), "{text}");
    assert!(text.contains(types.1) && !text.contains(readme.1) && !text.contains("its code"));
    assert!(told(&[("CHANGELOG.md", "See our site."), readme]).contains(readme.1));
}

#[test]
fn a_reply_gets_only_the_room_that_the_budget_leaves() {
    let prompt = Scene::plain().prompt();
    let room = |budget, tokens_in, tokens_out| {
        reply_allowance(budget, 8192, Usage { tokens_in, tokens_out }, &prompt)
    };
    let unspent = room(5000, 0, 0).unwrap();
    assert!(unspent < 5000 - prompt.text().len() as u64 / 2);
    assert_eq!(room(5000, 700, 300), Some(unspent - 1000));
    assert_eq!(room(u64::MAX, 0, 0), Some(8192));
    assert_eq!(room(5000, unspent - 511, 0), None);
    assert_eq!(room(5000, u64::MAX, u64::MAX), None);
}
