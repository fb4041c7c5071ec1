//! Reads a list of repositories: one folder or git address a line.

use std::io::Read as _;
use std::path::Path;

use forge::Origin;

use crate::error::Error;

const LARGEST_LIST: u64 = 16 << 20;

/// One repository of a list.
pub struct Listed {
    pub(crate) line: usize,
    /// As the list gives it.
    pub(crate) name: String,
    pub origin: Origin,
}

/// Refuses the whole list if one line is wrong, or if it names nothing.
pub fn read_list(list: &Path) -> Result<Vec<Listed>, Error> {
    let text = text_of(list)?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let mut entries = Vec::new();
    for (line, name) in lines.filter(|(_, it)| !it.is_empty() && !it.starts_with('#')) {
        let origin = name.parse().map_err(|source| Error::Listed { line, source })?;
        entries.push(Listed { line, name: name.to_owned(), origin });
    }
    if entries.is_empty() {
        let problem = format!("{} names no repository", list.display());
        return Err(Error::usage(problem, "Give it one folder or git address a line."));
    }
    Ok(entries)
}

fn text_of(list: &Path) -> Result<String, Error> {
    let unreadable = |problem: String| Error::usage(problem, "The list is a UTF-8 text file.");
    let mut text = String::new();
    let file = fs_err::File::open(list).map_err(|error| unreadable(error.to_string()))?;
    let mut file = file.take(LARGEST_LIST + 1);
    let read = file.read_to_string(&mut text);
    if file.limit() == 0 {
        let problem = format!("the list is larger than {} MiB", LARGEST_LIST >> 20);
        return Err(Error::usage(problem, "Split it."));
    }
    read.map_err(|error| unreadable(format!("cannot read {}: {error}", list.display())))?;
    Ok(text)
}
