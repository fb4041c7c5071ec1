//! Reading one run.

use async_trait::async_trait;
use checkpoints::{Blob, StoreError, StoredRun};
use ledger::{Anchor, Memo, StoredHeader, StoredRow};
use sqlx::postgres::PgRow;
use sqlx::{PgPool, Row as _};
use vocab::{Digest, RunId};

use crate::error::classify;

/// An open run: a reader if `S` is `()`, and a lease if it is a `Session`.
///
/// Both read through the pool. A session that was stuck sending a blob to a frozen process would not
/// be idle, and so would keep its lock.
pub(crate) struct Handle<S> {
    pub(crate) pool: PgPool,
    pub(crate) run: RunId,
    pub(crate) session: S,
}

impl<S: Sync> Handle<S> {
    async fn select<T>(
        &self,
        sql: &'static str,
        read: impl Fn(&PgRow) -> sqlx::Result<T> + Send,
    ) -> Result<Vec<T>, StoreError> {
        let rows = sqlx::query(sql).bind(self.run.to_string()).fetch_all(&self.pool).await;
        rows.and_then(|rows| rows.iter().map(read).collect()).map_err(|it| classify(self.run, it))
    }

    /// This handle, if its run is there.
    pub(crate) async fn existing(self) -> Result<Self, StoreError> {
        let found = self.select("SELECT FROM runs WHERE id = $1", |_| Ok(())).await?;
        if found.is_empty() { Err(StoreError::NotFound(self.run)) } else { Ok(self) }
    }
}

#[async_trait]
impl<S: Send + Sync> StoredRun for Handle<S> {
    async fn header(&self) -> Result<StoredHeader, StoreError> {
        let headers = self.select("SELECT * FROM runs WHERE id = $1", |row| {
            Ok(StoredHeader {
                format: row.try_get("format")?,
                run: row.try_get("run")?,
                body: row.try_get("body")?,
                genesis: row.try_get("genesis")?,
            })
        });
        headers.await?.pop().ok_or(StoreError::NotFound(self.run))
    }

    async fn anchor(&self) -> Result<Anchor, StoreError> {
        let anchors = self.select("SELECT anchor FROM runs WHERE id = $1", |row| row.try_get(0));
        let text: String = anchors.await?.pop().ok_or(StoreError::NotFound(self.run))?;
        text.parse().map_err(|_| StoreError::Damaged("its head anchor is malformed".into()))
    }

    async fn rows(&self) -> Result<Vec<StoredRow>, StoreError> {
        self.select("SELECT * FROM checkpoints WHERE run = $1 ORDER BY sequence", |row| {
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

    async fn memos(&self) -> Result<Vec<Memo>, StoreError> {
        self.select("SELECT * FROM memos WHERE run = $1 ORDER BY name", |row| {
            Ok(Memo {
                name: row.try_get("name")?,
                value: row.try_get("value")?,
                seal: row.try_get("seal")?,
            })
        })
        .await
    }

    async fn blob(&self, name: Digest) -> Result<Option<Blob>, StoreError> {
        let content: sqlx::Result<Option<Vec<u8>>> =
            sqlx::query_scalar("SELECT content FROM blobs WHERE run = $1 AND digest = $2")
                .bind(self.run.to_string())
                .bind(name.to_string())
                .fetch_optional(&self.pool)
                .await;
        Ok(content.map_err(|error| classify(self.run, error))?.map(Blob::new))
    }
}
