//! Reads a project folder into a snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::committed::Committed;
use crate::disk::{self, Found};
use crate::git::records;
use crate::path::as_path;
use crate::snapshot::{Base, Entry, File};
use crate::surroundings::Surroundings;
use crate::{Error, Git, RelativePath, Snapshot};

pub(crate) const MOST_BYTES: u64 = 1 << 30;
pub(crate) const MOST_FILES: usize = 500_000;

type Filter<'a> = dyn Fn(&Path, &[u8]) -> Option<Vec<u8>> + 'a;

/// Says what a [`Snapshot`] holds, and takes it.
///
/// In a repository that is the tracked and unignored files, submodules included; elsewhere, every
/// file. A project of more than 1 GiB or 500,000 files is refused before any is read.
#[must_use]
pub struct Capture<'a> {
    git: &'a Git,
    installs: Option<Installs>,
    left_out: Vec<RelativePath>,
    included: Vec<RelativePath>,
    outside: Vec<PathBuf>,
    filter: Box<Filter<'a>>,
}

struct Installs {
    folder: OsString,
    manifest: OsString,
}

impl<'a> Capture<'a> {
    /// A capture that leaves out only what git ignores.
    pub fn new(git: &'a Git) -> Self {
        let filter = Box::new(|_: &Path, _: &[u8]| None);
        let (installs, left_out, included, outside) = Default::default();
        Self { git, installs, left_out, included, outside, filter }
    }

    /// Leaves out installed packages: the untracked files in a `folder` beside a `manifest`.
    ///
    /// Without git nothing is tracked, so below the root such a folder may be a test fixture. There
    /// it goes only if it has a hidden entry, such as package managers keep their records in.
    pub fn leave_out_installs(self, folder: &str, manifest: &str) -> Self {
        Self {
            installs: Some(Installs { folder: folder.into(), manifest: manifest.into() }),
            ..self
        }
    }

    /// Leaves out these files and folders, but for what git tracks in them.
    pub fn leave_out(mut self, paths: impl IntoIterator<Item = RelativePath>) -> Self {
        self.left_out.extend(paths);
        self
    }

    /// Takes these files, where they exist, even if git ignores them.
    pub fn include(mut self, paths: impl IntoIterator<Item = RelativePath>) -> Self {
        self.included.extend(paths);
        self
    }

    /// Counts these folders, by their paths from the project's, among its
    /// [surroundings](Self::take_surroundings).
    pub fn use_outside(mut self, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        self.outside.extend(folders);
        self
    }

    /// Shows `filter` each file's path and bytes. What it returns is stored in their place, and
    /// such a file is never delivered.
    pub fn filter(self, filter: impl Fn(&Path, &[u8]) -> Option<Vec<u8>> + 'a) -> Self {
        Self { filter: Box::new(filter), ..self }
    }

    /// Reads the project at `root`.
    pub fn take(&self, root: &Path) -> Result<Snapshot, Error> {
        self.take_only(root, |_| true)
    }

    /// Reads those of its files that are `wanted`.
    pub fn take_only(
        &self,
        root: &Path,
        wanted: impl Fn(&Path) -> bool,
    ) -> Result<Snapshot, Error> {
        let root = &fs_err::canonicalize(root)?;
        let _lock = disk::lock(root)?;
        let mut paths = BTreeSet::new();
        let prefix = self.repository_prefix(root)?;
        if prefix.is_some() {
            self.list_with_git(root, Path::new(""), &mut paths)?;
        }
        // Git lists nothing in a folder that a repository around it ignores.
        let prefix = prefix.filter(|_| !paths.is_empty());
        if prefix.is_none() {
            self.list_without_git(root, Path::new(""), &mut paths)?;
        }
        paths.extend(self.included.iter().cloned());
        paths.retain(|path| wanted(path.as_path()));

        let mut entries = BTreeMap::new();
        for (path, metadata) in measure(root, paths)? {
            let entry = read(root, &path, &metadata)?;
            entries.insert(path, entry);
        }
        let mut snapshot = Snapshot { base: prefix.and_then(|at| self.base(root, at)), entries };
        self.filter_files(&mut snapshot);
        Ok(snapshot)
    }

    /// `snapshot`, which was taken of `root`, as its base commit has it.
    ///
    /// Of the files that the commit lacks, only the [included](Self::include) ones stay.
    pub fn without_uncommitted(&self, root: &Path, snapshot: &Snapshot) -> Result<Snapshot, Error> {
        let base = snapshot.base.as_ref().ok_or(Error::NoRepository)?;
        let root = &fs_err::canonicalize(root)?;
        let committed =
            Committed { git: self.git, root, current: &snapshot.entries, only_current: false };
        let entries = committed.entries(Path::new(""), &base.commit)?;
        let mut result = Snapshot { base: Some(base.clone()), entries };
        for (path, entry) in
            self.included.iter().filter_map(|it| snapshot.entries.get_key_value(it))
        {
            if result.has_room_for(path) {
                result.entries.insert(path.clone(), entry.clone());
            }
        }
        self.filter_files(&mut result);
        Ok(result)
    }

    /// The files outside `project` that it uses, by their paths in its repository at `top`.
    ///
    /// With `is_committed` they are as its base commit has them. A file in a folder above the
    /// project is taken if it is named or `is_implied`, unless it `is_unwanted`.
    pub fn take_surroundings(
        &self,
        top: &Path,
        project: &Snapshot,
        is_committed: bool,
        is_implied: impl Fn(&Path) -> bool,
        is_unwanted: impl Fn(&Path, &[u8]) -> bool,
    ) -> Result<Snapshot, Error> {
        let folder = project.folder_in_repository().unwrap_or(Path::new(""));
        let mut files = BTreeSet::new();
        self.list_with_git(top, Path::new(""), &mut files)?;
        let mut surroundings = Surroundings::new(folder, files, &is_implied);
        self.outside.iter().for_each(|it| surroundings.take_folder(it));
        for (path, entry) in &project.entries {
            surroundings.follow(&folder.join(path), entry.bytes());
        }
        let mut entries = BTreeMap::new();
        while let taken = surroundings.drain()
            && !taken.is_empty()
        {
            let mut found = BTreeMap::new();
            for (path, metadata) in measure(top, taken)? {
                let entry = read(top, &path, &metadata)?;
                found.insert(path, entry);
            }
            if let Some(commit) = project.base_commit().filter(|_| is_committed) {
                let committed =
                    Committed { git: self.git, root: top, current: &found, only_current: true };
                found = committed.entries(Path::new(""), commit)?;
            }
            for (path, entry) in found {
                let is_above = path.as_path().parent().is_some_and(|it| folder.starts_with(it));
                if !(is_above && is_unwanted(path.as_path(), entry.bytes())) {
                    surroundings.follow(path.as_path(), entry.bytes());
                    entries.insert(path, entry);
                }
            }
        }
        let mut snapshot = Snapshot { base: None, entries };
        self.filter_files(&mut snapshot);
        Ok(snapshot)
    }

    /// Where `root` lies in its repository. `None` if there is no repository, or no git.
    fn repository_prefix(&self, root: &Path) -> Result<Option<Vec<u8>>, Error> {
        match self.git.call(root, "rev-parse").args(["--show-prefix"]).run() {
            Ok(line) => Ok(Some(line.strip_suffix(b"\n").unwrap_or(&line).to_vec())),
            Err(Error::Io(error)) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(Error::Git { message, .. }) if message.contains("not a git repository") => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn base(&self, root: &Path, prefix: Vec<u8>) -> Option<Base> {
        let head = self.git.call(root, "rev-parse").args(["--verify", "--quiet", "HEAD"]);
        Some(Base { commit: head.object(b"").ok()?, prefix })
    }

    fn list_with_git(
        &self,
        root: &Path,
        repository: &Path,
        paths: &mut BTreeSet<RelativePath>,
    ) -> Result<(), Error> {
        let options = ["-z", "-t", "--cached", "--others", "--exclude-standard"];
        let listing = self.git.call(&root.join(repository), "ls-files").args(options).run()?;
        for record in records(&listing) {
            let [tag, b' ', name @ ..] = record else { continue };
            let Ok(path) = RelativePath::new(repository.join(as_path(name))) else { continue };
            let is_unwanted = |part| self.is_left_out(part) || self.is_install(root, part);
            if *tag == b'?' && path.as_path().ancestors().any(is_unwanted) {
                continue;
            }
            // Git lists a submodule, or any other repository in this one, as one path.
            let is_nested = root.join(&path).join(".git").exists()
                && matches!(disk::inspect(root, &path)?, Found::Entry(entry) if entry.is_dir());
            if !is_nested {
                paths.insert(path);
            } else if self.repository_prefix(&root.join(&path))?.is_some_and(|at| at.is_empty()) {
                self.list_with_git(root, path.as_path(), paths)?;
            } else {
                self.list_without_git(root, path.as_path(), paths)?;
            }
        }
        Ok(())
    }

    fn list_without_git(
        &self,
        root: &Path,
        folder: &Path,
        paths: &mut BTreeSet<RelativePath>,
    ) -> Result<(), Error> {
        for entry in fs_err::read_dir(root.join(folder))? {
            let entry = entry?;
            let Ok(path) = RelativePath::new(folder.join(entry.file_name())) else { continue };
            let is_install = self.is_install(root, path.as_path())
                && (folder.as_os_str().is_empty() || has_hidden_entry(&entry.path()));
            if is_install || self.is_left_out(path.as_path()) || paths.len() > MOST_FILES {
                continue;
            }
            if entry.file_type()?.is_dir() {
                self.list_without_git(root, path.as_path(), paths)?;
            } else {
                paths.insert(path);
            }
        }
        Ok(())
    }

    fn is_left_out(&self, path: &Path) -> bool {
        disk::is_staged(path) || self.left_out.iter().any(|left_out| left_out.as_path() == path)
    }

    fn is_install(&self, root: &Path, path: &Path) -> bool {
        self.installs.as_ref().is_some_and(|Installs { folder, manifest }| {
            path.file_name() == Some(folder) && root.join(path).with_file_name(manifest).exists()
        })
    }

    fn filter_files(&self, snapshot: &mut Snapshot) {
        // A file is also filtered by each name that links give it.
        let names: Vec<_> = snapshot
            .paths()
            .filter_map(|name| Some((name.clone(), snapshot.real_path(name).ok()?)))
            .collect();
        for (name, real) in names {
            if let Some(Entry::File(file)) = snapshot.entries.get_mut(&real)
                && let Some(bytes) = (self.filter)(name.as_path(), &file.bytes)
                && *bytes != *file.bytes
            {
                file.bytes = bytes.into();
                file.filtered = true;
            }
        }
    }
}

fn has_hidden_entry(folder: &Path) -> bool {
    let mut entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().as_bytes().starts_with(b"."))
}

/// Keeps the paths that are files or links now, if they are within the limits.
fn measure(
    root: &Path,
    paths: BTreeSet<RelativePath>,
) -> Result<Vec<(RelativePath, Metadata)>, Error> {
    let is_too_many = paths.len() > MOST_FILES;
    let mut found = Vec::new();
    for path in paths {
        if let Found::Entry(metadata) = disk::inspect(root, &path)?
            && (metadata.is_file() || metadata.is_symlink())
        {
            found.push((path, metadata));
        }
    }
    let bytes = found.iter().map(|(_, metadata)| metadata.len()).fold(0, u64::saturating_add);
    match found.iter().max_by_key(|(_, metadata)| metadata.len()) {
        Some((path, _)) if is_too_many || bytes > MOST_BYTES => Err(Error::TooLarge(path.clone())),
        _ => Ok(found),
    }
}

fn read(root: &Path, path: &RelativePath, metadata: &Metadata) -> Result<Entry, Error> {
    if metadata.is_file() {
        let executable = metadata.permissions().mode() & 0o100 != 0;
        let bytes = fs_err::read(root.join(path))?.into();
        return Ok(Entry::File(File { bytes, executable, filtered: false }));
    }
    let mut target = fs_err::read_link(root.join(path))?;
    // In a copy, an absolute link into the project would lead back to the original.
    if let Ok(inside) = target.strip_prefix(root) {
        target = path.folders().map(|_| "..").chain(["."]).collect::<PathBuf>().join(inside);
    }
    Ok(Entry::Link(target.into_os_string().into_vec()))
}
