//! The loop and review, with scripted nodes on the memory store.

#![expect(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod drive;
mod engine;
mod review;
mod script;
