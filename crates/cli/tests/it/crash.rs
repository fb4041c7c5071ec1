//! The real binary is killed, interrupted, raced and denied disk space, and must then give what an
//! undisturbed run gives.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod faults;
mod full_disk;
mod kills;
mod random;
mod rivals;
mod scene;
mod trial;
