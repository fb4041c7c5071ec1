//! The PostgreSQL store against the suite that every backend passes, and what only a server can get wrong.

use std::time::Duration;

use checkpoints::suite::genesis;
use checkpoints::{Blob, CheckpointStore, Lease, StoreError};
use checkpoints_postgres::PostgresStore;
use ledger::{Anchor, Change, Key, Memo, State, Tip};
use testkit::{Certificate, Postgres};
use vocab::{Digest, ReasonId};

const LEASE_TIMEOUT: Duration = Duration::from_secs(3);

async fn fresh() -> (PostgresStore, Postgres) {
    let server = Postgres::start();
    (PostgresStore::connect(&server.url()).await.expect("an empty database"), server)
}

/// Tries each kind of write on the first run, and says which ones were taken.
async fn writes(lease: &dyn Lease) -> [bool; 4] {
    let (key, blob) = (Key::from_bytes([1; 32]), Blob::new("evidence"));
    let change = Change {
        next: State::PlanReady { plan: blob.digest() },
        outcome: ReasonId::literal("planned"),
        evidence: blob.digest(),
        attachments: Vec::new(),
    };
    let start = Tip::genesis(genesis(1, None).run, Digest::of(b"genesis"));
    let row = start.extend(&key, change).expect("a legal edge");
    [
        lease.put_blob(&blob).await,
        lease.append(&row.to_stored(), &blob).await,
        lease.set_anchor(&Anchor::at(&key, &row.tip())).await,
        lease.put_memo(&Memo::new(&key, start.head, "name".into(), Vec::new())).await,
    ]
    .map(|written| written.is_ok())
}

checkpoints::conformance_suite!(
    #[tokio::test]
    fresh().await
);

#[tokio::test]
async fn a_lease_lasts_while_its_process_runs_and_a_frozen_one_can_write_nothing() {
    let (store, _server) = fresh().await;
    let (hasty, run) = (store.clone().with_lease_timeout(LEASE_TIMEOUT), genesis(1, None).run);
    let frozen = hasty.create(genesis(1, None)).await.unwrap();
    tokio::time::sleep(LEASE_TIMEOUT).await;
    assert!(matches!(store.lease(run).await, Err(StoreError::Busy(_))));

    // The runtime has this one thread, so nothing is sent meanwhile.
    std::thread::sleep(LEASE_TIMEOUT + Duration::from_secs(1));
    let next = store.lease(run).await.unwrap();
    assert_eq!(writes(&*frozen).await, [false; 4]);
    assert_eq!(writes(&*next).await, [true; 4]);
}

#[tokio::test]
async fn a_crash_of_the_server_ends_every_lease_and_loses_no_write() {
    let (store, mut server) = fresh().await;
    let idle = store.create(genesis(1, None)).await.unwrap();
    server.restart();
    assert_eq!(writes(&*idle).await, [false; 4]);

    let next = store.lease(genesis(1, None).run).await.unwrap();
    assert_eq!(writes(&*next).await, [true; 4]);
    server.restart();
    assert_eq!(next.rows().await.unwrap().len(), 1);
    assert_eq!(next.anchor().await.unwrap().sequence(), 1);
}

#[tokio::test]
async fn a_database_of_a_later_release_is_refused() {
    let (_, server) = fresh().await;
    PostgresStore::connect(&server.url()).await.unwrap();
    server.query("INSERT INTO _sqlx_migrations VALUES (9999, 'later', now(), true, '', 0)");
    let refusal = PostgresStore::connect(&server.url()).await.unwrap_err();
    assert!(refusal.to_string().contains("9999"), "{refusal}");
}

#[tokio::test]
async fn tls_checks_the_servers_certificate() {
    let (own, other) = (Certificate::generate(), Certificate::generate());
    let server = Postgres::start_with_tls(&own);
    let trusting = |it: &Certificate| {
        format!("{}?sslmode=verify-full&sslrootcert={}", server.url(), it.path().display())
    };
    let store = PostgresStore::connect(&trusting(&own)).await.unwrap();
    assert_eq!(writes(&*store.create(genesis(1, None)).await.unwrap()).await, [true; 4]);
    let refusal = PostgresStore::connect(&trusting(&other)).await.unwrap_err();
    assert!(refusal.to_string().contains("certificate"), "{refusal}");
}
