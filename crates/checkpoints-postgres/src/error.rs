//! What a failed statement means for a run.

use checkpoints::StoreError;
use vocab::RunId;

/// Tells a rival writer and an unreadable record from a server that is failing.
pub(crate) fn classify(run: RunId, error: sqlx::Error) -> StoreError {
    const UNIQUE_VIOLATION: &str = "23505";
    const LOCK_NOT_AVAILABLE: &str = "55P03";
    let code = error.as_database_error().and_then(sqlx::error::DatabaseError::code);
    match (&error, code.as_deref()) {
        (_, Some(UNIQUE_VIOLATION | LOCK_NOT_AVAILABLE)) => StoreError::Busy(run),
        (sqlx::Error::RowNotFound, _) => StoreError::NotFound(run),
        (sqlx::Error::ColumnNotFound(_) | sqlx::Error::ColumnDecode { .. }, _) => {
            StoreError::Damaged(error.to_string())
        }
        _ => unavailable(error),
    }
}

pub(crate) fn unavailable(error: impl std::error::Error + Send + Sync + 'static) -> StoreError {
    StoreError::Unavailable(Box::new(error))
}
