//! Checkpoints in memory, for tests and embedding.
