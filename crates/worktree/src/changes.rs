//! New contents for some of a project's files.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::{Error, RelativePath, blob};

/// Files to write and files to delete, on top of a [`Snapshot`](crate::Snapshot).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Changes(pub(crate) BTreeMap<RelativePath, Option<Arc<[u8]>>>);

impl Changes {
    const KIND: &str = "patch";

    /// Gives `path` these bytes. A file that exists keeps its mode.
    pub fn write(&mut self, path: RelativePath, bytes: impl Into<Vec<u8>>) {
        self.0.insert(path, Some(bytes.into().into()));
    }

    /// Removes `path`.
    pub fn delete(&mut self, path: RelativePath) {
        self.0.insert(path, None);
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each path in order, with its new bytes or `None` for a deletion.
    pub fn iter(&self) -> impl Iterator<Item = (&RelativePath, Option<&[u8]>)> {
        self.0.iter().map(|(path, bytes)| (path, bytes.as_deref()))
    }

    /// The stored form. Equal changes give equal bytes.
    pub fn to_blob(&self) -> Vec<u8> {
        let mut blob = blob::Writer::new(Self::KIND);
        for (path, bytes) in self.iter() {
            match bytes {
                Some(bytes) => blob.field(path.as_bytes()).field(b"write").field(bytes),
                None => blob.field(path.as_bytes()).field(b"delete"),
            };
        }
        blob.finish()
    }

    /// Reads what [`to_blob`](Self::to_blob) wrote.
    pub fn from_blob(blob: &[u8]) -> Result<Self, Error> {
        let mut blob = blob::Reader::new(Self::KIND, blob)?;
        let mut changes = Self::default();
        while !blob.is_done() {
            let path = blob.path()?;
            match blob.field()? {
                b"write" => changes.write(path, blob.field()?),
                b"delete" => changes.delete(path),
                _ => return Err(blob.damaged()),
            }
        }
        Ok(changes)
    }
}

impl fmt::Debug for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths = self.iter().map(|(path, bytes)| (path, bytes.map(<[u8]>::len)));
        f.debug_map().entries(lengths).finish()
    }
}
