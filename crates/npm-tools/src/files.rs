//! Small reads and writes that several modules share.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// At most `limit` bytes and one more, or `None` if `path` is no regular file.
pub(crate) fn read_bounded(path: &Path, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let length = match fs_err::metadata(path) {
        // Opening a pipe or a device could block for ever.
        Ok(file) if !file.is_file() => return Ok(None),
        Ok(file) => usize::try_from(file.len()).unwrap_or(limit),
        Err(error) if is_absence(&error) => return Ok(None),
        Err(error) => return Err(error),
    };
    let mut bytes = Vec::with_capacity(length.min(limit));
    fs_err::File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// The text of a file that is only consulted for clues: empty if it cannot be read.
pub(crate) fn text_or_empty(path: &Path) -> String {
    let bytes = read_bounded(path, npm_graph::MAX_FILE_BYTES).ok().flatten().unwrap_or_default();
    text(&bytes)
}

/// Text without its byte order mark.
pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned()
}

/// Replaces a file so that a reader sees the old bytes or the new ones, never a part.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs_err::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Removes a file, a folder or a link, if there is one. It follows no link.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match fs_err::symlink_metadata(path) {
        Ok(entry) if entry.is_dir() => fs_err::remove_dir_all(path),
        Ok(_) => fs_err::remove_file(path),
        Err(error) if is_absence(&error) => Ok(()),
        Err(error) => Err(error),
    }
}

pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
