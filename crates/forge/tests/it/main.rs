//! Real git against a bare remote, and GitHub's API on loopback.

mod clones;
mod refusals;
mod repeats;
mod world;
