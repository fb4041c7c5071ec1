//! The guarantees, tested through the contract.
//!
//! The scenarios are in `tests/it`. This is what they share with the full determinism trial.

pub mod determinism;

use std::path::{Path, PathBuf};

use plugin_npm::SutConfig;

/// The projects in `fixtures`.
pub const FIXTURES: [&str; 3] = ["node_pnpm_native", "node_typescript_helm", "node_yarn_berry_pnp"];

/// A vulnerability that every fixture has.
pub const FIXTURE_CVE: &str = "CVE-2021-44906";

/// The id of a case whose id does not matter.
pub const CASE_ID: &str = "01J00000000000000000000001";

/// The folder of the fixtures.
pub fn fixtures_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("fixtures")
}

/// The fixtures with their advisories, and the registry that this machine's npm is configured with.
pub fn fixture_config(state: &Path, cache: &Path) -> SutConfig {
    let mut config = SutConfig::new(state, cache);
    config.fixtures_root = fixtures_root();
    config.advisories = Some(fixtures_root().join("advisories"));
    config.environment = std::env::vars().collect();
    config
}
