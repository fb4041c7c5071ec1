//! Measures a checkpoint commit against a bare durable SQLite insert, on the disk of `TMPDIR`.
//!
//! A commit here is a whole turn of the loop: redact and store new evidence, append the row and
//! move the anchor. Run it with
//! `cargo run --release -p workflow --example commit_cost`.

#![expect(clippy::print_stdout, reason = "the figures are this program's output")]

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use checkpoints_sqlite::SqliteStore;
use sqlx::ConnectOptions as _;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use vocab::ReasonId;
use workflow::{Engine, Error, NewRun, Node, Step, TaskClass, Transition};

/// About as many rows as a long run has.
const WRITES: u32 = 30;
const PAIRS: usize = 41;
const PAYLOAD_BYTES: usize = 600;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Goes back and forth between two states, with new evidence each time.
struct Shuttle;

#[async_trait]
impl TaskClass for Shuttle {
    const NAME: &'static str = "shuttle";
    type Options = ();
    type Evidence = String;
    type Fault = Error;

    async fn step(&self, step: Step<'_, Self>) -> Result<Transition<String>, Error> {
        let (done, outcome) = (step.history.len(), ReasonId::literal("ok"));
        let evidence = format!("{done:PAYLOAD_BYTES$}");
        Ok(match step.node {
            _ if done + 1 == WRITES as usize => Transition::failed(outcome, evidence, None),
            Node::Plan { .. } => Transition::plan_ready(outcome, evidence),
            _ => Transition::needs_plan(outcome, evidence),
        })
    }
}

async fn commit(folder: &Path) -> Outcome<Duration> {
    let engine = Engine::new(folder, Arc::new(SqliteStore::new(folder)));
    let run = engine.create(NewRun::of::<Shuttle>("benchmark", &())?).await?;
    let start = Instant::now();
    let _run = run.drive(&Shuttle).await?;
    Ok(start.elapsed() / WRITES)
}

async fn bare_insert(folder: &Path) -> Outcome<Duration> {
    let mut database = SqliteConnectOptions::new()
        .filename(folder.join("bare.sqlite"))
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full)
        .connect()
        .await?;
    sqlx::query("CREATE TABLE bare (value TEXT)").execute(&mut database).await?;
    let start = Instant::now();
    for done in 0..WRITES {
        let insert = sqlx::query("INSERT INTO bare VALUES (?)");
        insert.bind(format!("{done:PAYLOAD_BYTES$}")).execute(&mut database).await?;
    }
    Ok(start.elapsed() / WRITES)
}

#[tokio::main]
async fn main() -> Outcome<()> {
    let mut pairs = Vec::new();
    for _ in 0..PAIRS {
        let folder = tempfile::tempdir()?;
        let (commit, insert) = (commit(folder.path()).await?, bare_insert(folder.path()).await?);
        pairs.push((commit.div_duration_f64(insert), commit, insert));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (ratio, commit, insert) = pairs[PAIRS / 2];
    println!("median of {PAIRS} pairs: commit {commit:.2?}, insert {insert:.2?}, ratio {ratio:.2}");
    Ok(())
}
