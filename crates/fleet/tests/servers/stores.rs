//! The three stores side by side, which no storage crate may name together.

use std::sync::Arc;

use checkpoints_memory::MemoryStore;
use checkpoints_postgres::PostgresStore;
use checkpoints_sqlite::SqliteStore;
use sibling::BaseImage;
use tempfile::TempDir;
use testkit::Postgres;
use vocab::{Digest, RunId};
use workflow::{CheckpointStore, Engine, Error, Key};

const TASK: BaseImage = BaseImage {
    check: |file| if file.contains("node:22") { Ok(()) } else { Err("too old".into()) },
};

/// An engine with a state folder of its own, as another machine would have.
fn machine(store: Arc<dyn CheckpointStore>) -> (Engine, TempDir) {
    let state = TempDir::new().unwrap();
    (Engine::new(state.path(), store).with_key(Key::from_bytes([7; 32])), state)
}

/// Runs a task that fails once before it completes, and returns the heads as they read back.
async fn heads(store: Arc<dyn CheckpointStore>, id: RunId) -> Vec<Digest> {
    let (engine, _state) = machine(store);
    let new = BaseImage::new_run("app", "FROM node:16\n", &["node:18", "node:22"]).unwrap();
    engine.create(new.id(id)).await.unwrap().drive(&TASK).await.unwrap();
    engine.inspect(id).await.unwrap().rows().iter().map(|row| row.head).collect()
}

#[tokio::test]
async fn every_store_gives_the_same_heads_and_an_edit_in_postgres_is_refused() {
    let (server, folder) = (Postgres::start(), TempDir::new().unwrap());
    let postgres = Arc::new(PostgresStore::connect(&server.url()).await.unwrap());
    let id = "01ARZ3NDEKTSV4RRFFQ69G5FAV".parse().unwrap();

    let expected = heads(Arc::new(MemoryStore::new()), id).await;
    assert_eq!(expected.len(), 7);
    assert_eq!(heads(Arc::new(SqliteStore::new(folder.path())), id).await, expected);
    assert_eq!(heads(postgres.clone(), id).await, expected);

    let (engine, _state) = machine(postgres);
    let edits = [
        ("runs", "UPDATE runs SET body = body || ' '"),
        ("runs", "UPDATE runs SET anchor = 'junk'"),
        ("checkpoints", "UPDATE checkpoints SET outcome = 'other' WHERE sequence = 3"),
        ("checkpoints", "DELETE FROM checkpoints WHERE sequence = 7"),
        ("blobs", "UPDATE blobs SET content = content || 'x'::bytea"),
    ];
    for (table, edit) in edits {
        engine.inspect(id).await.unwrap();
        server.query(&format!("CREATE TABLE kept AS TABLE {table}; {edit}"));
        assert!(matches!(engine.inspect(id).await, Err(Error::Integrity(_))), "{edit}");
        server.query(&format!(
            "SET session_replication_role = replica; DELETE FROM {table}; \
             INSERT INTO {table} TABLE kept; DROP TABLE kept"
        ));
    }
}
