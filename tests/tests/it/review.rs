//! Pausing for a person, and what each answer leads to.

use std::sync::Arc;

use plugin_npm::{Permission, ResumeInput};
use workflow::StateKind;

use crate::doubles::{Gates, Recorded};
use crate::made_up::{FIXABLE, NEEDS_MAJOR};
use crate::routes;
use crate::scene::{Scene, assert_completed, assert_failed, assert_paused};

const GATES_KEPT_FAILING: &str = "phase6.hitl_trust_outcome_failed";

async fn assert_stale(scene: &Scene, input: &ResumeInput) {
    let before = scene.record().await;
    let refusal = scene.answer(input.clone()).await.unwrap_err().to_string();
    assert!(refusal.starts_with("stale_token"), "{refusal}");
    let after = scene.record().await;
    assert_eq!((after.head(), after.interrupt()), (before.head(), before.interrupt()));
}

#[tokio::test]
async fn only_the_current_token_continues_a_run_and_it_does_so_from_the_review_row() {
    let (scene, transform) = (Scene::made_up(FIXABLE), Arc::new(Recorded::default()));
    let sut = |gates| scene.sut_with(|it| it.transform(transform.clone()).gate_runner(gates));
    let failing = sut(Gates::failing(u32::MAX));
    scene.apply(&failing).await;
    let of_another_workflow = scene.approval().await;

    let paused = scene.apply(&failing).await;
    assert_paused(&paused, GATES_KEPT_FAILING);
    assert_eq!(paused.gate_summary().attempt_count(), 2);
    assert!(!paused.gate_summary().all_passed());
    assert_eq!(scene.chain().await, routes::EXHAUSTED);
    assert!(paused.evidence_references().iter().any(|file| file.as_str() == "handoff.md"));
    let handoff = fs_err::read_to_string(scene.interrupt().await.handoff_path).unwrap();
    assert!(handoff.contains(Gates::LOG), "{handoff}");

    assert_stale(&scene, &of_another_workflow).await;
    assert_eq!(scene.replay(&sut(Gates::passing())).await, paused, "a replay is no approval");

    let first = scene.approval().await;
    scene.answer(first.clone()).await.unwrap();
    assert_stale(&scene, &first).await;
    // An approval skips no gate, and grants two fresh attempts.
    let paused_again = scene.replay(&failing).await;
    assert_paused(&paused_again, GATES_KEPT_FAILING);
    assert_eq!(paused_again.gate_summary().attempt_count(), 4);
    assert_stale(&scene, &first).await;

    let review = scene.record().await;
    scene.answer(scene.approval().await).await.unwrap();
    let gates = Gates::passing();
    assert_completed(&scene.replay(&sut(gates.clone())).await, 5);
    assert_eq!(gates.calls.get(), 1);
    let (done, rows) = (scene.record().await, review.rows().len());
    assert_eq!(done.rows()[..rows], *review.rows());
    assert_eq!(done.rows()[rows].prior_head, review.head());
    assert_eq!(scene.chain().await[rows..], [&[StateKind::NeedsPlan], routes::CLEAN].concat());
}

#[tokio::test]
async fn a_dry_run_writes_nothing_until_its_plan_is_approved() {
    let (scene, transform) = (Scene::made_up(FIXABLE), Arc::new(Recorded::default()));
    let sut = scene.sut_with(|it| it.transform(transform.clone()).gate_runner(Gates::passing()));
    let paused = scene.dry_run(&sut).await;
    assert_paused(&paused, "phase6.hitl_dry_run");
    assert_eq!((transform.calls.get(), paused.gate_summary().attempt_count()), (0, 0));

    scene.answer(scene.approval().await).await.unwrap();
    assert_completed(&scene.replay(&sut).await, 1);
    assert_eq!(scene.chain().await, routes::PLAN_APPROVED);
    let record = scene.record().await;
    assert_eq!(record.rows()[2].state(), record.rows()[0].state(), "the plan that was shown");
}

#[tokio::test]
async fn a_rejection_ends_the_run() {
    let scene = Scene::made_up(FIXABLE);
    let sut = scene.sut();
    scene.dry_run(&sut).await;
    let approval = scene.approval().await;
    scene.answer(ResumeInput::reject(approval.token.clone(), "reviewer")).await.unwrap();

    assert_stale(&scene, &approval).await;
    assert_failed(&scene.replay(&sut).await, "phase6.failed_rejected");
    assert_eq!(scene.chain().await, routes::REJECTED);
}

#[tokio::test]
async fn a_breaking_bump_waits_for_its_permission() {
    let scene = Scene::made_up(NEEDS_MAJOR);
    let sut = scene.sut_with(|it| it.gate_runner(Gates::passing()));
    assert_paused(&scene.apply(&sut).await, "phase6.hitl_findings_remain");

    scene.answer(scene.approval().await.allow(Permission::Major.into())).await.unwrap();
    assert_completed(&scene.replay(&sut).await, 1);
    assert_eq!(scene.chain().await, routes::PERMISSION_GRANTED);
    assert!(scene.document("patch.diff").await.contains(r#"+    "old": "^2.0.0""#));
}
