//! Stands in a plain `cargo test` for the crates whose tests need servers.
//!
//! Cargo picks each dependency's features for the crates that one command builds, and Temporal asks
//! for more of `tokio`, `hyper` and `syn`. So `cargo test` and then `cargo test --workspace` would
//! compile nearly everything twice. `.ci/run` sets `--cfg with_servers`, under which this default
//! member depends on the fleet, and both commands share one build.

#[cfg(with_servers)]
use fleet as _;
