//! The registry that npm uses when nothing names one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use url::Url;
use vocab::Digest;

use crate::probe::probe;
use crate::{Error, Host, files};

/// A version manager's shim stays the same file when the npm behind it changes.
const TRUSTED_FOR: Duration = Duration::from_hours(24);

/// npm's last answer, if that is recent.
pub(super) fn remembered(host: &Host) -> Option<Url> {
    let note = note(host, &host.programs("npm").next()?);
    let age = note.metadata().ok()?.modified().ok()?.elapsed().ok()?;
    (age < TRUSTED_FOR).then(|| files::text_or_empty(&note).parse().ok())?
}

pub(super) async fn ask(host: &Host) -> Result<Url, Error> {
    if let Some(url) = remembered(host) {
        return Ok(url);
    }
    let npm = host.programs("npm").next().ok_or(Error::NoRegistry)?;
    // The user's own settings were read already, and one that they remove must not linger here.
    let args = ["config", "get", "registry", "--userconfig=/dev/null", "--no-update-notifier"];
    let answer = probe(host, &npm, &args).await.ok_or(Error::NoRegistry)?;
    let url = Url::parse(&format!("{}/", answer.trim_end_matches('/')));
    let url = url.ok().filter(|url| url.username().is_empty()).ok_or(Error::NoRegistry)?;
    files::replace(&note(host, &npm), url.as_str().as_bytes())?;
    Ok(url)
}

fn note(host: &Host, npm: &Path) -> PathBuf {
    let key = Digest::of(npm.as_os_str().as_encoded_bytes());
    host.cache.join("probes-v1").join(format!("registry-{}", key.to_hex()))
}
