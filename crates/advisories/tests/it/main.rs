//! Every source of advisories, on real files and loopback servers.

#![expect(clippy::unwrap_used, reason = "a broken set-up fails its test")]

mod api;
mod ecosystems;
mod files;
mod ignores;
mod index;
mod machine;
mod records;
mod sync;
