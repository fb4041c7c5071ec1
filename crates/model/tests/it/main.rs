//! The shared words, through their public API.

#![expect(clippy::unwrap_used, reason = "a broken set-up fails its test")]

mod advisory;
