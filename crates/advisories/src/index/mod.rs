//! A hash table of records in one file, so a lookup costs the same however many there are.
//!
//! The file is a line that names the format, a line of JSON (the [`Header`]), that line's digest,
//! the offset of each bucket and of the end, and the buckets. A bucket is a checksum and some
//! [`Line`]s. The checksum covers the header's digest and the bucket's number, so every answer is
//! verified as it is read, "nothing here" included.

mod build;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use model::{AdvisoryId, PackageName};
use serde::{Deserialize, Serialize};
use vocab::Digest;

pub(crate) use build::Builder;

use crate::Error;
use crate::osv::Rated;

const FORMAT: &[u8] = b"lockmend advisory index 1\n";
/// Rises when more is kept of a record. An older index still answers, and is rebuilt, not updated.
pub(crate) const READING: &[u8] = b"reading 2\n";
const MOST_HEADER_BYTES: u64 = 1024;
const OFFSET_BYTES: u64 = 8;
const CHECKSUM_BYTES: usize = 16;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    /// What the index was built from.
    pub(crate) origin: Digest,
    /// The digest of its lines.
    pub(crate) content: Digest,
    pub(crate) records: usize,
    pub(crate) as_of: Option<Timestamp>,
    buckets: u64,
}

/// One fact from one record, stored as three fields with tabs between.
///
/// Under a package's name, the value is a [`Rated`] as JSON. Under an
/// [`id_key`], it is the record's time in milliseconds and its packages, with spaces between.
struct Line<'a> {
    key: &'a str,
    record: &'a str,
    value: &'a str,
}

#[derive(Debug)]
pub(crate) struct Index {
    pub(crate) header: Header,
    header_digest: Digest,
    table_start: u64,
    storage: Storage,
}

enum Storage {
    File { file: std::fs::File, length: u64 },
    Memory(Vec<u8>),
}

impl Index {
    /// The index at `path`, or `None` if there is no such file.
    pub(crate) fn open(path: &Path) -> Result<Option<Self>, Error> {
        let file = match fs_err::File::open(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            file => file.map_err(Error::Cache)?,
        };
        let length = file.metadata().map_err(Error::Cache)?.len();
        Self::new(Storage::File { file: file.into_file(), length }).map(Some)
    }

    pub(crate) fn in_memory(bytes: Vec<u8>) -> Result<Self, Error> {
        Self::new(Storage::Memory(bytes))
    }

    fn new(storage: Storage) -> Result<Self, Error> {
        let start = storage.read(0, storage.len().min(MOST_HEADER_BYTES))?;
        let rest = start.strip_prefix(FORMAT).ok_or(Error::Damaged)?;
        let json = rest.split_inclusive(|&byte| byte == b'\n').next().ok_or(Error::Damaged)?;
        let header_digest = Digest::of(json);
        if !rest[json.len()..].starts_with(header_digest.as_bytes()) {
            return Err(Error::Damaged);
        }
        let header = serde_json::from_slice(json).map_err(|_| Error::Damaged)?;
        let table_start = (FORMAT.len() + json.len() + header_digest.as_bytes().len()) as u64;
        Ok(Self { header, header_digest, table_start, storage })
    }

    /// The records of the package `name`.
    pub(crate) fn advisories(&self, name: &PackageName) -> Result<Vec<Rated>, Error> {
        let bucket = self.bucket_of(name.as_str())?;
        let found = values(&bucket, name.as_str()).map(serde_json::from_str);
        found.collect::<Result<_, _>>().map_err(|_| Error::Damaged)
    }

    /// The packages of every record that has `id` as its id or as an alias.
    pub(crate) fn packages(&self, id: &AdvisoryId) -> Result<BTreeSet<PackageName>, Error> {
        let key = id_key(id.as_str());
        let bucket = self.bucket_of(&key)?;
        let names = values(&bucket, &key).flat_map(|value| value.split(' ').skip(1));
        names.map(|name| serde_json::from_value(name.into()).map_err(|_| Error::Damaged)).collect()
    }

    fn bucket_of(&self, key: &str) -> Result<String, Error> {
        self.bucket(hash(key).checked_rem(self.header.buckets).ok_or(Error::Damaged)?)
    }

    fn bucket(&self, number: u64) -> Result<String, Error> {
        let slot = self.table_start.saturating_add(number.saturating_mul(OFFSET_BYTES));
        let offsets = self.storage.read(slot, slot.saturating_add(2 * OFFSET_BYTES))?;
        let &[start, end] = offsets.as_chunks().0 else { return Err(Error::Damaged) };
        let mut bucket = self.storage.read(u64::from_le_bytes(start), u64::from_le_bytes(end))?;
        let (stored, lines) = bucket.split_first_chunk().ok_or(Error::Damaged)?;
        if *stored != checksum(self.header_digest, number, lines) {
            return Err(Error::Damaged);
        }
        bucket.drain(..CHECKSUM_BYTES);
        String::from_utf8(bucket).map_err(|_| Error::Damaged)
    }
}

impl Storage {
    fn len(&self) -> u64 {
        match self {
            Self::File { length, .. } => *length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    fn read(&self, start: u64, end: u64) -> Result<Vec<u8>, Error> {
        let span = usize::try_from(start).ok().zip(usize::try_from(end).ok());
        let (from, to) =
            span.filter(|_| start <= end && end <= self.len()).ok_or(Error::Damaged)?;
        match self {
            Self::Memory(bytes) => Ok(bytes[from..to].to_vec()),
            Self::File { file, .. } => {
                let mut bytes = vec![0; to - from];
                file.read_exact_at(&mut bytes, start).map_err(|_| Error::Damaged)?;
                Ok(bytes)
            }
        }
    }
}

impl std::fmt::Debug for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (key, rest) = line.trim_end_matches('\n').split_once('\t')?;
        let (record, value) = rest.split_once('\t')?;
        Some(Self { key, record, value })
    }
}

fn values<'a>(bucket: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = bucket.lines().filter_map(Line::parse);
    lines.filter(move |line| line.key == key).map(|line| line.value)
}

/// No package name starts with `#`.
fn id_key(id: &str) -> String {
    format!("#{}", id.to_ascii_uppercase())
}

fn hash(key: &str) -> u64 {
    u64::from_le_bytes(blake3::hash(key.as_bytes()).as_bytes().as_chunks().0[0])
}

fn checksum(header: Digest, bucket: u64, lines: &[u8]) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = blake3::Hasher::new_keyed(header.as_bytes());
    hasher.update(&bucket.to_le_bytes()).update(lines).finalize().as_bytes().as_chunks().0[0]
}
