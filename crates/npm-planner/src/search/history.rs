//! What earlier attempts and earlier fixes forbid a search to do.

use std::collections::{BTreeMap, BTreeSet};

use model::{AdvisoryId, FindingKey, Obstacle, PackageId};

use crate::fix::{Fix, RuledOut, Step};
use crate::ranges::line;

/// After this many refusals of one kind of move, the version is not what the manager objects to.
const MAX_REFUSALS: usize = 3;

/// How far a search keeps from the fixes that were ruled out. Each is tried after the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stance {
    /// Take none of their steps, nor a breaking one that goes as far.
    Avoid,
    /// Take them in another combination, and for a breaking step the newest release of its line.
    Vary,
    /// Take a failed fix again.
    Repeat,
}

pub(crate) struct History<'h> {
    pub(crate) ruled_out: &'h RuledOut,
    pub(crate) stance: Stance,
    /// The fixes planned so far.
    pub(crate) fixes: Vec<Fix>,
    /// The targets that those clear.
    cleared: BTreeMap<&'h PackageId, BTreeSet<&'h AdvisoryId>>,
}

impl<'h> History<'h> {
    pub(crate) fn new(ruled_out: &'h RuledOut) -> Self {
        Self { ruled_out, stance: Stance::Avoid, fixes: Vec::new(), cleared: BTreeMap::new() }
    }

    pub(crate) fn note_cleared(&mut self, finding: &'h FindingKey) {
        self.cleared.entry(&finding.package).or_default().insert(&finding.advisory);
    }

    pub(crate) fn is_cleared(&self, package: &PackageId, advisory: &AdvisoryId) -> bool {
        self.cleared.get(package).is_some_and(|cleared| cleared.contains(advisory))
    }

    /// Whether a breaking step like this one failed, so that the next patch would fail too.
    pub(crate) fn calls_for_newest(&self, step: &Step) -> bool {
        let mut failed = self.ruled_out.failed.iter().flat_map(|fix| &fix.steps);
        self.stance == Stance::Vary && step.is_breaking() && failed.any(|it| it.is_like(step))
    }

    /// Whether `step` may follow the steps that its search has `taken`.
    pub(crate) fn permit(&self, step: &Step, taken: &[Step]) -> Result<(), Obstacle> {
        let RuledOut { refused, failed } = self.ruled_out;
        let completes = |fix: &Fix| {
            let so_far = || self.fixes.iter().flat_map(|it| &it.steps).chain(taken).chain([step]);
            fix.steps.iter().any(|it| it.repeats(step))
                && fix.all_steps().all(|old| so_far().any(|new| new.repeats(old)))
        };
        let is_alike = |fix: &&Fix| fix.steps.iter().any(|it| it.is_like(step));
        let is_refused = refused.iter().any(completes)
            || refused.iter().filter(is_alike).count() >= MAX_REFUSALS
            || self.stance == Stance::Avoid
                && refused.iter().flat_map(|fix| &fix.steps).any(|it| it.repeats(step));
        if is_refused {
            let detail = format!("{}@{} could not be locked", step.package, step.to);
            return Err(Obstacle::Refused { detail });
        }
        let has_failed = match self.stance {
            Stance::Avoid => failed.iter().any(|fix| is_suspect(fix, step)),
            Stance::Vary => failed.iter().any(completes),
            Stance::Repeat => false,
        };
        // The last stance permits it, so this reason is never the one told.
        if has_failed { Err(Obstacle::NoFix) } else { Ok(()) }
    }
}

/// Whether `step` may be why `failed` failed. Where that was breaking, its breaking steps are.
fn is_suspect(failed: &Fix, step: &Step) -> bool {
    let mut breaking = failed.steps.iter().filter(|it| it.is_breaking()).peekable();
    if breaking.peek().is_none() {
        return failed.steps.iter().any(|it| it.repeats(step));
    }
    breaking.any(|it| it.is_like(step) && line(&step.to) >= line(&it.to))
}
