//! Chooses the files of a repository that a project in one of its folders uses.
//!
//! They are what a relative path in the project names, what those files name in turn, and the files
//! that lie directly in the folders above any of them, where tools look for their settings.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::RelativePath;
use crate::path::as_path;

/// A larger file is data, and is not searched for paths.
const LARGEST_SOURCE: usize = 1 << 20;
/// A larger folder is not a package that the project builds on.
const MOST_FILES_IN_FOLDER: usize = 10_000;

static RELATIVE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)(?:\.\.?/)+[\w@.+\-/]*").expect("the pattern is a constant")
});

pub(crate) struct Surroundings<'a> {
    /// The project's folder in the repository.
    project: &'a Path,
    /// Whether a file above the project counts without being named.
    is_implied: &'a dyn Fn(&Path) -> bool,
    /// The repository's files outside the project that are not taken yet.
    untaken: BTreeSet<RelativePath>,
    visited: BTreeSet<PathBuf>,
    pending: BTreeSet<RelativePath>,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn new(
        project: &'a Path,
        mut files: BTreeSet<RelativePath>,
        is_implied: &'a dyn Fn(&Path) -> bool,
    ) -> Self {
        files.retain(|file| !file.as_path().starts_with(project));
        let (visited, pending) = Default::default();
        let mut surroundings = Self { project, is_implied, untaken: files, visited, pending };
        surroundings.take_above(project);
        surroundings
    }

    /// The files taken since the last call.
    pub(crate) fn drain(&mut self) -> BTreeSet<RelativePath> {
        std::mem::take(&mut self.pending)
    }

    /// Takes what the file at `path` names in `text`, which is its bytes or its link's target.
    pub(crate) fn follow(&mut self, path: &Path, text: &[u8]) {
        // A link in a document is no use of a file.
        let is_prose = path.extension().is_some_and(|it| it == "md" || it == "txt");
        // The files above may name every project of the repository.
        let is_above = path.parent().is_some_and(|folder| self.project.starts_with(folder));
        let is_own = path.starts_with(self.project);
        if is_prose || text.len() > LARGEST_SOURCE {
            return;
        }
        for found in RELATIVE_PATH.find_iter(text) {
            let target = path.parent().and_then(|folder| joined(folder, as_path(found.as_bytes())));
            let is_outside =
                |it: &PathBuf| !it.starts_with(self.project) && !self.project.starts_with(it);
            if let Some(target) = target.filter(is_outside) {
                self.take(&target, is_own || !is_above);
            }
        }
    }

    /// Takes the folder at `relative` from the project, even if it holds the project.
    pub(crate) fn take_folder(&mut self, relative: &Path) {
        match joined(self.project, relative) {
            Some(top)
                if top.as_os_str().is_empty() && self.untaken.len() <= MOST_FILES_IN_FOLDER =>
            {
                self.pending.append(&mut self.untaken);
            }
            Some(folder) => self.take(&folder, true),
            None => {}
        }
    }

    /// Takes the file `target`, which may lack its extension, or else the folder.
    fn take(&mut self, target: &Path, may_be_folder: bool) {
        let Ok(start) = RelativePath::new(target) else { return };
        let is_named = |file: &&RelativePath| match file.as_bytes().get(start.as_bytes().len()..) {
            Some([]) => true,
            Some([b'.', extension @ ..]) => !extension.contains(&b'/'),
            Some([b'/', ..]) => may_be_folder,
            _ => false,
        };
        let near = self.untaken.range(start.clone()..);
        let near = near.take_while(|file| file.as_bytes().starts_with(start.as_bytes()));
        let named: Vec<_> = near.filter(is_named).take(MOST_FILES_IN_FOLDER + 1).cloned().collect();
        if !named.is_empty() && named.len() <= MOST_FILES_IN_FOLDER {
            self.pending.extend(named.iter().filter_map(|file| self.untaken.take(file)));
            self.take_above(target);
        }
    }

    fn take_above(&mut self, path: &Path) {
        for folder in path.ancestors().skip(1) {
            if self.visited.insert(folder.to_owned()) {
                let is_above = self.project.starts_with(folder);
                let is_in = |file: &RelativePath| {
                    file.as_path().parent() == Some(folder)
                        && (!is_above || (self.is_implied)(file.as_path()))
                };
                self.pending.extend(self.untaken.extract_if(.., is_in));
            }
        }
    }
}

/// `None` if it leaves the repository.
fn joined(folder: &Path, relative: &Path) -> Option<PathBuf> {
    relative.components().try_fold(folder.to_owned(), |mut path, part| match part {
        Component::ParentDir => path.pop().then_some(path),
        Component::Normal(name) => Some(path.join(name)),
        _ => Some(path),
    })
}
