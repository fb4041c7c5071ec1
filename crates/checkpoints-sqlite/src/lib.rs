//! Checkpoints in SQLite, one database for each run.
