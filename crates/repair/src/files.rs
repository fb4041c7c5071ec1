//! Writes files that other processes may be reading.

use std::io::{self, Write as _};
use std::path::Path;

use tempfile::NamedTempFile;

/// Makes `path` appear whole, or not at all. Only its owner can read it.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = folder_of(path);
    fs_err::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    fs_err::rename(file.into_temp_path(), path)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
