//! The guarantees, as a harness sees them: through the builder, `run_case` and the files of a run.

#![expect(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

#[cfg(target_os = "linux")]
mod cancel;
mod clean;
mod determinism;
mod digest;
mod doubles;
mod e2e;
mod failures;
mod made_up;
mod repair;
mod review;
mod routes;
mod scene;
mod setbacks;
mod sibling;
mod store;
mod tamper;
