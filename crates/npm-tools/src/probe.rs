//! Asks one of the user's own programs a question, away from any project.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::Host;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// What `program` prints, or `None` if it fails.
///
/// It runs unconfined, since a version manager's shim needs the user's home and environment.
pub(crate) async fn probe(host: &Host, program: &Path, args: &[&str]) -> Option<String> {
    let folder = tempfile::tempdir().ok()?;
    // Managers look upwards for a project, and stop at the first manifest.
    fs_err::write(folder.path().join("package.json"), "{}").ok()?;
    // A preload in `NODE_OPTIONS` may be the project's, and npm's settings were read already.
    let is_neutral =
        |name: &str| name != "NODE_OPTIONS" && !name.to_lowercase().contains("_config_");
    let output = Command::new(program)
        .args(args)
        .current_dir(folder.path())
        .env_clear()
        .envs(host.environment.iter().filter(|(name, _)| is_neutral(name)))
        .env("PATH", std::env::join_paths(host.search_path()).ok()?)
        .env("HOME", &host.home)
        .env("npm_config_cache", folder.path())
        .env("COREPACK_ENABLE_NETWORK", "0")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let output = tokio::time::timeout(TIME_LIMIT, output).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
