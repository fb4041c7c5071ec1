//! Real git against a bare remote, and GitHub's API on loopback.

mod refusals;
mod repeats;
mod world;
