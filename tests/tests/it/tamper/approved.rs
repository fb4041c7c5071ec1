//! A run to tamper with, and what must hold of a replay afterwards.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use plugin_npm::{Builder, LocalSut};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions as _, Connection as _, SqliteConnection};
use tempfile::TempDir;
use vocab::RunId;
use workflow::Row;

use crate::doubles::{Gates, Recorded};
use crate::made_up::FIXABLE;
use crate::routes;
use crate::scene::{Scene, assert_completed, assert_failed, contents, copy_folder};
use crate::store::Watched;

/// A run of nine rows that failed twice, paused and was approved, so a replay would transform.
pub(super) struct Approved {
    pub(super) scene: Scene,
    pub(super) run: RunId,
    pub(super) rows: Vec<Row>,
    transform: Arc<Recorded>,
}

impl Approved {
    pub(super) async fn new() -> Self {
        let (scene, transform) = (Scene::made_up(FIXABLE), Arc::new(Recorded::default()));
        let sut =
            scene.sut_with(|it| it.transform(transform.clone()).gate_runner(Gates::failing(2)));
        scene.apply(&sut).await;
        assert_eq!(scene.chain().await, routes::EXHAUSTED);
        scene.answer(scene.approval().await).await.unwrap();
        let record = scene.record().await;
        Self { run: record.id(), rows: record.rows().to_vec(), scene, transform }
    }

    pub(super) fn copy(&self) -> StateCopy<'_> {
        let folder = TempDir::new().unwrap();
        copy_folder(&self.scene.config.state_dir, folder.path());
        StateCopy { original: self, folder }
    }

    #[expect(
        clippy::print_stdout,
        reason = "a failing test then shows which statement got through"
    )]
    pub(super) async fn assert_sql_is_refused(&self, sql: &str, reason: &str) {
        println!("{sql}");
        let copy = self.copy();
        copy.sql(sql).await;
        copy.assert_refused(reason).await;
    }
}

/// A copy of the state folder.
pub(super) struct StateCopy<'a> {
    original: &'a Approved,
    folder: TempDir,
}

impl StateCopy<'_> {
    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path().join(format!("runs/{}/{name}", self.original.run))
    }

    pub(super) fn anchor(&self) -> PathBuf {
        self.path().join(format!("anchors/{}", self.original.run))
    }

    async fn connect(&self) -> SqliteConnection {
        let options = SqliteConnectOptions::new().filename(self.file("checkpoints.sqlite"));
        options.pragma("synchronous", "OFF").connect().await.unwrap()
    }

    pub(super) async fn sql(&self, sql: &str) {
        let mut database = self.connect().await;
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut database).await.unwrap();
        database.close().await.unwrap();
    }

    /// Each column of `table` with its type, from the database, so that a later one is covered too.
    pub(super) async fn columns(&self, table: &str) -> Vec<(String, String)> {
        let mut database = self.connect().await;
        let sql = format!("SELECT name, type FROM pragma_table_info('{table}')");
        let columns = sqlx::query_as(AssertSqlSafe(sql)).fetch_all(&mut database).await.unwrap();
        database.close().await.unwrap();
        assert!(!columns.is_empty());
        columns
    }

    fn sut(&self, store: Arc<Watched>) -> LocalSut {
        let mut config = self.original.scene.config.clone();
        self.path().clone_into(&mut config.state_dir);
        let builder = Builder::new(config).store(store).gate_runner(Gates::passing());
        builder.transform(self.original.transform.clone()).build().unwrap()
    }

    /// A replay fails closed after one verification, whose verdict gives `reason`.
    pub(super) async fn assert_refused(&self, reason: &str) {
        let Approved { scene, transform, .. } = self.original;
        let store = Watched::new(self.path());
        let (sut, calls) = (self.sut(store.clone()), &store.calls);
        let (files, transforms) = (contents(self.path()), transform.calls.get());

        assert_failed(&scene.replay(&sut).await, "phase6.failed_checkpoint_integrity");
        assert_eq!(transform.calls.get(), transforms);
        let has_key = self.path().join("key").exists();
        assert_eq!((calls.opens.get(), calls.header_reads.get()), (1, u32::from(has_key)));
        assert!(calls.row_reads.get() <= 1);
        assert_eq!(calls.writes.get(), 0);

        // Opening the run gives the verdict's words, which a result has no field for.
        let verdict = sut.open(scene.case.case_id()).await.unwrap_err();
        assert!(
            verdict.is_integrity_failure() && verdict.to_string().contains(reason),
            "{verdict}"
        );
        let review = sut.pending_interrupt(scene.case.case_id()).await;
        assert!(!matches!(review, Ok(Some(_))), "{review:?}");
        assert_eq!(contents(self.path()), files, "something was repaired or written over");
    }

    /// A replay verifies once, transforms once and completes.
    pub(super) async fn assert_accepted(&self) {
        let Approved { scene, transform, .. } = self.original;
        let (store, transforms) = (Watched::new(self.path()), transform.calls.get());
        assert_completed(&scene.replay(&self.sut(store.clone())).await, 3);
        assert_eq!(transform.calls.get(), transforms + 1);
        assert_eq!((store.calls.header_reads.get(), store.calls.row_reads.get()), (1, 1));
    }
}
