//! What a model is asked, and the digest by which a cassette knows it.

use std::fmt;

use model::{Finding, Move};
use serde::{Deserialize, Serialize};
use vocab::Digest;

use crate::text::clipped;
use crate::{Reply, Source, Symptom};

/// Cassettes are keyed by it, so what it covers can never change.
const DIGEST_FORMAT: u32 = 1;

const MOST_FILES: usize = 20;
const MOST_SOURCE_BYTES: usize = 96 << 10;
const MOST_QUOTED_BYTES: usize = 16 << 10;

/// A breaking upgrade that failed a check, and what has been tried.
#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    /// The moves that leave their compatible line.
    pub upgrades: &'a [Move],
    /// What they are made for.
    pub findings: &'a [Finding],
    /// How the project fails with them, and with no edit.
    pub symptom: &'a Symptom,
    /// All of the project's source files.
    pub sources: &'a [Source],
    /// Earlier replies, oldest first.
    pub tries: &'a [Try],
}

/// A reply that did not repair the project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Try {
    pub(crate) reply: String,
    pub(crate) miss: Miss,
}

/// Why a reply did not repair the project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Miss {
    /// It was not applied, for this reason.
    Rejected(String),
    /// It was applied, and a check failed.
    Failed(Symptom),
}

impl Try {
    /// Records what came of `reply`.
    pub fn new(reply: &Reply, miss: Miss) -> Self {
        Self { reply: clipped(&reply.text, MOST_QUOTED_BYTES), miss }
    }

    /// What went wrong.
    pub fn miss(&self) -> &Miss {
        &self.miss
    }
}

/// A clause, such as follows "since".
impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rejected(reason) => f.write_str(reason),
            Self::Failed(symptom) => {
                write!(f, "the {} still failed with the edits", symptom.check())
            }
        }
    }
}

impl<'a> Question<'a> {
    /// Names the request by its upgrades, the check that failed, the call sites and earlier replies.
    ///
    /// Logs, advisories, examples and the prompt's wording are left out. They differ between Node
    /// versions, machines and releases while the problem stays the same.
    #[expect(clippy::missing_panics_doc, reason = "tuples of text always serialise")]
    pub fn digest(&self) -> Digest {
        let upgrades: Vec<_> =
            self.upgrades.iter().map(|it| (&it.package, &it.from, &it.to)).collect();
        let call_sites: Vec<_> = self.call_sites().map(|it| (it.path(), it.text())).collect();
        let replies: Vec<_> = self.tries.iter().map(|it| &it.reply).collect();
        let request = (DIGEST_FORMAT, upgrades, self.symptom.gate, call_sites, replies);
        Digest::of(&serde_json::to_vec(&request).expect("nothing here is a map"))
    }

    /// The upgrades of packages that a source file names. With none, there is nothing to ask.
    pub fn called_upgrades(&self) -> Vec<&'a Move> {
        let is_called = |it: &&Move| self.sources.iter().any(|source| source.names(&it.package));
        self.upgrades.iter().filter(is_called).collect()
    }

    /// The files that the model sees, which alone it may edit.
    ///
    /// They are the call sites and the files that a log names, as far as there is room. Those
    /// that are both come first.
    pub(crate) fn shown(&self) -> Vec<&'a Source> {
        let mut ranked: Vec<_> = (self.sources.iter())
            .map(|source| ((!self.is_call_site(source), !self.is_in_a_log(source)), source))
            .filter(|(rank, _)| *rank != (true, true))
            .collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut room = MOST_SOURCE_BYTES;
        let mut fits =
            |it: &Source| room.checked_sub(it.text().len()).map(|left| room = left).is_some();
        ranked.into_iter().map(|(_, it)| it).filter(|it| fits(it)).take(MOST_FILES).collect()
    }

    fn call_sites(&self) -> impl Iterator<Item = &'a Source> {
        self.sources.iter().filter(|source| self.is_call_site(source))
    }

    fn is_call_site(&self, source: &Source) -> bool {
        self.upgrades.iter().any(|upgrade| source.names(&upgrade.package))
    }

    fn is_in_a_log(&self, source: &Source) -> bool {
        let later = self.tries.iter().filter_map(|it| match &it.miss {
            Miss::Failed(symptom) => Some(symptom),
            Miss::Rejected(_) => None,
        });
        later.chain([self.symptom]).any(|Symptom { log, .. }| {
            // `node_modules/pad/index.js` does not name the project's `index.js`.
            log.match_indices(source.path()).any(|(at, _)| {
                let before = log[..at].strip_suffix("./").unwrap_or(&log[..at]);
                let before = before.strip_suffix("file://").unwrap_or(before);
                !before.ends_with(|c: char| c.is_alphanumeric() || "/._-".contains(c))
            })
        })
    }
}
