//! Real processes under the real kernel. Every target is a file, listener or process made here.

#![expect(clippy::unwrap_used, reason = "a failed set-up fails the test")]

#[cfg(target_os = "linux")]
mod escapes;
mod kernel;
mod lifetime;
mod steps;
mod tools;
mod world;
