//! Dropping `run_case` while the package manager is at work.

use std::path::Path;
use std::time::Duration;

use workflow::StateKind;

use crate::made_up::FIXABLE;
use crate::routes;
use crate::scene::{Scene, assert_completed};

/// The names of the processes that work in `folder`, whoever their parent is by now.
fn processes_in(folder: &Path) -> Vec<String> {
    let processes = fs_err::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
    processes
        .filter(|it| fs_err::read_link(it.join("cwd")).is_ok_and(|cwd| cwd.starts_with(folder)))
        .filter_map(|process| fs_err::read_to_string(process.join("comm")).ok())
        .collect()
}

#[tokio::test]
async fn a_cancelled_run_leaves_no_child_and_replays_to_the_same_bytes() {
    let scene = Scene::made_up(FIXABLE);
    let (sut, state) = (scene.sut(), &scene.config.state_dir);
    let manager_runs = async {
        let is_manager = |name: &String| name.starts_with("node") || name.starts_with("npm");
        while !processes_in(state).iter().any(is_manager) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        result = scene.apply(&sut) => panic!("the manager was never seen: {}", result.to_json()),
        () = manager_runs => {}
    }

    assert_eq!(processes_in(state), [""; 0]);
    assert_eq!(scene.chain().await, [StateKind::PlanReady]);
    let cancelled = scene.record().await;
    let marker = cancelled.folder().join("cancelled");
    assert!(marker.exists());

    let replayed = scene.replay(&scene.sut()).await;
    assert_completed(&replayed, 1);
    assert_eq!(scene.chain().await, routes::CLEAN);
    let resumed = scene.record().await;
    assert_eq!(resumed.id(), cancelled.id());
    assert_eq!(resumed.rows()[1].prior_head, cancelled.head());
    assert!(!marker.exists());

    let patch = scene.document("patch.diff").await;
    assert_eq!(scene.apply(&sut).await.to_json(), replayed.to_json());
    assert_ne!(scene.record().await.id(), cancelled.id(), "`apply` starts a new workflow");
    assert_eq!(scene.document("patch.diff").await, patch);
}
