//! A state folder to run in, and the runs that the tests share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkpoints_sqlite::SqliteStore;
use sibling::BaseImage;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions as _, Connection as _, SqliteConnection};
use tempfile::TempDir;
use vocab::{Digest, ReasonId, RunId};
use walkdir::WalkDir;
use workflow::{Engine, NewRun, ResumeInput, Run, resume_or_reject};

pub(crate) const DOCKERFILE: &str = "FROM node:16 AS build\nRUN npm ci\n";
pub(crate) const PASSING: BaseImage = BaseImage { check: |_| Ok(()) };
const FAILING: BaseImage = BaseImage { check: |_| Err("it does not build".into()) };
pub(crate) const NEEDS_22: BaseImage = BaseImage {
    check: |file| if file.contains("node:22") { Ok(()) } else { Err("too old".into()) },
};

pub(crate) fn new_run(candidates: &[&str]) -> NewRun {
    BaseImage::new_run("/srv/app", DOCKERFILE, candidates).unwrap().case("case")
}

pub(crate) fn engine_in(state: &Path) -> Engine {
    Engine::new(state, Arc::new(SqliteStore::new(state)))
}

/// A run of nine rows that fails, pauses, is approved, completes and is delivered.
pub(crate) async fn eventful_run(engine: &Engine) -> Run {
    let run = engine.create(new_run(&["node:22"])).await.unwrap();
    run.put_memo("probe", "passed").await.unwrap();
    let mut run = run.drive(&FAILING).await.unwrap();
    let answer = ResumeInput::approve(run.interrupt().unwrap().token, "reviewer")
        .because("the builder is back")
        .allow(ReasonId::literal("major"))
        .at("2026-01-02T03:04:05Z".parse().unwrap());
    resume_or_reject(&mut run, answer).await.unwrap();
    let run = run.drive(&PASSING).await.unwrap();
    run.finish(&"delivered").await.unwrap();
    run
}

pub(crate) struct StateDir(TempDir);

impl StateDir {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn copy_of(original: &Path) -> Self {
        let copy = Self::new();
        for file in files_in(original) {
            let target = copy.path().join(file.strip_prefix(original).unwrap());
            fs_err::create_dir_all(target.parent().unwrap()).unwrap();
            fs_err::copy(file, target).unwrap();
        }
        copy
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn engine(&self) -> Engine {
        engine_in(self.path())
    }

    pub(crate) fn file(&self, run: RunId, name: &str) -> PathBuf {
        self.engine().folder(run).join(name)
    }

    pub(crate) fn anchor(&self, run: RunId) -> PathBuf {
        self.path().join(format!("anchors/{run}"))
    }

    /// Every file with its digest, but for SQLite's shared memory, which is no part of the record.
    pub(crate) fn contents(&self) -> BTreeMap<PathBuf, Digest> {
        files_in(self.path())
            .filter(|file| !file.ends_with("checkpoints.sqlite-shm"))
            .map(|file| (file.clone(), Digest::of(&fs_err::read(file).unwrap())))
            .collect()
    }

    async fn connect(&self, run: RunId) -> SqliteConnection {
        let options = SqliteConnectOptions::new().filename(self.file(run, "checkpoints.sqlite"));
        options.pragma("synchronous", "OFF").connect().await.unwrap()
    }

    pub(crate) async fn sql(&self, run: RunId, sql: &str) {
        let mut database = self.connect(run).await;
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut database).await.unwrap();
        database.close().await.unwrap();
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}
