//! The connection that holds one run's lock.

use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::PgArguments;
use sqlx::query::Query;
use sqlx::{Connection as _, PgConnection, PgPool, Postgres};
use tokio::sync::{Mutex, MutexGuard};
use tokio::task::JoinHandle;
use vocab::{Digest, RunId};

/// The server learns a moment late that a holder has hung up, so the next one waits this long.
const HANDOVER: Duration = Duration::from_secs(2);

/// Dropping it hangs up. The server finishes whatever was already sent, and then frees the lock.
pub(crate) struct Session {
    connection: Arc<Mutex<PgConnection>>,
    pinging: JoinHandle<()>,
}

impl Session {
    /// Locks `run`, which need not exist, until the server has heard nothing for `timeout`.
    pub(crate) async fn lock(pool: &PgPool, run: RunId, timeout: Duration) -> sqlx::Result<Self> {
        let mut connection = pool.acquire().await?.detach();
        sqlx::query(
            "SELECT set_config('idle_session_timeout', $1, false), \
                    set_config('idle_in_transaction_session_timeout', $1, false), \
                    set_config('lock_timeout', $2, false)",
        )
        // To the server, zero means never.
        .bind(timeout.as_millis().max(1).to_string())
        .bind(HANDOVER.as_millis().to_string())
        .execute(&mut connection)
        .await?;
        sqlx::query("SELECT pg_advisory_lock($1)").bind(key(run)).execute(&mut connection).await?;

        let connection = Arc::new(Mutex::new(connection));
        let watched = Arc::downgrade(&connection);
        let pinging = tokio::spawn(async move {
            loop {
                tokio::time::sleep(timeout / 4).await;
                let Some(connection) = watched.upgrade() else { break };
                if connection.lock().await.ping().await.is_err() {
                    break;
                }
            }
        });
        Ok(Self { connection, pinging })
    }

    pub(crate) async fn connection(&self) -> MutexGuard<'_, PgConnection> {
        self.connection.lock().await
    }

    pub(crate) async fn execute(
        &self,
        query: Query<'_, Postgres, PgArguments>,
    ) -> sqlx::Result<()> {
        query.execute(&mut *self.connection().await).await.map(drop)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.pinging.abort();
    }
}

/// Every release must agree on this. Two runs with one key would only wait for each other.
fn key(run: RunId) -> i64 {
    let digest = Digest::of(run.to_string().as_bytes());
    i64::from_le_bytes(std::array::from_fn(|index| digest.as_bytes()[index]))
}
