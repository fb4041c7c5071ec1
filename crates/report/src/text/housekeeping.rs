//! `advisories sync`, `undo` and `clean`, for people.

use super::page::{PLAIN, Page};
use crate::words::{self, count};

/// What the synced index holds, and the sizes of the feeds that were synced with it. `updated` is
/// `None` after a whole download.
pub fn synced(
    records: usize,
    updated: Option<usize>,
    epss: Option<usize>,
    known_exploited: Option<usize>,
) -> String {
    let change = updated.map(|updated| format!(", {updated} of them new or changed"));
    let lines = [
        Some(format!(
            "The index holds {}{}.\n",
            count(records, "record"),
            change.unwrap_or_default()
        )),
        epss.map(|it| format!("EPSS scores {}.\n", count(it, "flaw"))),
        known_exploited.map(|it| format!("CISA lists {} as exploited.\n", count(it, "flaw"))),
    ];
    lines.into_iter().flatten().collect()
}

/// The files that `undo` restored, with the command that would `install` them.
pub fn undone(files: &[String], install: &str) -> String {
    let mut page = Page::default();
    if files.is_empty() {
        page.say(0, PLAIN, "Nothing to undo: the working tree holds no change of this run's.");
    } else {
        let files = words::files(files);
        page.say(0, PLAIN, &format!("Restored {files}. To update the installed packages:"));
        page.command(0, install);
    }
    page.finish()
}

/// What was reclaimed.
pub fn cleaned(runs: usize, bytes: u64) -> String {
    format!("Removed {}, and freed {} MB in all.\n", count(runs, "run"), bytes.div_ceil(1_000_000))
}
