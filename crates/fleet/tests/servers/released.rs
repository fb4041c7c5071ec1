//! A database that release 0.1.0 wrote, whose run every later release must verify and continue.

use std::sync::Arc;

use checkpoints_postgres::PostgresStore;
use plugin_npm::{Builder, Permission, ResumeInput, SutConfig};
use report::RunState;
use testkit::{Postgres, Released};
use workflow::Key;

#[tokio::test]
async fn a_paused_run_of_the_first_release_continues_on_another_worker() {
    let (server, released) = (Postgres::start(), Released::restore());
    server.query(&fs_err::read_to_string(released.path("postgres.sql")).unwrap());
    let clone = released.path("another clone");
    fs_err::rename(released.path("postgres"), &clone).unwrap();

    let mut config = SutConfig::new(released.path("another worker"), released.path("cache"));
    config.environment = released.env();
    config.osv_url = "http://127.0.0.1:9/".parse().unwrap();
    let store = Arc::new(PostgresStore::connect(&server.url()).await.unwrap());
    let builder = Builder::new(config).store(store).key(Key::from_bytes([7; 32]));
    let mender = builder.build_mender().unwrap().relocated(&clone).unwrap();

    let paused = mender.show_job("campaign/postgres").await.unwrap().unwrap();
    assert_eq!((paused.state, paused.outcome.moves.len()), (RunState::AwaitingHumanReview, 2));
    let token = "f927ccd0dbc6a81a9a92a2067c606a68".to_owned();
    let approval = ResumeInput::approve(token.into(), "reviewer").allow(Permission::Major.into());
    let done = mender.answer(paused.id, approval).await.unwrap();
    assert_eq!(done.outcome.moves.len(), 3);
    assert_eq!(mender.verify(done.id).await.unwrap().last(), Some(&RunState::Completed));
    let patch = fs_err::read_to_string(
        released.path("another worker/runs").join(done.id.to_string()).join("patch.diff"),
    );
    assert!(patch.unwrap().contains(r#"+    "old": "^2.0.0""#));
}
