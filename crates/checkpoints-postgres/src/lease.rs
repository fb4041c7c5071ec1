//! Writing one run. Each write is one transaction of the session that holds the run's lock.

use async_trait::async_trait;
use checkpoints::{Blob, Genesis, Lease, StoreError};
use ledger::{Anchor, Memo, StoredRow};
use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{Connection as _, Postgres};
use vocab::Digest;

use crate::error::classify;
use crate::reader::Handle;
use crate::session::Session;

type Statement<'a> = Query<'a, Postgres, PgArguments>;

/// The server takes no value of 1 GiB, and needs room to work on a smaller one.
const MAX_BLOB_MIB: usize = 500;

/// A case is any text, which a column and its index would not take.
pub(crate) fn case_digest(case: &str) -> String {
    Digest::of(case.as_bytes()).to_string()
}

impl Handle<Session> {
    pub(crate) async fn create(&self, genesis: &Genesis) -> Result<(), StoreError> {
        let Genesis { run, case, header, anchor, blobs } = genesis;
        let insert = sqlx::query(
            "INSERT INTO runs (id, case_digest, anchor, format, run, body, genesis) \
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(run.to_string())
        .bind(case.as_deref().map(case_digest))
        .bind(anchor.to_string())
        .bind(header.format)
        .bind(&header.run)
        .bind(&header.body)
        .bind(&header.genesis);
        let mut statements = vec![insert];
        for blob in blobs {
            statements.push(self.keep(blob)?);
        }
        self.transact(statements).await
    }

    pub(crate) async fn remove(self) -> Result<(), StoreError> {
        self.execute(sqlx::query("DELETE FROM runs WHERE id = $1").bind(self.run.to_string())).await
    }

    /// Stores a blob. One that is there was committed whole, so it is never written over.
    fn keep(&self, blob: &Blob) -> Result<Statement<'static>, StoreError> {
        if blob.bytes().len() > MAX_BLOB_MIB << 20 {
            let problem =
                format!("a snapshot or patch in PostgreSQL is at most {MAX_BLOB_MIB} MiB");
            return Err(StoreError::Unavailable(problem.into()));
        }
        let insert = sqlx::query(
            "INSERT INTO blobs (run, digest, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        );
        Ok(insert.bind(self.run.to_string()).bind(blob.digest().to_string()).bind(blob.bytes()))
    }

    async fn execute(&self, statement: Statement<'_>) -> Result<(), StoreError> {
        self.session.execute(statement).await.map_err(|error| classify(self.run, error))
    }

    async fn transact(&self, statements: Vec<Statement<'_>>) -> Result<(), StoreError> {
        let mut connection = self.session.connection().await;
        let done = async {
            let mut transaction = connection.begin().await?;
            for statement in statements {
                statement.execute(&mut *transaction).await?;
            }
            transaction.commit().await
        };
        done.await.map_err(|error| classify(self.run, error))
    }
}

#[async_trait]
impl Lease for Handle<Session> {
    async fn put_blob(&self, blob: &Blob) -> Result<(), StoreError> {
        self.execute(self.keep(blob)?).await
    }

    async fn append(&self, row: &StoredRow, evidence: &Blob) -> Result<(), StoreError> {
        let insert = sqlx::query(
            "INSERT INTO checkpoints (prior_head, run, transition, sequence, prior_state, \
             next_state, payload, outcome, evidence, attachments, head) \
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        )
        .bind(&row.prior_head)
        // Not the row's own word for it: a lease writes to no other run.
        .bind(self.run.to_string())
        .bind(&row.transition)
        .bind(row.sequence)
        .bind(&row.prior_state)
        .bind(&row.next_state)
        .bind(&row.payload)
        .bind(&row.outcome)
        .bind(&row.evidence)
        .bind(&row.attachments)
        .bind(&row.head);
        self.transact(vec![insert, self.keep(evidence)?]).await
    }

    async fn set_anchor(&self, anchor: &Anchor) -> Result<(), StoreError> {
        let update = sqlx::query("UPDATE runs SET anchor = $2 WHERE id = $1");
        self.execute(update.bind(self.run.to_string()).bind(anchor.to_string())).await
    }

    async fn put_memo(&self, memo: &Memo) -> Result<(), StoreError> {
        let upsert = sqlx::query(
            "INSERT INTO memos (run, name, value, seal) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (run, name) DO UPDATE SET value = $3, seal = $4",
        );
        let upsert = upsert.bind(self.run.to_string()).bind(&memo.name);
        self.execute(upsert.bind(&memo.value).bind(&memo.seal)).await
    }
}
