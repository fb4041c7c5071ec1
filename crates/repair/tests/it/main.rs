//! Prompts, guards, clients and stores, through the crate's public items.

#![expect(clippy::unwrap_used, reason = "the tests' helpers fail by panicking too")]

mod clients;
mod guards;
mod prompts;
mod scene;
mod stores;
