//! Removes known vulnerabilities from JavaScript projects.

fn main() {}
