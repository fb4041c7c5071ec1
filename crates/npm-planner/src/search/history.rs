//! Restricts a search: by its permissions, the fixes of earlier attempts and those planned so far.

use std::collections::{BTreeMap, BTreeSet};

use model::{AdvisoryId, FindingKey, Obstacle, PackageId};

use crate::fix::{Fix, Rewrite, RuledOut};
use crate::ranges::line;

/// The usual [`History::max_work`].
const MAX_WORK: usize = 50_000;
/// After this many refused moves of one copy with one `Force`, no further version is tried.
const MAX_REFUSALS: usize = 3;

/// How a search treats the fixes that were ruled out. The modes are tried in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RetryMode {
    /// Use none of their rewrites, nor a breaking one to the same line or a later one.
    Avoid,
    /// Use their rewrites in another combination, and a breaking one's line again.
    Vary,
    /// Plan a failed fix again.
    Repeat,
}

pub(crate) struct History<'h> {
    pub(crate) ruled_out: &'h RuledOut,
    pub(crate) retry_mode: RetryMode,
    /// Whether every package may leave its line, and not only those that the user named.
    pub(crate) allows_every_major: bool,
    /// The most rewrites and new nodes that one search may try.
    pub(crate) max_work: usize,
    /// The fixes planned so far.
    pub(crate) fixes: Vec<Fix>,
    /// The targets that those clear.
    cleared: BTreeMap<&'h PackageId, BTreeSet<&'h AdvisoryId>>,
}

impl<'h> History<'h> {
    pub(crate) fn new(ruled_out: &'h RuledOut, allows_every_major: bool) -> Self {
        Self {
            ruled_out,
            allows_every_major,
            max_work: MAX_WORK,
            retry_mode: RetryMode::Avoid,
            fixes: Vec::new(),
            cleared: BTreeMap::new(),
        }
    }

    pub(crate) fn note_cleared(&mut self, finding: &'h FindingKey) {
        self.cleared.entry(&finding.package).or_default().insert(&finding.advisory);
    }

    pub(crate) fn is_cleared(&self, package: &PackageId, advisory: &AdvisoryId) -> bool {
        self.cleared.get(package).is_some_and(|cleared| cleared.contains(advisory))
    }

    /// Whether to try the newest release first: a move of the same copy failed, and the next patch
    /// release would probably fail too.
    pub(crate) fn prefers_newest(&self, rewrite: &Rewrite) -> bool {
        let mut failed = self.ruled_out.failed.iter().flat_map(|fix| &fix.rewrites);
        self.retry_mode != RetryMode::Repeat
            && failed.any(|it| it.moves_same_copy(rewrite) && line(&it.to) == line(&rewrite.to))
    }

    /// Refuses `rewrite` if it is ruled out, given those that its search has `taken`.
    pub(crate) fn permit(&self, rewrite: &Rewrite, taken: &[Rewrite]) -> Result<(), Obstacle> {
        let RuledOut { refused, failed } = self.ruled_out;
        let completes = |fix: &Fix| {
            let so_far =
                || self.fixes.iter().flat_map(|it| &it.rewrites).chain(taken).chain([rewrite]);
            fix.rewrites.iter().any(|it| it.repeats(rewrite))
                && fix.all_rewrites().all(|old| so_far().any(|new| new.repeats(old)))
        };
        let is_similar = |fix: &&Fix| fix.rewrites.iter().any(|it| it.is_similar(rewrite));
        let is_refused = refused.iter().any(completes)
            || refused.iter().filter(is_similar).count() >= MAX_REFUSALS
            || self.retry_mode == RetryMode::Avoid
                && refused.iter().flat_map(|fix| &fix.rewrites).any(|it| it.repeats(rewrite));
        if is_refused {
            let detail = format!("{}@{} could not be locked", rewrite.package, rewrite.to);
            return Err(Obstacle::Refused { detail });
        }
        let has_failed = match self.retry_mode {
            RetryMode::Avoid => failed.iter().any(|fix| is_suspect(fix, rewrite)),
            RetryMode::Vary => failed.iter().any(completes),
            RetryMode::Repeat => false,
        };
        // `RetryMode::Repeat` permits it later, so this obstacle is never reported.
        if has_failed { Err(Obstacle::NoFix) } else { Ok(()) }
    }
}

/// Whether `rewrite` may have caused `failed` to fail. In a breaking fix, only the breaking
/// rewrites are suspected.
fn is_suspect(failed: &Fix, rewrite: &Rewrite) -> bool {
    let mut breaking = failed.rewrites.iter().filter(|it| it.is_breaking()).peekable();
    if breaking.peek().is_none() {
        return failed.rewrites.iter().any(|it| it.repeats(rewrite));
    }
    breaking.any(|it| it.is_similar(rewrite) && line(&rewrite.to) >= line(&it.to))
}
