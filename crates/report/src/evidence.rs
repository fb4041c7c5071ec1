//! How far the checks exercised each move, in words.

use model::{Evidence, Move, TestCounts};
use vocab::plain_line;

use crate::{Checks, words};

impl Checks {
    /// The evidence for `moved`.
    pub fn evidence_for(&self, moved: &Move) -> Evidence {
        self.evidence.iter().find(|it| it.moved == *moved).map(|it| it.evidence).unwrap_or_default()
    }

    /// One line that names the breaking moves which the checks never loaded, if there are any.
    pub fn unloaded_majors(&self) -> Option<String> {
        let unloaded = self.evidence.iter().filter(|it| it.evidence == Evidence::NotLoaded);
        let moves: Vec<_> = unloaded.map(|it| it.moved.clone()).filter(Move::is_breaking).collect();
        let named = plain_line(&words::moves(&moves));
        (!moves.is_empty()).then(|| format!("Breaking, and never loaded by the checks: {named}."))
    }

    /// `Evidence for 5 moves: 2 ran changed code, 3 not loaded.`
    pub(crate) fn evidence_counts(&self) -> Option<String> {
        let kinds = [Evidence::Ran, Evidence::Loaded, Evidence::NotLoaded, Evidence::Unknown];
        let counts = kinds.into_iter().filter_map(|kind| {
            let count = self.evidence.iter().filter(|it| it.evidence == kind).count();
            (count > 0).then(|| format!("{count} {}", evidence(kind)))
        });
        let (moves, counts) =
            (words::count(self.evidence.len(), "move"), counts.collect::<Vec<_>>());
        (!counts.is_empty()).then(|| format!("Evidence for {moves}: {}.", counts.join(", ")))
    }

    /// Sorts production moves first, and those with the least evidence first among them.
    pub(crate) fn doubt(&self, moved: &Move) -> Option<(bool, Evidence)> {
        self.evidence.iter().find(|it| it.moved == *moved).map(|it| (it.dev, it.evidence))
    }
}

pub(crate) fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Ran => "ran changed code",
        Evidence::Loaded => "only loaded",
        Evidence::NotLoaded => "not loaded",
        _ => "unknown",
    }
}

/// `41 tests passed and 3 failed.`
pub(crate) fn tests(&TestCounts { passed, failed, .. }: &TestCounts) -> String {
    let failed = if failed > 0 { format!(" and {failed} failed") } else { String::new() };
    format!("{} passed{failed}.", words::count(passed, "test"))
}
