//! The project's files, as the caller supplies them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use crate::ReadError;
use crate::limits::MAX_FILE_BYTES;
use crate::syntax::{Flaw, Value, line_breaks};

/// The names in one folder, in any order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// Its files.
    pub files: Vec<String>,
    /// Its subfolders.
    pub folders: Vec<String>,
}

/// Access to a project. Paths are relative to its root, which is `""`, and use `/`.
///
/// No path that is asked for is absolute or holds `..`.
pub trait Files {
    /// A file's bytes, or `None` if there is no such file.
    ///
    /// Reading may stop one byte past [`MAX_FILE_BYTES`], since such a file is refused.
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>>;

    /// What a folder holds, which is nothing if there is no such folder.
    fn list(&self, folder: &str) -> io::Result<Listing>;
}

/// A project in memory, by path.
impl<Content: AsRef<[u8]>> Files for BTreeMap<String, Content> {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.get(path).map(|content| content.as_ref().to_vec()))
    }

    fn list(&self, folder: &str) -> io::Result<Listing> {
        let prefix = join(folder, "");
        let (mut files, mut folders) = (Vec::new(), BTreeSet::new());
        for rest in self.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix)) {
            match rest.split_once('/') {
                Some((subfolder, _)) => drop(folders.insert(subfolder)),
                None => files.push(rest.to_owned()),
            }
        }
        Ok(Listing { files, folders: folders.into_iter().map(str::to_owned).collect() })
    }
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Where `path` leads from `folder`. It starts with `..` if that is outside the project.
pub(crate) fn follow(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

pub(crate) fn list(files: &dyn Files, folder: &str) -> Result<Listing, ReadError> {
    files.list(folder).map_err(|source| ReadError::Unreadable { path: join(folder, "."), source })
}

/// A file's text, without its byte order mark, and with `\n` for every line end.
pub(crate) fn read_text(files: &dyn Files, path: &str) -> Result<Option<String>, ReadError> {
    let unreadable = |source| ReadError::Unreadable { path: path.to_owned(), source };
    let Some(bytes) = files.read(path).map_err(unreadable)? else { return Ok(None) };
    if bytes.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge { file: path.to_owned() });
    }
    let mut text = String::from_utf8(bytes).map_err(|error| {
        let line = 1 + line_breaks(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        ReadError::malformed(path, Flaw::new(line, "it is not UTF-8 text"))
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    // Where `\r` alone ends lines, the first comment would otherwise swallow the whole file.
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(Some(text))
}

/// Parses `text`, and blames a merge for the failure where one left its markers.
pub(crate) fn parse<'a, Tree>(
    path: &str,
    text: &'a str,
    parser: fn(&'a str) -> Result<Tree, Flaw>,
) -> Result<Tree, ReadError> {
    parser(text).map_err(|flaw| {
        match (1..).zip(text.lines()).find(|(_, line)| line.starts_with("<<<<<<<")) {
            Some((line, _)) => ReadError::MergeConflict { file: path.to_owned(), line },
            None if text.trim().is_empty() => {
                ReadError::malformed(path, Flaw::new(1, "the file is empty"))
            }
            None => ReadError::malformed(path, flaw),
        }
    })
}

/// Reads a small file into a tree of its own.
pub(crate) fn read_tree(
    files: &dyn Files,
    path: &str,
    parser: fn(&str) -> Result<Value<'_>, Flaw>,
) -> Result<Option<Value<'static>>, ReadError> {
    read_text(files, path)?.map(|text| Ok(parse(path, &text, parser)?.into_owned())).transpose()
}
