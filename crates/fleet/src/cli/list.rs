//! Reads a list of repositories, in the form that `lockmend batch` takes.

use std::collections::BTreeSet;
use std::io::Read as _;
use std::path::Path;

use forge::Origin;

use crate::Error;
use crate::campaign::{Campaign, Job};

const MAX_MIB: u64 = 16;
const FORM: &str = "The list is UTF-8 text, with one folder or git URL a line and no credentials.";

/// The campaign's job for each repository in `list`, once each.
pub(super) fn read(list: &Path, campaign: &Campaign) -> Result<Vec<Job>, Error> {
    let refuse = |problem: String| Error::usage(format!("{}: {problem}", list.display()), FORM);
    let (mut file, mut text) = (fs_err::File::open(list)?.take((MAX_MIB << 20) + 1), String::new());
    let read = file.read_to_string(&mut text);
    if file.limit() == 0 {
        return Err(refuse(format!("it is over {MAX_MIB} MiB")));
    }
    read.map_err(|error| refuse(error.to_string()))?;

    let mut jobs = BTreeSet::new();
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    for (number, line) in lines.filter(|(_, it)| !it.is_empty() && !it.starts_with('#')) {
        let origin = match line.parse().map_err(|it| refuse(format!("line {number}: {it}")))? {
            // The folder is the workers', and need not exist on this machine.
            Origin::Folder(path) => Origin::Folder(std::path::absolute(path)?.iter().collect()),
            url @ Origin::Url(_) => url,
        };
        jobs.insert(Job::new(campaign, origin.to_string())?);
    }
    if jobs.is_empty() {
        return Err(refuse("it names no repository".into()));
    }
    Ok(jobs.into_iter().collect())
}
