//! The system on Temporal, beside the local one.

use std::path::Path;

use fleet::{Fleet, TemporalSut};
use plugin_npm::{LocalSut, ResumeInput, build_local_sut, resume_or_reject};
use sut_contract::{VulnRemediationCase, VulnRemediationSut};
use testkit::TempProject;
use tokio::task::block_in_place;

use crate::worker::Worker;
use crate::world::{CVE, World, eventually, read};

fn case(number: u32, fixture: &str, mode: &str) -> VulnRemediationCase {
    VulnRemediationCase::new(&format!("{number:026}"), fixture, CVE, "none", mode).unwrap()
}

fn fixtures(project: &TempProject) -> &Path {
    project.path().parent().unwrap()
}

async fn remote(world: &World) -> TemporalSut {
    Fleet::connect(&world.environment()).await.unwrap().sut(world.config("client")).unwrap()
}

async fn approve(sut: &LocalSut, case: &VulnRemediationCase) {
    let token = sut.pending_interrupt(case.case_id()).await.unwrap().unwrap().token;
    let mut run = sut.open(case.case_id()).await.unwrap().unwrap();
    resume_or_reject(&mut run, ResumeInput::approve(token, "reviewer")).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn the_consumer_gets_the_same_bytes_and_digest_from_both_systems() {
    let world = World::new();
    let project = world.project("app", &["leaf0", "leaf1"]);
    let _worker =
        Worker::start_with(&world, "worker", |it| it.arg("--fixtures").arg(fixtures(&project)));
    let mut config = world.config("local");
    config.fixtures_root = fixtures(&project).to_owned();
    let (local, remote) = (build_local_sut(config).unwrap(), remote(&world).await);
    assert_eq!(remote.digest(), local.digest());

    let expected = consumer::drive_clean_case(&local, "app", CVE, "none").await.unwrap();
    let result = consumer::drive_clean_case(&remote, "app", CVE, "none").await.unwrap();
    assert_eq!(result.to_json(), expected.to_json());
    let here = local.run_folder(result.case_id()).await.unwrap().unwrap();
    let fetched = remote.run_folder(result.case_id()).await.unwrap().unwrap();
    assert_eq!(read(fetched.join("patch.diff")), read(here.join("patch.diff")));
    assert!(result.evidence_references().iter().all(|file| fetched.join(file.as_str()).is_file()));

    let alike = async |case: VulnRemediationCase, words: &str| {
        let result = remote.run_case(case.clone()).await.to_json();
        assert_eq!(result, local.run_case(case).await.to_json());
        assert!(result.contains(words), "{result}");
    };
    alike(case(1, "missing", "apply"), "failed_bad_case").await;
    alike(case(2, "app", "replay"), "failed_no_workflow").await;
    alike(case(2, "app", "dry_run"), "hitl_dry_run").await;
    approve(&local, &case(2, "app", "replay")).await;
    approve(remote.local(), &case(2, "app", "replay")).await;
    alike(case(2, "app", "replay"), "completed").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_case_waits_for_a_worker_with_its_digest_and_ends_with_its_future() {
    let world = World::new();
    let project = world.project("app", &["leaf0"]);
    project.write("index.js", "setInterval(() => {}, 1000);");
    let start = |name, flag| {
        Worker::start_with(&world, name, |it| {
            it.arg(flag).arg("--fixtures").arg(fixtures(&project))
        })
    };
    let remote = remote(&world).await;
    let running = tokio::spawn(async move { remote.run_case(case(1, "app", "apply")).await });

    let other = start("other", "--attempts=5");
    block_in_place(|| other.wait_for_log("passed on a case"));
    other.stop();
    assert_eq!(world.postgres.query("SELECT count(*) FROM runs"), "0");

    let alike = start("alike", "--attempts=2");
    let is_at_the_gate = || world.postgres.query("SELECT count(*) FROM checkpoints") == "2";
    block_in_place(|| eventually("the test runs", || is_at_the_gate().then_some(())));
    running.abort();
    block_in_place(|| alike.wait_for_log("withdrawn"));
    assert!(is_at_the_gate());
}
