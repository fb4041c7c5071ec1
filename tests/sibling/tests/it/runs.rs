//! Whole runs of the example, on each backend.

use std::os::unix::fs::PermissionsExt as _;
use std::sync::Arc;

use checkpoints_memory::MemoryStore;
use workflow::{Document, Engine, Error};

use crate::state::{NEEDS_22, PASSING, StateDir, eventful_run, new_run};

async fn check(candidates: &[&str], expected: &str) {
    let (on_disk, in_memory) = (StateDir::new(), StateDir::new());
    for engine in [on_disk.engine(), Engine::new(in_memory.path(), Arc::new(MemoryStore::new()))] {
        let run = engine.create(new_run(candidates)).await.unwrap();
        let run = run.drive(&NEEDS_22).await.unwrap();
        let states: Vec<_> = run.rows().iter().map(|row| row.state().kind().as_str()).collect();
        assert_eq!(states.join(" "), expected);
        assert_eq!(
            fs_err::read_to_string(run.document(Document::Patch).unwrap()).unwrap(),
            "--- a/Dockerfile\n+++ b/Dockerfile\n@@ -1 +1 @@\n\
             -FROM node:16 AS build\n+FROM node:22 AS build\n"
        );
        assert_eq!(engine.inspect(run.id()).await.unwrap().rows(), run.rows());
    }
}

#[tokio::test]
async fn a_clean_run_has_three_rows() {
    check(&["node:22"], "plan_ready patch_applied completed").await;
}

#[tokio::test]
async fn a_failed_gate_leads_to_the_next_candidate() {
    check(
        &["node:20", "node:22"],
        "plan_ready patch_applied gate_failed_retryable needs_plan plan_ready patch_applied completed",
    )
    .await;
}

#[tokio::test]
async fn the_key_and_the_run_folder_are_private() {
    let state = StateDir::new();
    let run = state.engine().create(new_run(&[])).await.unwrap();
    let mode = |path: &_| fs_err::metadata::<&std::path::Path>(path).unwrap().permissions().mode();
    assert_eq!(mode(&state.path().join("key")) & 0o777, 0o600);
    assert_eq!(mode(run.folder()) & 0o777, 0o700);
}

#[tokio::test]
async fn reading_creates_no_state() {
    let state = StateDir::new();
    let engine = state.engine();
    let unknown = "01ARZ3NDEKTSV4RRFFQ69G5FAV".parse().unwrap();
    assert!(engine.list().await.unwrap().is_empty());
    assert!(engine.open_case("case").await.unwrap().is_none());
    assert!(matches!(engine.inspect(unknown).await, Err(Error::NotFound(_))));
    assert!(matches!(engine.open(unknown).await, Err(Error::NotFound(_))));
    assert_eq!(fs_err::read_dir(state.path()).unwrap().count(), 0);

    let run = eventful_run(&engine).await.id();
    let before = state.contents();
    engine.inspect(run).await.unwrap();
    engine.open(run).await.unwrap().drive(&PASSING).await.unwrap();
    assert_eq!(state.contents(), before);
}

#[tokio::test]
async fn a_damaged_run_is_listed_and_can_be_removed() {
    let state = StateDir::new();
    let engine = state.engine();
    let intact = engine.create(new_run(&[])).await.unwrap().id();
    let before = state.contents();
    let damaged = eventful_run(&engine).await.id();
    fs_err::write(state.file(damaged, "checkpoints.sqlite"), "junk").unwrap();

    let listed = engine.list().await.unwrap();
    let listed: Vec<_> = listed.iter().map(|it| (it.run, it.summary.is_ok())).collect();
    assert_eq!(listed, [(damaged, false), (intact, true)]);
    engine.remove(damaged).await.unwrap();
    assert_eq!(state.contents(), before);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn first_runs_that_race_agree_on_one_key() {
    let state = StateDir::new();
    let mut racers = tokio::task::JoinSet::new();
    for _ in 0..8 {
        let engine = state.engine();
        racers.spawn(async move { engine.create(new_run(&[])).await.unwrap().id() });
    }
    for run in racers.join_all().await {
        state.engine().inspect(run).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_reader_beside_a_writer_never_sees_tampering() {
    let state = StateDir::new();
    let engine = state.engine();
    let writer = tokio::spawn(async move {
        for _ in 0..3 {
            let run = eventful_run(&engine).await.id();
            engine.remove(run).await.unwrap();
        }
    });
    while !writer.is_finished() {
        for listing in state.engine().list().await.unwrap() {
            listing.summary.unwrap();
        }
    }
    writer.await.unwrap();
}
