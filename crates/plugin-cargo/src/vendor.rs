//! Keeps a project's vendored sources in step with its lockfile.

use std::path::{Path, PathBuf};

use crate::cargo::{Cargo, Home};
use crate::error::Stop;
use crate::lockfile::{Locked, Lockfile};
use crate::manifest;
use crate::plugin::Session;

/// Swaps the crates that left for those that came, and gives their paths.
///
/// The others stay as they are, since another release of Cargo would write them differently.
pub(crate) async fn update(
    session: &Session,
    copy: &Path,
    after: &Lockfile,
) -> Result<Vec<PathBuf>, Stop> {
    let project = session.project();
    let (before, mut paths) = (&project.lockfile, Vec::new());
    let exists = |path: &Path| copy.join(path).exists();
    let folders: Vec<_> = project.vendored.iter().map(Path::new).filter(|it| exists(it)).collect();
    let Some(first) = folders.first().filter(|_| before.text != after.text) else {
        return Ok(paths);
    };
    let staged = tempfile::tempdir_in(copy)?;
    fill(&Cargo::open(session, copy, Home::Building).await?, staged.path()).await?;
    let is_versioned = !before.releases().any(|it| exists(&first.join(it.id.name.as_str())));
    for old in before.beyond(after) {
        let places =
            folders.iter().flat_map(|it| [it.join(versioned(old)), it.join(old.id.name.as_str())]);
        for path in places.filter(|it| holds(&copy.join(it), old)) {
            fs_err::remove_dir_all(copy.join(&path))?;
            paths.push(path);
        }
    }
    // Cargo gives the plain name to a crate's newest release.
    for new in after.beyond(before).collect::<Vec<_>>().into_iter().rev() {
        let plain = first.join(new.id.name.as_str());
        let path = if is_versioned || exists(&plain) { first.join(versioned(new)) } else { plain };
        fs_err::rename(staged.path().join(versioned(new)), copy.join(&path))?;
        paths.push(path);
    }
    Ok(paths)
}

/// Vendors all that the copy locks into `folder`.
pub(crate) async fn fill(cargo: &Cargo<'_>, folder: &Path) -> Result<(), Stop> {
    let folder = folder.to_string_lossy();
    cargo
        .lock(&["vendor", "--locked", "--respect-source-config", "--versioned-dirs", &folder])
        .await
}

fn versioned(package: &Locked) -> String {
    format!("{}-{}", package.id.name, package.semver)
}

fn holds(folder: &Path, package: &Locked) -> bool {
    let text = fs_err::read_to_string(folder.join(manifest::NAME)).unwrap_or_default();
    let manifest = text.parse::<toml::Table>().unwrap_or_default();
    let field = |key| manifest.get("package")?.get(key)?.as_str();
    field("name") == Some(package.id.name.as_str())
        && field("version") == Some(&package.semver.to_string())
}
