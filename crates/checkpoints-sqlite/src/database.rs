//! One run's database, and all of its SQL.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkpoints::{Blob, StoreError};
use ledger::{Memo, StoredHeader, StoredRow};
use sqlx::query::Query;
use sqlx::sqlite::{
    SqliteArguments, SqliteConnectOptions, SqliteJournalMode, SqliteRow, SqliteSynchronous,
};
use sqlx::{ConnectOptions as _, Connection as _, Row as _, Sqlite, SqliteConnection};
use vocab::{Digest, RunId};

use crate::files::{file_len, sync};

/// A connection that is opened on first use, and opened for writing only by the first write.
pub(crate) struct Database {
    run: RunId,
    path: PathBuf,
    connection: Option<(Access, SqliteConnection)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Read,
    Write,
}

impl Database {
    pub(crate) const fn new(run: RunId, path: PathBuf) -> Self {
        Self { run, path, connection: None }
    }

    /// Makes the file. No one else can see it yet, so it needs no journal and only one sync.
    pub(crate) async fn create(self, header: &StoredHeader) -> Result<(), StoreError> {
        let options = options(&self.path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Memory)
            .synchronous(SqliteSynchronous::Off);
        let written = async {
            let mut connection = options.connect().await?;
            sqlx::raw_sql(include_str!("schema.sql")).execute(&mut connection).await?;
            sqlx::query("INSERT INTO header (format, run, body, genesis) VALUES (?, ?, ?, ?)")
                .bind(header.format)
                .bind(&header.run)
                .bind(&header.body)
                .bind(&header.genesis)
                .execute(&mut connection)
                .await?;
            sqlx::query("PRAGMA journal_mode = WAL").execute(&mut connection).await?;
            connection.close().await
        };
        written.await.map_err(|error| self.unavailable(&error))?;
        Ok(sync(&self.path)?)
    }

    pub(crate) async fn header(&mut self) -> Result<StoredHeader, StoreError> {
        let read = |row: &SqliteRow| {
            Ok(StoredHeader {
                format: row.try_get("format")?,
                run: row.try_get("run")?,
                body: row.try_get("body")?,
                genesis: row.try_get("genesis")?,
            })
        };
        let [header] = <[_; 1]>::try_from(self.select("SELECT * FROM header", read).await?)
            .map_err(|all| self.damaged(&format!("it has {} headers", all.len())))?;
        Ok(header)
    }

    pub(crate) async fn rows(&mut self) -> Result<Vec<StoredRow>, StoreError> {
        self.select("SELECT * FROM checkpoints ORDER BY sequence", |row| {
            Ok(StoredRow {
                prior_head: row.try_get("prior_head")?,
                run: row.try_get("run")?,
                transition: row.try_get("transition")?,
                sequence: row.try_get("sequence")?,
                prior_state: row.try_get("prior_state")?,
                next_state: row.try_get("next_state")?,
                payload: row.try_get("payload")?,
                outcome: row.try_get("outcome")?,
                evidence: row.try_get("evidence")?,
                attachments: row.try_get("attachments")?,
                head: row.try_get("head")?,
            })
        })
        .await
    }

    pub(crate) async fn memos(&mut self) -> Result<Vec<Memo>, StoreError> {
        self.select("SELECT * FROM memos ORDER BY name", |row| {
            Ok(Memo {
                name: row.try_get("name")?,
                value: row.try_get("value")?,
                seal: row.try_get("seal")?,
            })
        })
        .await
    }

    pub(crate) async fn evidence(&mut self, name: Digest) -> Result<Option<Blob>, StoreError> {
        let content =
            sqlx::query_scalar::<_, Vec<u8>>("SELECT content FROM evidence WHERE digest = ?")
                .bind(name.to_string())
                .fetch_optional(self.connection(Access::Read).await?)
                .await;
        Ok(content.map_err(|error| self.classify(&error))?.map(Blob::new))
    }

    pub(crate) async fn append(
        &mut self,
        row: &StoredRow,
        evidence: &Blob,
    ) -> Result<(), StoreError> {
        let insert = sqlx::query(
            "INSERT INTO checkpoints (prior_head, run, transition, sequence, prior_state, \
             next_state, payload, outcome, evidence, attachments, head) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(&row.prior_head)
        .bind(&row.run)
        .bind(&row.transition)
        .bind(row.sequence)
        .bind(&row.prior_state)
        .bind(&row.next_state)
        .bind(&row.payload)
        .bind(&row.outcome)
        .bind(&row.evidence)
        .bind(&row.attachments)
        .bind(&row.head);
        let keep = sqlx::query("INSERT OR IGNORE INTO evidence (digest, content) VALUES (?, ?)")
            .bind(evidence.digest().to_string())
            .bind(evidence.bytes());
        self.transact(vec![insert, keep]).await
    }

    pub(crate) async fn put_memo(&mut self, memo: &Memo) -> Result<(), StoreError> {
        let upsert = sqlx::query("REPLACE INTO memos (name, value, seal) VALUES (?, ?, ?)");
        self.transact(vec![upsert.bind(&memo.name).bind(&memo.value).bind(&memo.seal)]).await
    }

    /// Makes every row that can be read durable. A killed writer's last one may not be yet, unless
    /// this connection has synced the same log since.
    pub(crate) fn sync_inherited_rows(&self) -> io::Result<()> {
        let has_written = matches!(self.connection, Some((Access::Write, _)));
        if has_written || file_len(&self.log())?.is_none() { Ok(()) } else { sync(&self.log()) }
    }

    async fn select<T>(
        &mut self,
        sql: &'static str,
        read: impl Fn(&SqliteRow) -> sqlx::Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        let rows = sqlx::query(sql).fetch_all(self.connection(Access::Read).await?).await;
        rows.and_then(|rows| rows.iter().map(read).collect()).map_err(|error| self.classify(&error))
    }

    async fn transact(
        &mut self,
        statements: Vec<Query<'_, Sqlite, SqliteArguments>>,
    ) -> Result<(), StoreError> {
        let connection = self.connection(Access::Write).await?;
        let done = async {
            let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
            for statement in statements {
                statement.execute(&mut *transaction).await?;
            }
            transaction.commit().await
        };
        done.await.map_err(|error| self.classify(&error))
    }

    async fn connection(&mut self, needed: Access) -> Result<&mut SqliteConnection, StoreError> {
        let open = match self.connection.take() {
            Some(open) if open.0 >= needed => open,
            reader => {
                let opened = self.connect(needed).await;
                // Closed second, so that it is not the last and leaves the log's files in place.
                if let Some((_, reader)) = reader {
                    reader.close().await.map_err(|error| self.classify(&error))?;
                }
                (needed, opened?)
            }
        };
        Ok(&mut self.connection.insert(open).1)
    }

    async fn connect(&self, access: Access) -> Result<SqliteConnection, StoreError> {
        // SQLite would take an empty file for a new database, and delete the log beside it.
        if file_len(&self.path)?.is_none_or(|len| len == 0) {
            return Err(self.damaged("it is missing or empty"));
        }
        let options = match access {
            Access::Write => options(&self.path).synchronous(SqliteSynchronous::Full),
            // On closing, a connection that could write folds a crashed writer's log into the
            // database, whatever state that is in. One that could not leaves its own empty log.
            Access::Read => options(&self.path)
                .read_only(file_len(&self.log())?.is_some_and(|len| len > 0))
                .pragma("query_only", "ON"),
        };
        options.connect().await.map_err(|error| self.classify(&error))
    }

    fn log(&self) -> PathBuf {
        self.path.with_extension("sqlite-wal")
    }

    /// Tells a file that is not our database from a disk that is failing.
    fn classify(&self, error: &sqlx::Error) -> StoreError {
        // Primary result codes: ERROR (no such table), CORRUPT, CONSTRAINT, MISMATCH and NOTADB.
        const DAMAGE: [u32; 5] = [1, 11, 19, 20, 26];
        match error {
            sqlx::Error::Database(refusal) if refusal.is_unique_violation() => {
                StoreError::Busy(self.run)
            }
            sqlx::Error::Database(refusal) => match refusal.code().and_then(|c| c.parse().ok()) {
                Some::<u32>(code) if DAMAGE.contains(&(code & 0xff)) => {
                    self.damaged(refusal.message())
                }
                _ => self.unavailable(error),
            },
            sqlx::Error::ColumnNotFound(_) | sqlx::Error::ColumnDecode { .. } => {
                self.damaged(&error.to_string())
            }
            _ => self.unavailable(error),
        }
    }

    fn damaged(&self, how: &str) -> StoreError {
        StoreError::Damaged(format!("cannot read {}: {how}", self.path.display()))
    }

    fn unavailable(&self, error: &sqlx::Error) -> StoreError {
        StoreError::Unavailable(format!("{}: {error}", self.path.display()).into())
    }
}

impl Drop for Database {
    /// Waits for the connection's own thread, which may still be running a cancelled statement.
    /// That must land before the lease ends, or never.
    fn drop(&mut self) {
        if let Some((_, connection)) = self.connection.take() {
            let _ = futures_executor::block_on(connection.close());
        }
    }
}

fn options(path: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new().filename(path).busy_timeout(Duration::from_secs(30))
}
