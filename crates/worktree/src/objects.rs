//! Builds git trees without an index, so there is no temporary file to leave behind.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::git::records;
use crate::path::as_path;
use crate::snapshot::{Base, Edit, File};
use crate::{Error, Git, ObjectId, RelativePath};

/// The objects of a project's repository, seen from its base commit.
pub(crate) struct Objects<'a> {
    pub(crate) git: &'a Git,
    pub(crate) root: &'a Path,
    pub(crate) base: &'a Base,
}

/// Whether a file's bytes pass through git's conversions, such as of line endings, to be stored.
#[derive(Clone, Copy)]
enum Storage {
    Verbatim,
    Converted,
}

/// One line of `ls-tree` and `mktree`, but for the name.
#[derive(Clone)]
pub(crate) struct TreeEntry {
    pub(crate) mode_and_type: String,
    pub(crate) id: ObjectId,
}

/// Paths below some tree, each with its new entry or `None` to remove it.
type Updates<'a> = Vec<(&'a [u8], Option<TreeEntry>)>;

impl Objects<'_> {
    /// Fails unless the base commit has `file` at `path`, or has nothing there if it is `None`.
    pub(crate) fn check_committed(
        &self,
        path: &RelativePath,
        file: Option<&File>,
    ) -> Result<(), Error> {
        self.committed(path, file).map(drop)
    }

    /// The base commit's tree with `edits` made, and with what `tip` changes in the `others`.
    ///
    /// Those are the folders and files of other projects. A file is its nearest owner's.
    pub(crate) fn tree_with(
        &self,
        edits: &[Edit<'_>],
        tip: Option<&ObjectId>,
        others: &[PathBuf],
    ) -> Result<ObjectId, Error> {
        let paths: Vec<_> =
            edits.iter().map(|edit| [&self.base.prefix, edit.path.as_bytes()].concat()).collect();
        let theirs = match tip.filter(|_| !others.is_empty()) {
            Some(tip) => {
                let call = self.git.call(self.root, "diff-tree").args(["-r", "-z", "--no-renames"]);
                call.args([self.base.commit.as_str(), tip.as_str()]).run()?
            }
            None => Vec::new(),
        };
        let mut updates = Updates::new();
        for change in records(&theirs).collect::<Vec<_>>().chunks_exact(2) {
            let projects = others.iter().map(PathBuf::as_path).chain([as_path(&self.base.prefix)]);
            let holders = projects.filter(|it| as_path(change[1]).starts_with(it));
            let nearest = holders.max_by_key(|it| it.iter().count());
            if let [_, mode, _, id, status] =
                String::from_utf8_lossy(change[0]).split(' ').collect::<Vec<_>>()[..]
                && others.iter().any(|it| Some(it.as_path()) == nearest)
            {
                let entry = TreeEntry { mode_and_type: format!("{mode} blob"), id: id.parse()? };
                updates.push((change[1], (status != "D").then_some(entry)));
            }
        }
        for (edit, path) in edits.iter().zip(&paths) {
            let (mode_and_type, storage) = self.committed(&edit.path, edit.before)?;
            let blob = edit.after.map(|bytes| self.hash(&edit.path, bytes, storage, &["-w"]));
            updates.push((path, blob.transpose()?.map(|id| TreeEntry { mode_and_type, id })));
        }
        self.store(&self.update(Some(&self.base.commit), updates)?)
    }

    /// The mode that `path` is committed with, and the way that makes `file` its committed blob.
    fn committed(
        &self,
        path: &RelativePath,
        file: Option<&File>,
    ) -> Result<(String, Storage), Error> {
        match (self.entry(path)?, file) {
            (None, None) => return Ok(("100644 blob".to_owned(), Storage::Converted)),
            (Some(entry), Some(file)) => {
                for storage in [Storage::Verbatim, Storage::Converted] {
                    if self.hash(path, &file.bytes, storage, &[])? == entry.id {
                        return Ok((entry.mode_and_type, storage));
                    }
                }
            }
            _ => {}
        }
        for folder in path.folders() {
            let folder = RelativePath::from_bytes(folder)?;
            if self.entry(&folder)?.is_some_and(|it| it.mode_and_type.ends_with("commit")) {
                return Err(Error::InSubmodule { file: path.clone(), submodule: folder });
            }
        }
        Err(Error::Uncommitted(path.clone()))
    }

    /// What the base commit has at `path`.
    fn entry(&self, path: &RelativePath) -> Result<Option<TreeEntry>, Error> {
        let call = self.git.call(self.root, "ls-tree").env("GIT_LITERAL_PATHSPECS", "1");
        let listing =
            call.args(["-z", self.base.commit.as_str(), "--"]).args([path.as_path()]).run()?;
        Ok(records(&listing).find_map(parse_entry).map(|(_, entry)| entry))
    }

    fn hash(
        &self,
        path: &RelativePath,
        bytes: &[u8],
        storage: Storage,
        options: &[&str],
    ) -> Result<ObjectId, Error> {
        let call = self.git.call(self.root, "hash-object").args(["--stdin"]).args(options);
        match storage {
            Storage::Verbatim => call.args(["--no-filters"]),
            Storage::Converted => call.args([OsStr::new("--path"), path.as_path().as_os_str()]),
        }
        .object(bytes)
    }

    fn update(
        &self,
        tree: Option<&ObjectId>,
        updates: Updates<'_>,
    ) -> Result<BTreeMap<Vec<u8>, TreeEntry>, Error> {
        let mut entries = BTreeMap::new();
        if let Some(tree) = tree {
            let call = self.git.call(self.root, "ls-tree");
            let listing = call.args(["-z", "--full-tree", tree.as_str()]).run()?;
            entries.extend(records(&listing).filter_map(parse_entry));
        }
        let mut folders = BTreeMap::<_, Updates<'_>>::new();
        for (path, entry) in updates {
            match (path.iter().position(|&byte| byte == b'/'), entry) {
                (Some(at), entry) => {
                    folders.entry(&path[..at]).or_default().push((&path[at + 1..], entry));
                }
                (None, Some(entry)) => drop(entries.insert(path.to_vec(), entry)),
                (None, None) => drop(entries.remove(path)),
            }
        }
        for (name, updates) in folders {
            let old = entries.remove(name);
            // A submodule, a link or a file here would be lost.
            if old.as_ref().is_some_and(|old| !old.mode_and_type.ends_with("tree")) {
                return Err(Error::Uncommitted(RelativePath::from_bytes(name)?));
            }
            let inner = self.update(old.as_ref().map(|old| &old.id), updates)?;
            if !inner.is_empty() {
                let mode_and_type = "040000 tree".to_owned();
                entries.insert(name.to_vec(), TreeEntry { mode_and_type, id: self.store(&inner)? });
            }
        }
        Ok(entries)
    }

    fn store(&self, entries: &BTreeMap<Vec<u8>, TreeEntry>) -> Result<ObjectId, Error> {
        let mut listing = Vec::new();
        for (name, TreeEntry { mode_and_type, id }) in entries {
            listing.extend([format!("{mode_and_type} {id}\t").as_bytes(), name, b"\0"].concat());
        }
        // A partial clone lacks the blobs that were never checked out.
        self.git.call(self.root, "mktree").args(["-z", "--missing"]).object(&listing)
    }
}

pub(crate) fn parse_entry(record: &[u8]) -> Option<(Vec<u8>, TreeEntry)> {
    let tab = record.iter().position(|&byte| byte == b'\t')?;
    let (mode_and_type, id) = str::from_utf8(&record[..tab]).ok()?.rsplit_once(' ')?;
    let entry = TreeEntry { mode_and_type: mode_and_type.to_owned(), id: id.parse().ok()? };
    Some((record[tab + 1..].to_vec(), entry))
}
