//! A project's files at one moment, in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fmt;
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use crate::path::{as_path, parts};
use crate::{Changes, Error, ObjectId, RelativePath, blob};

/// Linux gives up on a path after this many links.
const MOST_LINKS: usize = 40;

/// A project's files and links. Of a file's mode it keeps what git keeps: whether it is executable.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    pub(crate) base: Option<Base>,
    /// No entry lies below another, so nothing is ever written through a link.
    pub(crate) entries: BTreeMap<RelativePath, Entry>,
}

/// Where the project stood in its repository.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Base {
    pub(crate) commit: ObjectId,
    /// Empty, or the project's folder with a final slash.
    pub(crate) prefix: Vec<u8>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Entry {
    File(File),
    Link(Vec<u8>),
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct File {
    pub(crate) bytes: Arc<[u8]>,
    pub(crate) executable: bool,
    /// The bytes are not those on disk.
    pub(crate) filtered: bool,
}

/// One real difference between a snapshot and some changes.
pub(crate) struct Edit<'a> {
    pub(crate) path: RelativePath,
    pub(crate) before: Option<&'a File>,
    pub(crate) after: Option<&'a Arc<[u8]>>,
}

impl Snapshot {
    const KIND: &str = "snapshot";

    /// The bytes of the file at `path`, following links that stay inside the project.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<&[u8]> {
        Some(&self.file(&self.resolve(path.as_ref())?)?.bytes)
    }

    /// The names of the files and folders directly in `folder`, which is `""` for the root.
    pub fn list(&self, folder: impl AsRef<Path>) -> BTreeSet<&OsStr> {
        let Some(folder) = self.resolve(folder.as_ref()) else { return BTreeSet::new() };
        self.below(&folder)
            .filter_map(|(path, _)| parts(&path.as_bytes()[folder.len()..]).next())
            .map(OsStr::from_bytes)
            .collect()
    }

    /// Every file and link, in order.
    pub fn paths(&self) -> impl Iterator<Item = &RelativePath> {
        self.entries.keys()
    }

    /// Every file that is stored as it is on disk, in order: no link, and none that was filtered.
    pub fn plain_files(&self) -> impl Iterator<Item = (&RelativePath, &[u8])> {
        self.entries.iter().filter_map(|(path, entry)| match entry {
            Entry::File(file) if !file.filtered => Some((path, &*file.bytes)),
            _ => None,
        })
    }

    /// The commit that was checked out, if the project is in a repository that has one.
    pub fn base_commit(&self) -> Option<&ObjectId> {
        self.base.as_ref().map(|base| &base.commit)
    }

    /// The project's folder in its repository, unless it is the top.
    pub fn folder_in_repository(&self) -> Option<&Path> {
        self.base.as_ref()?.prefix.strip_suffix(b"/").map(as_path)
    }

    /// The project as it is once `changes` are made. The two share their files' memory.
    pub fn with(&self, changes: &Changes) -> Result<Self, Error> {
        let mut project = self.clone();
        for Edit { path, before, after } in self.edits(changes)? {
            if let Some(bytes) = after.cloned() {
                let file = File { bytes, ..before.cloned().unwrap_or_default() };
                project.entries.insert(path, Entry::File(file));
            } else {
                project.entries.remove(&path);
            }
        }
        Ok(project)
    }

    /// The stored form. Equal snapshots give equal bytes.
    pub fn to_blob(&self) -> Vec<u8> {
        let mut blob = blob::Writer::new(Self::KIND);
        match &self.base {
            Some(base) => blob.field(base.commit.as_str().as_bytes()).field(&base.prefix),
            None => blob.field(b""),
        };
        for (path, entry) in &self.entries {
            blob.field(path.as_bytes());
            match entry {
                Entry::Link(target) => blob.field(b"link").field(target),
                Entry::File(file) => {
                    blob.field(&[file.executable.into(), file.filtered.into()]).field(&file.bytes)
                }
            };
        }
        blob.finish()
    }

    /// Reads what [`to_blob`](Self::to_blob) wrote.
    pub fn from_blob(blob: &[u8]) -> Result<Self, Error> {
        let mut blob = blob::Reader::new(Self::KIND, blob)?;
        let mut snapshot = Self::default();
        if let commit @ [_, ..] = blob.field()? {
            let commit = String::from_utf8_lossy(commit).parse().map_err(|_| blob.damaged())?;
            snapshot.base = Some(Base { commit, prefix: blob.field()?.to_vec() });
        }
        while !blob.is_done() {
            let path = blob.path()?;
            let entry = match (blob.field()?, blob.field()?) {
                (b"link", target) => Entry::Link(target.to_vec()),
                (&[executable @ 0..=1, filtered @ 0..=1], bytes) => Entry::File(File {
                    bytes: bytes.into(),
                    executable: executable == 1,
                    filtered: filtered == 1,
                }),
                _ => return Err(blob.damaged()),
            };
            snapshot.entries.insert(path, entry);
        }
        if snapshot.paths().any(|path| snapshot.is_below_entry(path)) {
            return Err(blob.damaged());
        }
        Ok(snapshot)
    }

    /// What `changes` really change, by the paths that their links lead to.
    pub(crate) fn edits<'a>(&'a self, changes: &'a Changes) -> Result<Vec<Edit<'a>>, Error> {
        let mut resolved = BTreeMap::new();
        for (path, after) in &changes.0 {
            resolved.insert(self.real_path(path)?, after.as_ref());
        }
        let mut edits = Vec::new();
        for (path, &after) in &resolved {
            let before = self.file(path.as_bytes());
            if before.map(|file| &file.bytes) == after {
                continue;
            }
            if self.is_below_entry(path)
                || self.below(path.as_bytes()).next().is_some()
                || path.folders().any(|folder| resolved.get(folder).is_some_and(Option::is_some))
            {
                return Err(Error::NotAFile(path.clone()));
            }
            edits.push(Edit { path: path.clone(), before, after });
        }
        Ok(edits)
    }

    /// Refuses a path among `inputs` whose links leave the project, since it has no content here.
    pub fn check_inside(&self, inputs: &[RelativePath]) -> Result<(), Error> {
        let outside = inputs.iter().find(|path| self.resolve(path.as_path()).is_none());
        outside.map_or(Ok(()), |path| Err(Error::LinkedOutside(path.clone())))
    }

    /// `path` with its links followed, which must stay inside the project.
    pub(crate) fn real_path(&self, path: &RelativePath) -> Result<RelativePath, Error> {
        self.resolve(path.as_path())
            .and_then(|real| RelativePath::from_bytes(&real).ok())
            .ok_or_else(|| Error::NotAFile(path.clone()))
    }

    pub(crate) fn file(&self, path: &[u8]) -> Option<&File> {
        match self.entries.get(path)? {
            Entry::File(file) => Some(file),
            Entry::Link(_) => None,
        }
    }

    /// The entries at any depth in `folder`.
    pub(crate) fn below(
        &self,
        folder: &[u8],
    ) -> impl Iterator<Item = (&RelativePath, &Entry)> + use<'_> {
        let prefix = if folder.is_empty() { Vec::new() } else { [folder, b"/"].concat() };
        self.entries
            .range::<[u8], _>((Bound::Included(prefix.as_slice()), Bound::Unbounded))
            .take_while(move |(path, _)| path.as_bytes().starts_with(&prefix))
    }

    /// Whether nothing is at `path`, below it, or in place of a folder above it.
    pub(crate) fn has_room_for(&self, path: &RelativePath) -> bool {
        !self.entries.contains_key(path)
            && !self.is_below_entry(path)
            && self.below(path.as_bytes()).next().is_none()
    }

    fn is_below_entry(&self, path: &RelativePath) -> bool {
        path.folders().any(|folder| self.entries.contains_key(folder))
    }

    /// Follows links as the kernel would. `None` if they leave the project or form a loop.
    fn resolve(&self, path: &Path) -> Option<Vec<u8>> {
        let mut ahead: Vec<_> = parts(path.as_os_str().as_bytes()).rev().collect();
        let mut behind = Vec::new();
        let mut links = 0;
        while let Some(part) = ahead.pop() {
            if part == b".." {
                behind.pop()?;
                continue;
            }
            behind.push(part);
            if let Some(Entry::Link(target)) = self.entries.get(behind.join(&b'/').as_slice()) {
                links += 1;
                if links > MOST_LINKS || target.starts_with(b"/") {
                    return None;
                }
                behind.pop();
                ahead.extend(parts(target).rev());
            }
        }
        path.is_relative().then(|| behind.join(&b'/'))
    }
}

impl Entry {
    /// A file's content, or a link's target.
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::File(file) => &file.bytes,
            Self::Link(target) => target,
        }
    }
}

impl Edit<'_> {
    /// Refuses to deliver bytes that were derived from a filtered file.
    pub(crate) fn check_deliverable(&self) -> Result<(), Error> {
        match self.before {
            Some(file) if file.filtered => Err(Error::Filtered(self.path.clone())),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.paths()).finish()
    }
}
