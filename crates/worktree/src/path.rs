//! Paths that stay inside a project.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;

use vocab::{InvalidValue, plain_line};

/// A path below a project's root, which need not be UTF-8. It never names `..` or `.git`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelativePath(Box<[u8]>);

impl RelativePath {
    /// Checks `path`, dropping `.` parts and extra slashes.
    pub fn new(path: impl AsRef<Path>) -> Result<Self, InvalidValue> {
        Self::from_bytes(path.as_ref().as_os_str().as_bytes())
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, InvalidValue> {
        let parts: Vec<_> = parts(bytes).collect();
        let is_refused = |part: &&[u8]| *part == b".." || part.eq_ignore_ascii_case(b".git");
        if parts.is_empty()
            || bytes[0] == b'/'
            || bytes.contains(&0)
            || parts.iter().any(is_refused)
        {
            let rule = "expected a path inside the project, and outside `.git`";
            return Err(InvalidValue::new("RelativePath", &String::from_utf8_lossy(bytes), rule));
        }
        Ok(Self(parts.join(&b'/').into()))
    }

    /// The path, to join to a root.
    pub fn as_path(&self) -> &Path {
        as_path(&self.0)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The folders that lead to it, outermost first.
    pub(crate) fn folders(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        (0..self.0.len()).filter(|&at| self.0[at] == b'/').map(|at| &self.0[..at])
    }
}

/// The names in a path.
pub(crate) fn parts(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"."))
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

impl AsRef<Path> for RelativePath {
    fn as_ref(&self) -> &Path {
        self.as_path()
    }
}

impl Borrow<[u8]> for RelativePath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl FromStr for RelativePath {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        Self::new(text)
    }
}

/// For people: bytes that are not printable text become U+FFFD.
impl fmt::Display for RelativePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&plain_line(&String::from_utf8_lossy(&self.0)))
    }
}

impl fmt::Debug for RelativePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_path().fmt(f)
    }
}
