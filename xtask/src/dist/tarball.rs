//! Gzipped tar files whose bytes depend on their contents alone.

use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

/// Any fixed date would do, but some tools warn about dates near 1970.
const YEAR_2000: u64 = 946_684_800;

#[derive(Clone)]
pub(super) struct Entry {
    path: String,
    mode: u32,
    contents: Rc<Vec<u8>>,
}

impl Entry {
    pub(super) fn file(path: &str, contents: impl Into<Vec<u8>>) -> Self {
        Self { path: path.to_owned(), mode: 0o644, contents: Rc::new(contents.into()) }
    }

    pub(super) fn program(path: &str, contents: impl Into<Vec<u8>>) -> Self {
        Self { mode: 0o755, ..Self::file(path, contents) }
    }
}

pub(super) struct Tarball {
    pub(super) name: String,
    /// The one folder that it unpacks into.
    pub(super) folder: String,
    pub(super) entries: Vec<Entry>,
}

impl Tarball {
    /// Writes it into `out`, and returns its SHA-256 in hex.
    pub(super) fn write(&self, out: &Path) -> Result<String> {
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for Entry { path, mode, contents } in &self.entries {
            let mut header = tar::Header::new_ustar();
            header.set_size(contents.len() as u64);
            header.set_mode(*mode);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(YEAR_2000);
            tar.append_data(&mut header, format!("{}/{path}", self.folder), contents.as_slice())?;
        }
        let bytes = tar.into_inner()?.finish()?;
        fs_err::write(out.join(&self.name), &bytes)?;
        Ok(Sha256::digest(bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<Vec<_>>()
            .concat())
    }
}
