//! Stands in for files of the copy while one step runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files;

/// Files in one folder of a copy that are hidden or replaced until this is dropped.
///
/// Project code may have left links there, so it only renames, removes and creates anew.
pub(super) struct Overlay {
    folder: PathBuf,
    names: Vec<&'static str>,
}

impl Overlay {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), names: Vec::new() }
    }

    pub(super) fn hide(&mut self, name: &'static str) -> io::Result<()> {
        files::remove(&self.aside(name))?;
        match fs_err::rename(self.folder.join(name), self.aside(name)) {
            Err(error) if !files::is_absence(&error) => return Err(error),
            _ => self.names.push(name),
        }
        Ok(())
    }

    pub(super) fn replace(&mut self, name: &'static str, text: &str) -> io::Result<()> {
        self.hide(name)?;
        fs_err::File::create_new(self.folder.join(name))?.write_all(text.as_bytes())
    }

    /// Puts everything back.
    pub(super) fn lift(&mut self) -> io::Result<()> {
        while let Some(name) = self.names.pop() {
            files::remove(&self.folder.join(name))?;
            match fs_err::rename(self.aside(name), self.folder.join(name)) {
                Err(error) if !files::is_absence(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn aside(&self, name: &str) -> PathBuf {
        self.folder.join(format!(".lockmend-aside-{name}"))
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        // Only a step that failed or was cancelled gets here unlifted, and its copy is not used again.
        drop(self.lift());
    }
}
