//! Verdicts, limits, the cache and the scorecard.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use bench::{Runner, Scorecard, Suite, Verdict};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::doubles::{COMPLETED, REVIEW, Scripted, case_file, folder_of};

fn suite(cases: &[(&str, &str)]) -> Suite {
    let files = cases
        .iter()
        .enumerate()
        .map(|(number, (fixture, expect))| case_file(number, fixture, expect));
    Suite::load(folder_of(files).path()).expect("valid cases")
}

fn runner(concurrency: usize) -> Runner {
    Runner::new(NonZeroUsize::new(concurrency).expect("at least one"), Duration::from_mins(1))
}

fn cached(card: &Scorecard) -> Vec<bool> {
    card.scores.iter().map(|score| score.cached).collect()
}

#[tokio::test]
async fn each_result_is_compared_with_its_expectation() {
    for (fixture, expect, verdict, note) in [
        ("clean", COMPLETED, Verdict::Passed, ""),
        ("review", REVIEW, Verdict::Passed, ""),
        ("clean", "terminal_state: completed, max_attempts: 2", Verdict::Passed, ""),
        ("clean", "terminal_state: completed, max_attempts: 1", Verdict::Failed, "took 2 attempts"),
        ("clean", REVIEW, Verdict::Failed, "got completed"),
        ("review", COMPLETED, Verdict::Failed, "expected completed"),
        ("planned", REVIEW, Verdict::Failed, "got awaiting_human_review (phase6.hitl_dry_run)"),
        ("ungated", COMPLETED, Verdict::Failed, "last outcome is not_run"),
        ("other-case", COMPLETED, Verdict::Failed, "is for case"),
        ("other-system", COMPLETED, Verdict::Failed, "is from system"),
        ("panics", COMPLETED, Verdict::Failed, "panicked"),
        ("offline", COMPLETED, Verdict::Inconclusive, "phase6.failed_environment"),
    ] {
        let card = runner(1)
            .run(Scripted::new("a"), &suite(&[(fixture, expect), ("clean", COMPLETED)]))
            .await;
        assert_eq!(
            [card.scores[0].verdict, card.scores[1].verdict],
            [verdict, Verdict::Passed],
            "{card}"
        );
        assert!(card.scores[0].notes.concat().contains(note), "{card}");
        assert_eq!(card.all_passed(), verdict == Verdict::Passed);
    }
}

#[tokio::test]
async fn exactly_the_allowed_number_run_at_once() {
    let sut = Scripted::new("a");
    let card = runner(3).run(sut.clone(), &suite(&[("trio", COMPLETED); 9])).await;
    assert_eq!((card.passed(), sut.most_running.load(SeqCst)), (9, 3));
    assert!(card.scores.is_sorted_by_key(|score| &score.name));
}

#[tokio::test]
async fn a_case_that_hangs_is_cancelled_and_not_cached() {
    let (sut, cache) = (Scripted::new("a"), TempDir::new().unwrap());
    let mut runner = runner(1).with_cache(cache.path());
    runner.timeout = Duration::from_millis(20);
    for calls in [1, 2] {
        let card = runner.run(sut.clone(), &suite(&[("hangs", COMPLETED)])).await;
        assert_eq!(card.scores[0].verdict, Verdict::TimedOut);
        assert_eq!((sut.calls.load(SeqCst), sut.running.load(SeqCst)), (calls, 0));
    }
}

#[tokio::test]
async fn the_cache_is_keyed_by_system_and_case() {
    let (sut, cache) = (Scripted::new("a"), TempDir::new().unwrap());
    let runner = runner(2).with_cache(cache.path());
    let cases = suite(&[("clean", COMPLETED), ("review", COMPLETED)]);
    assert_eq!(cached(&runner.run(sut.clone(), &cases).await), [false, false]);
    assert_eq!(cached(&runner.run(sut.clone(), &cases).await), [true, true]);
    assert_eq!(sut.calls.load(SeqCst), 2);
    assert_eq!(cached(&runner.run(Scripted::new("b"), &cases).await), [false, false]);

    // One case changed, and the other's expectation.
    let card = runner.run(sut, &suite(&[("renamed", COMPLETED), ("review", REVIEW)])).await;
    assert_eq!((cached(&card), card.passed()), (vec![false, true], 2));
}

#[tokio::test]
async fn what_may_not_repeat_is_not_cached() {
    let cache = TempDir::new().unwrap();
    let faults =
        ["offline", "busy", "other-case", "other-system", "panics"].into_iter().enumerate();
    let replay = case_file(9, "clean", COMPLETED).replace("apply", "replay");
    let folder = folder_of(
        faults.map(|(number, fault)| case_file(number, fault, COMPLETED)).chain([replay]),
    );
    runner(2)
        .with_cache(cache.path())
        .run(Scripted::new("a"), &Suite::load(folder.path()).unwrap())
        .await;
    assert_eq!(fs_err::read_dir(cache.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn a_damaged_cache_costs_no_score() {
    let (cases, cache) = (suite(&[("clean", COMPLETED)]), TempDir::new().unwrap());
    let caching = runner(1).with_cache(cache.path());
    caching.run(Scripted::new("a"), &cases).await;
    let mut entry = cache.path().to_owned();
    while entry.is_dir() {
        entry = fs_err::read_dir(entry).unwrap().next().unwrap().unwrap().path();
    }
    fs_err::write(&entry, "{").unwrap();
    for expected in [false, true] {
        let card = caching.run(Scripted::new("a"), &cases).await;
        assert_eq!((cached(&card), card.passed()), (vec![expected], 1));
    }

    let card = runner(1).with_cache(entry).run(Scripted::new("a"), &cases).await;
    assert!(card.all_passed() && card.scores[0].notes[0].starts_with("not cached: "), "{card}");
}

#[tokio::test]
async fn the_scorecard_prints_as_text_and_json() {
    let mut card = runner(1)
        .run(Scripted::new("a"), &suite(&[("clean", COMPLETED), ("planned", COMPLETED)]))
        .await;
    card.scores[0].elapsed = Some(Duration::from_millis(1500));
    card.scores[1].elapsed = None;
    let text = "\
passed        case-0  CVE-2021-3749     completed                 1.5 s
failed        case-1  CVE-2021-3749     awaiting_human_review    cached
              expected completed, got awaiting_human_review (phase6.hitl_dry_run)

1 of 2 passed by ";
    assert_eq!(card.to_string(), format!("{text}{}\n", card.sut_digest));

    let json: Value = serde_json::from_str(&card.to_json()).unwrap();
    for (pointer, expected) in [
        ("/schema", json!(1)),
        ("/passed", json!(1)),
        ("/total", json!(2)),
        ("/sut_digest", json!(card.sut_digest)),
        ("/scores/0/elapsed_ms", json!(1500)),
        ("/scores/1/verdict", json!("failed")),
        ("/scores/1/result/failure_modes", json!(["phase6.hitl_dry_run"])),
    ] {
        assert_eq!(json.pointer(pointer), Some(&expected), "{pointer}");
    }
}
