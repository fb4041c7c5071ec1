//! Packuments on disk.
//!
//! A file's first line is the [`Summary`], which is all that planning reads. Each further line is a
//! version, a space and its [`Manifest`]. A file that cannot be read is as good as absent.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use model::{PackageName, Version};
use npm_graph::Packument;
use url::Url;
use vocab::Digest;

use super::Manifest;
use super::summary::Summary;
use super::wire::Document;
use crate::files;

/// As long as the public registry lets its own answers be reused.
const FRESH_FOR: Duration = Duration::from_mins(5);

pub(super) struct Entry {
    pub(super) packument: Packument,
    pub(super) etag: Option<String>,
    pub(super) is_fresh: bool,
}

/// The place of one package of one registry.
#[derive(Clone)]
pub(super) struct Slot(PathBuf);

impl Slot {
    pub(super) fn new(cache: &Path, registry: &Url, name: &PackageName) -> Self {
        let key = Digest::of(format!("{registry} {name}").as_bytes());
        Self(cache.join("packuments-v1").join(key.to_hex()))
    }

    pub(super) fn load(&self) -> Option<Entry> {
        let age = self.0.metadata().ok()?.modified().ok()?.elapsed();
        let mut summary: Summary = serde_json::from_str(&self.lines()?.next()?).ok()?;
        let is_current = summary.is_for_vetting;
        let etag = summary.etag.take().filter(|_| is_current);
        let packument = summary.into_packument();
        // A private package is "not found" until its token is set, so absence is always asked again.
        let is_fresh =
            is_current && age.is_ok_and(|age| age < FRESH_FOR) && !packument.releases.is_empty();
        Some(Entry { packument, etag, is_fresh })
    }

    pub(super) fn manifest(&self, version: &Version) -> Option<Manifest> {
        let start = format!("{version} ");
        self.lines()?.find_map(|line| serde_json::from_str(line.strip_prefix(&start)?).ok())
    }

    pub(super) fn store(&self, document: &Document, etag: Option<&str>) -> io::Result<Packument> {
        let summary = Summary::of(document, etag);
        let mut bytes = serde_json::to_vec(&summary)?;
        for (version, (manifest, _)) in &document.releases {
            write!(bytes, "\n{version} ")?;
            serde_json::to_writer(&mut bytes, manifest)?;
        }
        files::replace(&self.0, &bytes)?;
        Ok(summary.into_packument())
    }

    /// Notes that the registry still has what is stored.
    pub(super) fn renew(&self) -> io::Result<()> {
        fs_err::File::open(&self.0)?.file().set_modified(SystemTime::now())
    }

    fn lines(&self) -> Option<impl Iterator<Item = String>> {
        Some(BufReader::new(fs_err::File::open(&self.0).ok()?).lines().map_while(Result::ok))
    }
}
