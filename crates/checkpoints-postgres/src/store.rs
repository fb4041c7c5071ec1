//! Connecting, and creating, finding and removing runs.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use checkpoints::{CheckpointStore, Genesis, Lease, StoreError, StoredRun};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions as _, Connection as _, PgPool, SqlSafeStr as _};
use vocab::RunId;

use crate::error::{classify, unavailable};
use crate::lease::case_digest;
use crate::reader::Handle;
use crate::session::Session;

const MIGRATIONS: [(i64, &str, &str); 1] =
    [(1, "runs", include_str!("../migrations/0001_runs.sql"))];

/// Reads are brief, so a few connections serve a process. Each lease has one more.
const READERS: u32 = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// The runs in one database. Clones share their connections.
#[derive(Clone)]
pub struct PostgresStore {
    pool: PgPool,
    lease_timeout: Duration,
}

impl PostgresStore {
    /// Connects to a `postgres://` address, and makes or updates the tables.
    ///
    /// It refuses a database that a later release has updated.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let options: PgConnectOptions = url.parse().map_err(unavailable)?;
        let options = options.disable_statement_logging();
        // A pool would try again until its time is up, and then not say why.
        let first = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
        first.map_err(unavailable)?.map_err(unavailable)?.close().await.map_err(unavailable)?;

        let pool = PgPoolOptions::new().max_connections(READERS).acquire_timeout(CONNECT_TIMEOUT);
        let pool = pool.connect_lazy_with(options);
        let migrations = MIGRATIONS.map(|(version, name, sql)| {
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        Migrator::with_migrations(migrations.into()).run(&pool).await.map_err(unavailable)?;
        Ok(Self { pool, lease_timeout: Duration::from_mins(1) })
    }

    /// Sets how long a frozen or cut-off process keeps its leases, which is otherwise a minute.
    #[must_use]
    pub fn with_lease_timeout(self, lease_timeout: Duration) -> Self {
        Self { lease_timeout, ..self }
    }

    async fn lock(&self, run: RunId) -> Result<Handle<Session>, StoreError> {
        let session = Session::lock(&self.pool, run, self.lease_timeout).await;
        let session = session.map_err(|error| classify(run, error))?;
        Ok(Handle { pool: self.pool.clone(), run, session })
    }
}

#[async_trait]
impl CheckpointStore for PostgresStore {
    async fn create(&self, genesis: Genesis) -> Result<Box<dyn Lease>, StoreError> {
        let lease = self.lock(genesis.run).await?;
        lease.create(&genesis).await?;
        Ok(Box::new(lease))
    }

    async fn runs(&self) -> Result<Vec<RunId>, StoreError> {
        let ids = sqlx::query_scalar("SELECT id FROM runs ORDER BY id DESC").fetch_all(&self.pool);
        Ok(run_ids(ids.await.map_err(unavailable)?).collect())
    }

    async fn latest(&self, case: &str) -> Result<Option<RunId>, StoreError> {
        let ids = sqlx::query_scalar("SELECT id FROM runs WHERE case_digest = $1 ORDER BY id DESC")
            .bind(case_digest(case))
            .fetch_all(&self.pool);
        Ok(run_ids(ids.await.map_err(unavailable)?).next())
    }

    async fn read(&self, run: RunId) -> Result<Box<dyn StoredRun>, StoreError> {
        Ok(Box::new(Handle { pool: self.pool.clone(), run, session: () }.existing().await?))
    }

    async fn lease(&self, run: RunId) -> Result<Box<dyn Lease>, StoreError> {
        // Asked second, since whoever had the lock may have been removing the run.
        Ok(Box::new(self.lock(run).await?.existing().await?))
    }

    async fn remove(&self, run: RunId) -> Result<(), StoreError> {
        self.lock(run).await?.existing().await?.remove().await
    }
}

/// It leaves out the address, which may hold a password.
impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").finish_non_exhaustive()
    }
}

fn run_ids(texts: Vec<String>) -> impl Iterator<Item = RunId> {
    texts.into_iter().filter_map(|text| text.parse().ok())
}
