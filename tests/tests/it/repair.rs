//! Real breaking upgrades, repaired from authored cassettes.

use std::collections::BTreeSet;

use plugin_npm::{Endpoint, ModelApi, Permission, SutConfig, build_local_sut};
use scenarios::{CASE_ID, fixtures_root};
use sut_contract::{VulnRemediationCase, VulnRemediationSut};
use tempfile::TempDir;
use vocab::CostSummary;

use crate::scene::{Scene, assert_completed, assert_failed};

/// Each fixture's cassette has its name.
fn scene(fixture: &str, cve: &str, cassette: &str) -> Scene {
    let mut scene = Scene::fixture(fixture);
    scene.case = VulnRemediationCase::new(CASE_ID, fixture, cve, cassette, "apply").unwrap();
    scene.config.policy.allow.insert(Permission::Major);
    scene.config.repair.cassettes = Some(fixtures_root().join("cassettes"));
    scene.config.cassette_id = cassette.parse().unwrap();
    scene
}

async fn check(fixture: &str, cve: &str, replies: u32, edited_line: &str) {
    let scene = scene(fixture, cve, fixture);
    let result = scene.apply(&scene.sut()).await;
    assert_completed(&result, 1 + replies);
    let replies = u64::from(replies);
    assert_eq!(result.cost_summary(), CostSummary::new(1000 * replies, 50 * replies, replies));
    let patch = scene.document("patch.diff").await;
    assert!(patch.contains(edited_line), "{patch}");
    assert_eq!(scene.replay(&scene.sut()).await.to_json(), result.to_json());
}

#[tokio::test]
async fn a_changed_export_is_repaired() {
    check("repair_changed_export", "CVE-2024-55565", 1, "+const { nanoid } = require(").await;
}

#[tokio::test]
async fn a_changed_signature_is_repaired_by_the_second_reply() {
    check("repair_changed_signature", "CVE-2019-10744", 2, "+  return _.uniqBy(orders").await;
}

#[tokio::test]
async fn a_newly_required_option_is_repaired() {
    check("repair_required_option", "CVE-2020-15084", 1, "algorithms: ['HS256'] });").await;
}

#[tokio::test]
async fn a_cassette_that_lacks_the_request_is_a_fault() {
    let scene = scene("repair_changed_export", "CVE-2024-55565", "repair_required_option");
    assert_failed(&scene.apply(&scene.sut()).await, "phase6.failed_environment");
    assert_eq!(scene.chain().await.last(), Some(&workflow::StateKind::GateFailedRetryable));
}

#[test]
fn the_digest_follows_the_model_the_budget_and_the_replies_and_no_place() {
    let scene = scene("repair_changed_export", "CVE-2024-55565", "repair_changed_export");
    let digest = |change: &dyn Fn(&mut SutConfig)| {
        let mut config = scene.config.clone();
        change(&mut config);
        build_local_sut(config).unwrap().digest().to_string()
    };
    let with_replies_of = |source: &str| {
        let (folder, source) = (TempDir::new().unwrap(), format!("cassettes/{source}.json"));
        let copy = folder.path().join("repair_changed_export.json");
        fs_err::copy(fixtures_root().join(source), copy).unwrap();
        digest(&|it| it.repair.cassettes = Some(folder.path().to_owned()))
    };
    let asking = |name: &str, port: u16| {
        let base = format!("http://127.0.0.1:{port}").parse().ok();
        let model = Endpoint::new(ModelApi::OpenAi, name, base).unwrap();
        digest(&|it| it.repair.model = Some(model.clone()))
    };

    assert_eq!(with_replies_of("repair_changed_export"), digest(&|_| {}));
    assert_eq!(asking("small", 9), asking("small", 19));
    let different = [
        digest(&|_| {}),
        digest(&|it| it.repair.cassettes = None),
        digest(&|it| it.repair.token_budget = 1),
        with_replies_of("repair_required_option"),
        asking("small", 9),
        asking("large", 9),
    ];
    assert_eq!(BTreeSet::from_iter(&different).len(), different.len());
}
