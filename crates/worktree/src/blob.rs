//! The framing of stored snapshots and changes.
//!
//! A blob is a header line that names its kind and version, then fields to its end. A field is
//! its length as eight little-endian bytes, then that many bytes.

use crate::{Error, RelativePath};

pub(crate) struct Writer(Vec<u8>);

pub(crate) struct Reader<'a> {
    kind: &'static str,
    rest: &'a [u8],
}

fn header(kind: &str) -> Vec<u8> {
    format!("lockmend {kind} 1\n").into_bytes()
}

impl Writer {
    pub(crate) fn new(kind: &str) -> Self {
        Self(header(kind))
    }

    pub(crate) fn field(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend((bytes.len() as u64).to_le_bytes());
        self.0.extend_from_slice(bytes);
        self
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        self.0
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn new(kind: &'static str, blob: &'a [u8]) -> Result<Self, Error> {
        let rest = blob.strip_prefix(header(kind).as_slice()).ok_or(Error::Unreadable(kind))?;
        Ok(Self { kind, rest })
    }

    pub(crate) fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub(crate) fn field(&mut self) -> Result<&'a [u8], Error> {
        let split = self.rest.split_first_chunk().and_then(|(length, rest)| {
            rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)
        });
        let (field, rest) = split.ok_or_else(|| self.damaged())?;
        self.rest = rest;
        Ok(field)
    }

    pub(crate) fn path(&mut self) -> Result<RelativePath, Error> {
        RelativePath::from_bytes(self.field()?).map_err(|_| self.damaged())
    }

    pub(crate) fn damaged(&self) -> Error {
        Error::Unreadable(self.kind)
    }
}
