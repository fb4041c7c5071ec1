//! Checkpoints in SQLite, one database for each run.
//!
//! | Path in the state folder | Holds |
//! |---|---|
//! | `runs/<run>/checkpoints.sqlite` | The tables `header`, `checkpoints`, `evidence` and `memos`, in WAL mode with full sync |
//! | `runs/<run>/blobs/<hex digest>` | One blob, unless it is a row's evidence |
//! | `anchors/<run>` | The head anchor |
//! | `cases/<hex digest of the case>/<run>` | Nothing: the names are the index |
//! | `staging/<run>` | A run that is being created or removed |
//!
//! A run appears and disappears by one rename of its folder. Its lease is a lock on that folder,
//! which the kernel frees when the process dies. The state folder must be on a local file system.

mod anchor;
mod blobs;
mod database;
mod files;
mod handle;
mod layout;
mod store;

pub use store::SqliteStore;
