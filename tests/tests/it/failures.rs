//! Every failure comes back as a typed result, and those of the surroundings leave a run resumable.

use std::sync::Arc;

use async_trait::async_trait;
use npm_planner::{Missing, Plan};
use plugin_npm::{Attempt, Error, GateRunner, Planner, Planning, Verdict};
use scenarios::CASE_ID;
use sut_contract::VulnRemediationCase;
use testkit::{Machine, Tool};

use crate::doubles::{Claims, Gates, Recorded};
use crate::made_up::{self, APP, ELSEWHERE, FIXABLE};
use crate::routes;
use crate::scene::{Scene, assert_completed, assert_failed, run};
use crate::store::Watched;

#[tokio::test]
async fn a_vulnerability_that_is_absent_or_unknown_is_not_a_success() {
    for (cve, id) in [
        (ELSEWHERE, "phase6.failed_not_affected"),
        ("CVE-2020-9999", "phase6.failed_unknown_advisory"),
    ] {
        let scene = Scene::made_up(cve);
        let sut = scene.sut();
        let result = scene.apply(&sut).await;

        assert_failed(&result, id);
        assert_eq!(scene.replay(&sut).await, result);
        assert_eq!(scene.chain().await, routes::FAILED_AT_ONCE);
    }
}

#[tokio::test]
async fn a_bad_case_or_a_replay_of_nothing_starts_no_run() {
    let scene = Scene::made_up(FIXABLE);
    let root = &scene.config.fixtures_root;
    fs_err::create_dir(root.join("empty")).unwrap();
    fs_err::write(root.join("file"), "").unwrap();
    fs_err::create_dir(root.join("torn")).unwrap();
    fs_err::write(root.join("torn/package.json"), "{}").unwrap();
    fs_err::write(root.join("torn/package-lock.json"), "{").unwrap();

    for (fixture, cassette, mode, id) in [
        (APP, "another", "apply", "phase6.failed_bad_case"),
        ("missing", "none", "apply", "phase6.failed_bad_case"),
        ("empty", "none", "apply", "phase6.failed_bad_case"),
        ("file", "none", "apply", "phase6.failed_bad_case"),
        ("torn", "none", "dry_run", "phase6.failed_bad_case"),
        (APP, "none", "replay", "phase6.failed_no_workflow"),
    ] {
        println!("{mode} of {fixture} with the cassette {cassette}");
        let case = VulnRemediationCase::new(CASE_ID, fixture, FIXABLE, cassette, mode).unwrap();
        assert_failed(&run(&scene.sut(), case).await, id);
        assert!(!scene.config.state_dir.exists());
    }
}

#[tokio::test]
async fn a_run_that_has_a_writer_is_busy() {
    let scene = Scene::made_up(FIXABLE);
    let sut = scene.sut_with(|it| it.gate_runner(Gates::passing()));
    scene.dry_run(&sut).await;
    scene.answer(scene.approval().await).await.unwrap();

    let writer = scene.sut().open(scene.case.case_id()).await.unwrap().unwrap();
    assert_failed(&scene.replay(&sut).await, "phase6.failed_busy");
    assert_eq!(scene.record().await.head(), writer.head());
    drop(writer);
    assert_completed(&scene.replay(&sut).await, 1);
}

#[tokio::test]
async fn a_registry_fault_writes_no_row_and_the_run_replays_later() {
    let mut scene = Scene::made_up(FIXABLE);
    let registry = made_up::registry();
    let without_token = Machine::new(Tool::Npm, &registry);
    let registry = registry.demanding("made-up");
    let with_token = Machine::new(Tool::Npm, &registry);
    scene.config.cache_dir = with_token.scratch("cache");

    scene.config.environment = without_token.env();
    assert_failed(&scene.apply(&scene.sut()).await, "phase6.failed_environment");
    assert_eq!(scene.chain().await, []);

    scene.config.environment = with_token.env();
    let sut = scene.sut_with(|it| it.gate_runner(Gates::passing()));
    assert_completed(&scene.replay(&sut).await, 1);
    assert_eq!(scene.chain().await, routes::CLEAN);
}

#[tokio::test]
async fn a_disk_fault_at_any_row_repeats_only_the_step_that_was_not_committed() {
    let (scene, transform) = (Scene::made_up(FIXABLE), Arc::new(Recorded::default()));
    let sut = |store| {
        scene.sut_with(|it| {
            it.store(store).transform(transform.clone()).gate_runner(Gates::passing())
        })
    };
    let state = &scene.config.state_dir;
    let unbroken = scene.apply(&sut(Watched::new(state))).await;
    assert_completed(&unbroken, 1);

    for (rows, transforms) in [(0, 1), (1, 2), (2, 1)] {
        let before = transform.calls.get();
        let full = sut(Watched::with_room_for_rows(state, rows));
        assert_failed(&scene.apply(&full).await, "phase6.failed_environment");
        assert_eq!(scene.chain().await, routes::CLEAN[..rows.try_into().unwrap()]);

        assert_eq!(scene.replay(&sut(Watched::new(state))).await, unbroken);
        assert_eq!(transform.calls.get() - before, transforms);
    }
}

#[tokio::test]
async fn a_replay_works_on_the_snapshot_and_the_advisories_that_the_run_pinned() {
    let scene = Scene::made_up(FIXABLE);
    let sut = scene.sut_with(|it| it.gate_runner(Gates::passing()));
    let unbroken = scene.apply(&sut).await;
    let full = Watched::with_room_for_rows(&scene.config.state_dir, 1);
    scene.apply(&scene.sut_with(|it| it.store(full))).await;

    fs_err::write(scene.project().join("package-lock.json"), "edited since").unwrap();
    let later = testkit::advisory("GHSA-8888-8888-8888", "leaf").version("1.0.1");
    let file = scene.config.advisories.as_ref().unwrap().join("later.json");
    fs_err::write(file, later.json().to_string()).unwrap();

    assert_completed(&unbroken, 1);
    assert_eq!(scene.replay(&sut).await, unbroken);
}

struct Panics;

impl Planner for Panics {
    fn plan(&self, _: Planning<'_>) -> Result<Plan, Missing> {
        panic!("a defect in the planner")
    }
}

#[async_trait]
impl GateRunner for Panics {
    async fn run(&self, _: Attempt<'_>) -> Result<Verdict, Error> {
        panic!("a defect in the gate runner")
    }
}

#[tokio::test]
async fn a_panic_in_any_slot_comes_back_as_a_result() {
    let scene = Scene::made_up(FIXABLE);
    let transform = Arc::new(Claims(|_| panic!("a defect in the transform")));
    for (sut, route) in [
        (scene.sut_with(|it| it.planner(Arc::new(Panics))), routes::FAILED_AT_ONCE),
        (scene.sut_with(|it| it.transform(transform)), routes::FAILED_WITH_A_PLAN),
        (scene.sut_with(|it| it.gate_runner(Arc::new(Panics))), routes::FAILED_WITH_A_PATCH),
    ] {
        assert_failed(&scene.apply(&sut).await, "phase6.failed_panic");
        assert_eq!(scene.chain().await, route);
    }
}
