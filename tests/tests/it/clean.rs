//! Runs that complete: at once, after a retry, and for a consumer of the contract alone.

use std::process::Command;

use scenarios::FIXTURES;
use vocab::{Digest, EvidenceRef};

use crate::doubles::Gates;
use crate::made_up::{APP, FIXABLE};
use crate::routes;
use crate::scene::{Scene, TIME_LIMIT, assert_completed, contents};

#[tokio::test]
async fn a_clean_run_completes_in_three_rows() {
    for fixture in FIXTURES {
        let scene = Scene::fixture(fixture);
        let (sut, untouched) = (scene.sut(), contents(&scene.project()));
        let result = scene.apply(&sut).await;

        assert_completed(&result, 1);
        assert_eq!(scene.chain().await, routes::CLEAN, "{fixture}");
        assert_eq!(contents(&scene.project()), untouched, "{fixture} was written");
        let evidence: Vec<_> =
            result.evidence_references().iter().map(EvidenceRef::as_str).collect();
        assert_eq!(evidence, ["patch.diff", "report.md"]);
        let patch = scene.document("patch.diff").await;
        assert_eq!(result.patch_digest(), Some(&Digest::of(patch.as_bytes()).into()));

        assert_eq!(scene.replay(&sut).await.to_json(), result.to_json());
        assert_eq!(scene.chain().await, routes::CLEAN, "replaying a finished run adds no row");
        assert_patch_moves_minimist(&scene).await;
    }
}

/// Judges the patch with git and a text search, which share no code with the plugin.
async fn assert_patch_moves_minimist(scene: &Scene) {
    let patch = scene.record().await.folder().join("patch.diff");
    let git = Command::new("git").arg("apply").arg(patch).current_dir(scene.project()).status();
    assert!(git.unwrap().success());

    let lockfiles = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock"];
    let read = |name| fs_err::read_to_string(scene.project().join(name)).ok();
    let lockfile = lockfiles.into_iter().find_map(read).unwrap();
    let locks = |version: &str| {
        let npm = format!("\"node_modules/minimist\": {{\n      \"version\": \"{version}\"");
        [npm, format!("minimist@{version}:"), format!("\"minimist@npm:{version}\"")]
            .iter()
            .any(|entry| lockfile.contains(entry))
    };
    assert!(locks("1.2.6") && !locks("1.2.5"), "{lockfile}");
}

#[tokio::test]
async fn a_gate_that_fails_once_costs_one_more_attempt() {
    for fixture in FIXTURES {
        let (scene, gates) = (Scene::fixture(fixture), Gates::failing(1));
        let result = scene.apply(&scene.sut_with(|it| it.gate_runner(gates.clone()))).await;

        assert_completed(&result, 2);
        assert_eq!(gates.calls.get(), 2);
        assert_eq!(scene.chain().await, routes::RETRIED, "{fixture}");
    }
}

#[tokio::test]
async fn a_consumer_of_the_contract_alone_drives_a_clean_case() {
    let scene = Scene::made_up(FIXABLE);
    let drive = async |sut| {
        let driven = consumer::drive_clean_case(&sut, APP, FIXABLE, "none");
        tokio::time::timeout(TIME_LIMIT, driven).await.unwrap()
    };
    assert_completed(&drive(scene.sut()).await.unwrap(), 1);

    let flaky = scene.sut_with(|it| it.gate_runner(Gates::failing(1)));
    let unmet = drive(flaky).await.unwrap_err().to_string();
    assert!(unmet.contains("should take one attempt"), "{unmet}");
}
