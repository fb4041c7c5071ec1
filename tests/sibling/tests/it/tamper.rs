//! What is, and is not, called tampering. The scenarios try every way of changing a record.

use ledger::StoredHeader;
use workflow::{Error, Key};

use crate::golden::stored_run;

const TEST_KEY: Key = Key::from_bytes([0x11; 32]);

#[tokio::test]
async fn a_run_without_its_key_file_opens_only_with_the_key_handed_in() {
    let (state, run) = stored_run();
    let key = state.path().join("key");
    fs_err::remove_file(&key).unwrap();
    assert!(matches!(state.engine().open(run).await, Err(Error::Integrity(_))));

    state.engine().with_key(TEST_KEY).open(run).await.unwrap();
    assert!(!key.exists());
}

#[tokio::test]
async fn a_newer_format_is_not_called_tampering() {
    let (state, run) = stored_run();
    let header =
        StoredHeader { format: 2, run: run.to_string(), body: "?".into(), genesis: String::new() };
    let genesis = header.genesis_under(&TEST_KEY);
    let sql = format!(
        "UPDATE header SET format = 2, body = '?', genesis = '{genesis}'; DROP TABLE memos"
    );
    state.sql(run, &sql).await;
    assert!(matches!(state.engine().open(run).await, Err(Error::NewerFormat { format: 2, .. })));
}

#[tokio::test]
async fn a_failing_disk_is_not_called_tampering() {
    let (state, run) = stored_run();
    // SQLite cannot open its log, though the record is whole.
    let log = state.file(run, "checkpoints.sqlite-wal");
    fs_err::create_dir(&log).unwrap();
    assert!(matches!(state.engine().open(run).await, Err(Error::Environment(_))));
    fs_err::remove_dir(&log).unwrap();
    state.engine().open(run).await.unwrap();
}
