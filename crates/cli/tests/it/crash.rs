//! The real binary is killed, interrupted, raced and denied disk space, and must then give what an
//! undisturbed run gives.
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![expect(clippy::unwrap_used, reason = "a broken set-up fails the test")]

mod faults;
mod full_disk;
mod kills;
mod random;
mod rivals;
mod scene;
mod tamper;
mod trial;
