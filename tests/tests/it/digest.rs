//! The system's digest follows what decides behaviour, and nothing else.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use checkpoints_memory::MemoryStore;
use plugin_npm::{Permission, SutConfig, build_local_sut};
use sut_contract::VulnRemediationSut;
use testkit::advisory;
use vocab::Digest;

use crate::doubles::{Gates, Recorded};
use crate::made_up::{self, FIXABLE};
use crate::scene::{Scene, assert_completed};

#[test]
fn the_digest_changes_with_policy_advisories_cassette_and_embedding_model() {
    let (scene, more) = (Scene::made_up(FIXABLE), made_up::advisories());
    more.add(&advisory("GHSA-8888-8888-8888", "leaf").since("0"));
    let edited = made_up::advisories();
    edited
        .add(&advisory("GHSA-6666-6666-6666", "stuck").since("1.0.0").alias(made_up::HALF_FIXABLE));

    let changes: [&dyn Fn(&mut SutConfig); 12] = [
        &|_| {},
        &|it| it.policy.allow.extend([Permission::Major]),
        &|it| it.policy.min_release_age = Duration::ZERO,
        &|it| it.policy.attempts = NonZeroU32::MIN,
        &|it| it.policy.step_time_limit = Duration::from_secs(1),
        &|it| it.policy.sandbox = false,
        &|it| it.policy.pass_env.push("TZ".to_owned()),
        &|it| it.advisories = Some(more.path().to_owned()),
        &|it| it.advisories = Some(edited.path().to_owned()),
        &|it| it.cassette_id = "another".parse().unwrap(),
        &|it| it.embedding_model_digest = Some(Digest::of(b"one model")),
        &|it| it.embedding_model_digest = Some(Digest::of(b"another model")),
    ];
    let mut seen = BTreeSet::new();
    for (at, change) in changes.into_iter().enumerate() {
        let mut config = scene.config.clone();
        change(&mut config);
        let digest = build_local_sut(config).unwrap().digest();
        assert!(seen.insert(digest.to_string()), "change {at} repeats an earlier digest");
    }
}

#[test]
fn the_digest_is_gathered_once_and_holds_no_path() {
    let (here, there) = (Scene::made_up(FIXABLE), Scene::made_up(FIXABLE));
    let sut = here.sut();
    drop(here);
    assert_eq!(sut.digest(), there.sut().digest());
}

#[tokio::test]
async fn the_digest_and_the_result_are_the_same_on_every_store() {
    let (scene, transform) = (Scene::made_up(FIXABLE), Arc::new(Recorded::default()));
    let fill =
        |it: plugin_npm::Builder| it.transform(transform.clone()).gate_runner(Gates::passing());
    let in_memory = scene.sut_with(|it| fill(it).store(Arc::new(MemoryStore::new())));
    let on_sqlite = scene.sut_with(fill);
    assert_eq!(in_memory.digest(), on_sqlite.digest());

    let result = scene.apply(&in_memory).await;
    assert_completed(&result, 1);
    assert_eq!(on_sqlite.run_folder(scene.case.case_id()).await.unwrap(), None);
    assert_eq!(scene.apply(&on_sqlite).await.to_json(), result.to_json());
}
