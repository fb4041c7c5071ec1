//! `advisories sync` and `clean`, for people.

use crate::words::count;

/// What the synced index holds. `updated` is `None` after a whole download.
pub fn synced(records: usize, updated: Option<usize>) -> String {
    let change = updated.map(|updated| format!(", {updated} of them new or changed"));
    format!("The index holds {}{}.\n", count(records, "record"), change.unwrap_or_default())
}

/// What was reclaimed.
pub fn cleaned(runs: usize, bytes: u64) -> String {
    format!("Removed {}, and freed {} MB in all.\n", count(runs, "run"), bytes.div_ceil(1_000_000))
}
