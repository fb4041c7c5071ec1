//! Fixes that the manager, the checks or the rescan do not accept.

use std::path::Path;
use std::sync::Arc;

use plugin_npm::Permission;
use vocab::LastOutcome;

use crate::doubles::{Claims, Gates};
use crate::made_up::{FIRST_FIX_IS_REFUSED, FIX_BREAKS_TESTS, FIXABLE, HALF_FIXABLE};
use crate::routes;
use crate::scene::{Scene, assert_completed, assert_paused};

const LOCKFILE: &str = "package-lock.json";

#[tokio::test]
async fn a_move_that_the_manager_refuses_is_ruled_out_and_costs_no_attempt() {
    let scene = Scene::made_up(FIRST_FIX_IS_REFUSED);
    let result = scene.apply(&scene.sut_with(|it| it.gate_runner(Gates::passing()))).await;

    assert_completed(&result, 1);
    assert_eq!(scene.chain().await, routes::REFUSED_ONCE);
    assert!(scene.document("patch.diff").await.contains(r#"+      "version": "1.0.2""#));
}

#[tokio::test]
async fn a_fix_that_breaks_the_projects_tests_is_not_delivered() {
    let scene = Scene::made_up(FIX_BREAKS_TESTS);
    let result = scene.apply(&scene.sut()).await;

    assert_paused(&result, "phase6.hitl_trust_outcome_failed");
    assert_eq!(scene.chain().await, routes::EXHAUSTED);
    assert!(scene.document("handoff.md").await.contains("brittle broke"));
    assert!(!scene.record().await.folder().join("patch.diff").exists());
}

#[tokio::test]
async fn a_check_that_already_failed_is_not_blamed_on_the_fix() {
    let scene = Scene::made_up(FIXABLE);
    fs_err::write(scene.project().join("index.js"), "throw new Error('broken before');").unwrap();
    let sut = scene.sut();
    let paused = scene.apply(&sut).await;

    assert_paused(&paused, "phase6.hitl_baseline_failing");
    assert_eq!(paused.gate_summary().last_outcome(), LastOutcome::FailTerminal);
    assert_eq!(scene.chain().await, routes::PAUSED_WITH_A_PATCH);
    assert!(scene.document("handoff.md").await.contains("broken before"));

    scene.answer(scene.approval().await.allow(Permission::FailingBaseline.into())).await.unwrap();
    assert_completed(&scene.replay(&sut).await, 2);
}

#[tokio::test]
async fn a_run_that_leaves_a_finding_keeps_what_passed_and_is_not_complete() {
    let scene = Scene::made_up(HALF_FIXABLE);
    let result = scene.apply(&scene.sut_with(|it| it.gate_runner(Gates::passing()))).await;

    assert_paused(&result, "phase6.hitl_findings_remain");
    assert_eq!(scene.chain().await, routes::PAUSED_WITH_A_PATCH);
    assert!(scene.document("patch.diff").await.contains("node_modules/leaf"));
    assert!(scene.document("handoff.md").await.contains("stuck"));
}

#[tokio::test]
async fn a_projects_own_hooks_wait_for_permission() {
    let scene = Scene::fixture("node_pnpm_native");
    fs_err::write(scene.project().join(".pnpmfile.cjs"), "module.exports = {};").unwrap();

    assert_paused(&scene.apply(&scene.sut()).await, "phase6.hitl_project_hooks");
    assert_eq!(scene.chain().await, routes::PAUSED_WITH_A_PLAN);
}

fn edit_lockfile(copy: &Path, edit: impl FnOnce(&str) -> String) -> &'static [&'static str] {
    let before = fs_err::read_to_string(copy.join(LOCKFILE)).unwrap();
    let after = edit(&before);
    assert_ne!(after, before);
    fs_err::write(copy.join(LOCKFILE), after).unwrap();
    &[LOCKFILE]
}

/// Changes `leaf`'s version and nothing else, so the old tarball would still be installed.
fn relabel(lockfile: &str) -> String {
    let entry = |version| format!("\"node_modules/leaf\": {{\n      \"version\": \"{version}\"");
    lockfile.replace(&entry("1.0.0"), &entry("1.0.1"))
}

#[tokio::test]
async fn a_transform_that_only_claims_success_never_completes_a_run() {
    let no_fix_is_left = ("phase6.hitl_findings_remain", routes::REFUSED_THEN_PAUSED);
    let nothing_locks = ("phase6.hitl_unlockable", routes::PAUSED_WITH_A_PLAN);
    for (lie, (reason, route)) in [
        (Claims(|_| &[]), no_fix_is_left),
        (Claims(|_| &[LOCKFILE]), no_fix_is_left),
        (Claims(|copy| edit_lockfile(copy, |it| it.replace("/leaf\"", "/other\""))), nothing_locks),
        (Claims(|copy| edit_lockfile(copy, |_| "{}\n".to_owned())), nothing_locks),
        (Claims(|copy| edit_lockfile(copy, relabel)), nothing_locks),
    ] {
        let (scene, gates) = (Scene::made_up(FIXABLE), Gates::passing());
        let sut = scene.sut_with(|it| it.transform(Arc::new(lie)).gate_runner(gates.clone()));

        assert_paused(&scene.apply(&sut).await, reason);
        assert_eq!(scene.chain().await, route);
        assert_eq!(gates.calls.get(), 0);
        assert!(!scene.record().await.folder().join("patch.diff").exists());
    }
}
