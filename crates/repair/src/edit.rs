//! Edits as a model writes them, and as they are applied.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One replacement in one file, as a model wrote it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub(crate) file: String,
    pub(crate) find: String,
    pub(crate) replace: String,
}

/// Edits that passed every guard. Only [`vet`](crate::vet) makes one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub(crate) edits: Vec<Edit>,
    pub(crate) splices: Vec<Splice>,
}

/// New text for some bytes of a file as it is saved.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Splice {
    pub(crate) path: String,
    pub(crate) bytes: Range<usize>,
    pub(crate) text: String,
}

impl Splice {
    /// Two that only meet count too, since their texts would join into something unvetted.
    pub(crate) fn touches(&self, other: &Self) -> bool {
        self.path == other.path
            && self.bytes.start <= other.bytes.end
            && other.bytes.start <= self.bytes.end
    }
}

impl Proposal {
    /// The file of each edit.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.splices.iter().map(|splice| splice.path.as_str())
    }
}

/// The new bytes of each file that `proposals` edit, by path.
///
/// Any set of proposals that were vetted against each other can be applied together.
///
/// # Panics
///
/// If `saved` does not give the files that they were vetted against.
pub fn apply<'a>(
    proposals: impl IntoIterator<Item = &'a Proposal>,
    saved: impl Fn(&str) -> Vec<u8>,
) -> BTreeMap<&'a str, Vec<u8>> {
    let mut splices: Vec<_> = proposals.into_iter().flat_map(|it| &it.splices).collect();
    // From the end of a file, so that no splice moves the next.
    splices.sort_by_key(|splice| std::cmp::Reverse(splice.bytes.start));
    let mut files = BTreeMap::new();
    for Splice { path, bytes, text } in splices {
        let file = files.entry(path.as_str()).or_insert_with(|| saved(path));
        file.splice(bytes.clone(), text.bytes());
    }
    files
}
