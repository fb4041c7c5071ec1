//! Fences, tidy checks and long-running trials.

fn main() {}
