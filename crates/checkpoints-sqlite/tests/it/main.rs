//! The SQLite store against the suite that every backend passes, and what only files can get wrong.

use std::time::{Duration, SystemTime};

use checkpoints::suite::genesis;
use checkpoints::{Blob, CheckpointStore, StoreError};
use checkpoints_sqlite::SqliteStore;
use tempfile::TempDir;

/// A store whose path would mean something else in a URI.
fn fresh() -> (SqliteStore, TempDir) {
    let state = TempDir::with_prefix("é ?mode=ro#%41").expect("a temporary folder");
    (SqliteStore::new(state.path()), state)
}

fn count(state: &TempDir, folder: &str) -> usize {
    fs_err::read_dir(state.path().join(folder)).expect("a folder").count()
}

checkpoints::conformance_suite!(
    #[tokio::test]
    fresh()
);

#[tokio::test]
async fn a_blob_torn_by_a_crash_is_replaced_when_its_step_runs_again() {
    let (store, state) = fresh();
    let lease = store.create(genesis(1, None)).await.unwrap();
    let blob = Blob::new("whole");
    let path = format!("runs/{}/blobs/{}", genesis(1, None).run, blob.digest().to_hex());
    fs_err::write(state.path().join(path), "who").unwrap();

    assert_eq!(lease.blob(blob.digest()).await.unwrap(), Some(Blob::new("who")));
    lease.put_blob(&blob).await.unwrap();
    assert_eq!(lease.blob(blob.digest()).await.unwrap(), Some(blob));
}

#[tokio::test]
async fn a_creation_that_fails_late_leaves_nothing() {
    let (store, state) = fresh();
    fs_err::write(state.path().join("cases"), "in the way").unwrap();

    let created = store.create(genesis(1, Some("case"))).await;
    assert!(matches!(created, Err(StoreError::Unavailable(_))));
    assert_eq!(["runs", "anchors", "staging"].map(|folder| count(&state, folder)), [0; 3]);
}

#[tokio::test]
async fn a_killed_creation_is_invisible_and_is_swept_once_it_is_old() {
    let (store, state) = fresh();
    let run = genesis(1, None).run;
    store.create(genesis(1, Some("case"))).await.unwrap();
    let staged = state.path().join(format!("staging/{run}"));
    fs_err::rename(state.path().join(format!("runs/{run}")), &staged).unwrap();
    assert_eq!(store.runs().await.unwrap(), []);
    assert_eq!(store.latest("case").await.unwrap(), None);

    store.create(genesis(2, None)).await.unwrap();
    assert!(staged.exists());
    let long_ago = SystemTime::now() - Duration::from_hours(1);
    fs_err::File::open(&staged).unwrap().set_modified(long_ago).unwrap();
    store.create(genesis(3, None)).await.unwrap();
    assert_eq!(["anchors", "staging"].map(|folder| count(&state, folder)), [2, 0]);
}
