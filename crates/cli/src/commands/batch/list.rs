//! Reads the list of repositories. All of it is checked before any is touched.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read as _;
use std::path::Path;

use forge::Origin;
use plugin_npm::{Delivery, Mender};
use vocab::plain_line;

use crate::console::Console;
use crate::error::Error;

const LARGEST_LIST: u64 = 16 << 20;

pub(super) struct Entry {
    /// As the list gives it.
    pub(super) name: String,
    /// For a folder, that of its project.
    pub(super) origin: Origin,
}

pub(super) fn read(
    list: &Path,
    mender: &Mender,
    console: &Console,
    delivery: &Delivery,
) -> Result<Vec<Entry>, Error> {
    let text = text_of(list)?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let (mut entries, mut seen) = (Vec::new(), BTreeSet::new());
    let mut git_roots = BTreeMap::new();
    for (line, name) in lines.filter(|(_, it)| !it.is_empty() && !it.starts_with('#')) {
        let origin = match name.parse().map_err(|source| Error::Listed { line, source })? {
            // A folder that holds no project fails alone, in its turn.
            Origin::Folder(path) => Origin::Folder(mender.root_of(&path).unwrap_or(path)),
            url @ Origin::Url(_) => url,
        };
        if !seen.insert(origin.clone()) {
            console.milestone(&format!("Line {line} repeats a project: {}", plain_line(name)));
            continue;
        }
        if let (Origin::Folder(root), Delivery::Branch(_)) = (&origin, delivery)
            && root.exists()
            && let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists())
            && let Some(first) = git_roots.insert(top.to_owned(), line)
        {
            return Err(Error::usage(
                format!(
                    "lines {first} and {line} are in one git repository, and would share a branch"
                ),
                "Put them in separate batches, each with its own `--branch`.",
            ));
        }
        entries.push(Entry { name: name.to_owned(), origin });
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
