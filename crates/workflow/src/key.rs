//! The key file of a state folder.

use std::io::{self, ErrorKind, Write as _};
use std::path::Path;

use ledger::Key;
use tempfile::NamedTempFile;

use crate::Error;
use crate::folder::{create_private_dir, if_present};

const FILE_NAME: &str = "key";

/// Reads the key, if the folder has one.
pub(crate) fn load(state_dir: &Path) -> Result<Option<Key>, Error> {
    let path = state_dir.join(FILE_NAME);
    let Some(text) = if_present(fs_err::read(&path))? else { return Ok(None) };
    let bytes = blake3::Hash::from_hex(text.trim_ascii()).map_err(|_| Error::MalformedKey(path))?;
    Ok(Some(Key::from_bytes(bytes.into())))
}

/// Reads the key, making it first if need be. Processes that race all get the winner's.
pub(crate) fn load_or_create(state_dir: &Path) -> Result<Key, Error> {
    if let Some(key) = load(state_dir)? {
        return Ok(key);
    }
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;

    create_private_dir(state_dir)?;
    // Only its owner can read a temporary file, and the key keeps that mode.
    let mut file = NamedTempFile::new_in(state_dir)?;
    file.write_all(format!("{}\n", blake3::Hash::from(bytes)).as_bytes())?;
    file.as_file().sync_all()?;
    let path = state_dir.join(FILE_NAME);
    match file.persist_noclobber(&path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => {
            return Err(lost.error.into());
        }
        _ => fs_err::File::open(state_dir)?.sync_all()?,
    }
    load(state_dir)?.ok_or(Error::MalformedKey(path))
}
