//! Where advisories come from, and how a report describes that.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use model::Ecosystem;
use serde::{Deserialize, Serialize};
use url::Url;

/// The address of OSV's API.
pub const OSV_API_URL: &str = "https://api.osv.dev";

/// The folder of OSV's export that holds npm's `all.zip`.
pub const OSV_EXPORT_URL: &str = "https://storage.googleapis.com/osv-vulnerabilities/npm/";

/// The folder of OSV's export that holds the `all.zip` of `ecosystem`.
#[expect(clippy::missing_panics_doc, reason = "the address is a constant")]
pub fn export_url(ecosystem: Ecosystem) -> Url {
    // The releases of one distribution, such as `Debian:12`, share a folder.
    let folder = ecosystem.osv_name().split(':').next().unwrap_or_default();
    let root = Url::parse(OSV_EXPORT_URL).and_then(|npm| npm.join(".."));
    below(&root.expect("the address is a constant"), &[folder, ""])
}

/// Where advisories come from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// An OSV file, a folder of them, or a zip.
    Path(PathBuf),
    /// The OSV API at this base address, such as [`OSV_API_URL`].
    Api(Url),
    /// The index that [`sync`](crate::sync) keeps.
    Synced,
}

/// A [`Source`] without its path or address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    /// An OSV file, a folder of them, or a zip.
    Path,
    /// The OSV API.
    Api,
    /// The synced index.
    Synced,
}

/// What an answer rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Provenance {
    /// The kind of source.
    pub kind: SourceKind,
    /// How many records of the ecosystem the source holds, or the API has for the names asked.
    pub records: usize,
    /// How current it is: a path's newest record, the API's oldest cached answer, or the last sync.
    pub as_of: Option<Timestamp>,
}

impl Provenance {
    /// How old the data is at `now`.
    pub fn age(&self, now: Timestamp) -> Option<Duration> {
        Some(self.as_of?.duration_until(now).try_into().unwrap_or_default())
    }
}

/// `base` with more path segments, whether or not it ends in a slash.
pub(crate) fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
