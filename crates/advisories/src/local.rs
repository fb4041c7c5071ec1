//! Indexes an OSV file, folder or zip once, and reuses that while the source is the same.
//!
//! An index records the digest of its source's bytes. Hashing those for every scan would be slow,
//! so a stamp file remembers that files with certain inodes, sizes and times had that digest.

use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use vocab::Digest;

use crate::cache::Cache;
use crate::index::{Builder, Index, READING};
use crate::{Error, files};

/// A smaller source is read faster than its index is written.
const LEAST_CACHED_BYTES: u64 = 128 << 10;

/// File times tick as slowly as every two seconds, so a younger file could change unnoticed.
const SETTLED_SECONDS: i64 = 2;

type Files = [(PathBuf, Metadata)];

/// A source on disk. It is opened once, so all lookups of a run see the same records.
#[derive(Debug)]
pub(crate) struct Local {
    path: PathBuf,
    cache: Cache,
    index: Mutex<Option<Index>>,
}

impl Local {
    pub(crate) fn new(path: PathBuf, cache: Cache) -> Self {
        Self { path, cache, index: Mutex::new(None) }
    }

    /// Asks the index, and builds it anew if that shows it to be damaged.
    pub(crate) fn ask<T>(&self, question: impl Fn(&Index) -> Result<T, Error>) -> Result<T, Error> {
        let mut slot = self.index.lock().unwrap_or_else(PoisonError::into_inner);
        let index = slot.take().map_or_else(|| self.open(true), Ok)?;
        match question(slot.insert(index)) {
            Err(Error::Damaged) => question(slot.insert(self.open(false)?)),
            answer => answer,
        }
    }

    fn open(&self, may_reuse: bool) -> Result<Index, Error> {
        let began = Timestamp::now();
        let files = files::list(&self.path)?;
        if files.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() < LEAST_CACHED_BYTES {
            return self.gather(&files)?.sort(Digest::of(b""))?.into_memory();
        }
        let subject = fs_err::canonicalize(&self.path).map_err(Error::Source)?;
        let [index_name, stamp_name] = ["index", "stamp"]
            .map(|extension| Cache::name(subject.as_os_str().as_bytes(), extension));
        let open_cached = || Index::open(&self.cache.path(&index_name)).ok().flatten();

        let mut cached = open_cached().filter(|_| may_reuse);
        let stored = fs_err::read(self.cache.path(&stamp_name)).unwrap_or_default();
        if let Some(index) = cached.take_if(|index| stored == stamp(&files, index.header.origin)) {
            return Ok(index);
        }

        let origin = hash_contents(&files)?;
        let before = stamp(&files, origin);
        let is_unchanged =
            || files::list(&self.path).is_ok_and(|now| stamp(&now, origin) == before);
        let index = if let Some(index) = cached.filter(|index| index.header.origin == origin) {
            index
        } else {
            let sorted = self.gather(&files)?.sort(origin)?;
            let is_saved =
                is_unchanged() && self.cache.replace(&index_name, |out| sorted.write(out)).is_ok();
            let saved = open_cached().filter(|index| is_saved && index.header.origin == origin);
            saved.map_or_else(|| sorted.into_memory(), Ok)?
        };
        let is_settled =
            |(_, file): &(_, Metadata)| file.ctime() + SETTLED_SECONDS < began.as_second();
        if files.iter().all(is_settled) && is_unchanged() {
            // Without a stamp, the next scan only has to hash the source again.
            let _ = self.cache.replace(&stamp_name, |out| out.write_all(&before));
        }
        Ok(index)
    }

    fn gather(&self, files: &Files) -> Result<Builder, Error> {
        let mut builder = Builder::new(&self.path.to_string_lossy(), self.cache.ecosystem);
        files.iter().try_for_each(|(path, _)| files::read(path, &mut builder))?;
        Ok(builder)
    }
}

/// Another release may read the same bytes differently, so both digests start with this one's.
fn hasher() -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    hasher.update(concat!(env!("CARGO_PKG_VERSION"), "\n").as_bytes()).update(READING);
    hasher
}

fn hash_contents(files: &Files) -> Result<Digest, Error> {
    let mut all = hasher();
    for (path, _) in files {
        let mut one = blake3::Hasher::new();
        one.update_reader(fs_err::File::open(path).map_err(Error::Source)?)
            .map_err(Error::Source)?;
        all.update(one.finalize().as_bytes());
    }
    Ok(Digest::from_bytes(all.finalize().into()))
}

/// Any write moves a file's change time, which no program can set back.
fn stamp(files: &Files, origin: Digest) -> [u8; 32] {
    let mut hasher = hasher();
    hasher.update(origin.as_bytes());
    for (_, file) in files {
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        hasher.update([file.dev(), file.ino(), file.len()].map(u64::to_le_bytes).as_flattened());
        hasher.update(times.map(i64::to_le_bytes).as_flattened());
    }
    hasher.finalize().into()
}
