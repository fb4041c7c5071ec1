//! Takes the uncommitted edits out of a snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::git::records;
use crate::objects::{TreeEntry, parse_entry};
use crate::path::as_path;
use crate::snapshot::{Entry, File};
use crate::{Error, Git, ObjectId, RelativePath};

pub(crate) type Entries = BTreeMap<RelativePath, Entry>;

/// Reads commits of the project at `root`, and of its submodules.
pub(crate) struct Committed<'a> {
    pub(crate) git: &'a Git,
    pub(crate) root: &'a Path,
    /// The working tree's files, whose bytes are reused wherever they are as committed.
    pub(crate) current: &'a Entries,
    /// Whether to leave out what those lack.
    pub(crate) only_current: bool,
}

impl Committed<'_> {
    /// What `commit` holds in `folder`, as a checkout would write it.
    pub(crate) fn entries(&self, folder: &Path, commit: &ObjectId) -> Result<Entries, Error> {
        let on_disk = &self.root.join(folder);
        let listing =
            self.git.call(on_disk, "ls-tree").args(["-r", "-z", commit.as_str()]).run()?;
        let index = self.git.call(on_disk, "ls-files").args(["-z", "-t"]).run()?;
        let sparse: BTreeSet<_> = records(&index).filter_map(|it| it.strip_prefix(b"S ")).collect();
        let mut tree = Vec::new();
        for (name, entry) in records(&listing).filter_map(parse_entry) {
            let Ok(path) = RelativePath::new(folder.join(as_path(&name))) else { continue };
            let is_wanted = !self.only_current || entry.mode_and_type.ends_with("commit");
            if self.current.contains_key(&path) || (is_wanted && !sparse.contains(&*name)) {
                tree.push((name, path, entry));
            }
        }
        let is_file = |path| matches!(self.current.get(path), Some(Entry::File(_)));
        let files = tree.iter().filter(|(_, path, _)| is_file(path)).map(|(_, path, _)| path);
        let hashes = self.hashes(on_disk, files)?;

        let mut entries = Entries::new();
        for (name, path, TreeEntry { mode_and_type, id }) in &tree {
            let read = || self.git.call(on_disk, "cat-file");
            let entry = match mode_and_type.as_str() {
                "160000 commit" => {
                    if self.root.join(path).join(".git").exists() {
                        entries.append(&mut self.entries(path.as_path(), id)?);
                    }
                    continue;
                }
                "120000 blob" => Entry::Link(read().args(["blob", id.as_str()]).run()?),
                mode => {
                    let executable = mode.starts_with("100755");
                    Entry::File(match self.current.get(path) {
                        Some(Entry::File(file)) if hashes.get(path) == Some(id) => {
                            File { executable, ..file.clone() }
                        }
                        _ => {
                            let object = [commit.as_str().as_bytes(), b":./", name].concat();
                            let args = [OsStr::new("--filters"), OsStr::from_bytes(&object)];
                            let bytes = read().args(args).run()?.into();
                            File { bytes, executable, filtered: false }
                        }
                    })
                }
            };
            entries.insert(path.clone(), entry);
        }
        Ok(entries)
    }

    /// The blob that git would store for each file. One whose name has a line break gets none.
    fn hashes<'p>(
        &self,
        repository: &Path,
        files: impl Iterator<Item = &'p RelativePath>,
    ) -> Result<BTreeMap<&'p RelativePath, ObjectId>, Error> {
        // `--stdin-paths` takes paths from the top of the repository.
        let top = self.git.call(repository, "rev-parse").args(["--show-toplevel"]).run()?;
        let top = as_path(top.strip_suffix(b"\n").unwrap_or(&top));
        let (mut asked, mut input) = (Vec::new(), Vec::new());
        for file in files {
            let on_disk = self.root.join(file);
            let name = on_disk.strip_prefix(top).unwrap_or(&on_disk).as_os_str().as_bytes();
            if !name.iter().any(|byte| b"\r\n\"".contains(byte)) {
                input.extend([name, b"\n"].concat());
                asked.push(file);
            }
        }
        let output = self.git.call(top, "hash-object").args(["--stdin-paths"]).feed(&input)?;
        let output = String::from_utf8_lossy(&output);
        asked.into_iter().zip(output.lines()).map(|(file, id)| Ok((file, id.parse()?))).collect()
    }
}
