//! A model's edits for some upgrades, and how they join a patch. It is pure.

use model::{Move, Strategy};
use repair::{Example, Proposal, Symptom};
use serde::{Deserialize, Serialize};
use worktree::Snapshot;

use crate::{Fix, Written};

/// Edits that passed the guards. They stand or fall with their upgrades.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Edited {
    pub(super) upgrades: Vec<Move>,
    pub(super) symptom: Symptom,
    pub(super) proposal: Proposal,
}

impl Edited {
    /// Whether `fixes` make all of its upgrades.
    pub(crate) fn is_for(&self, fixes: &[impl Fix]) -> bool {
        are_made(&self.upgrades, fixes)
    }

    pub(super) fn as_example(&self) -> Example {
        Example::new(&self.upgrades, &self.symptom, &self.proposal)
    }
}

pub(super) fn are_made(upgrades: &[Move], fixes: &[impl Fix]) -> bool {
    upgrades.iter().all(|upgrade| fixes.iter().any(|fix| is_among(upgrade, fix.moves())))
}

/// By whichever strategy.
pub(super) fn is_among(one: &Move, moves: &[Move]) -> bool {
    moves.iter().any(|it| (&it.package, &it.from, &it.to) == (&one.package, &one.from, &one.to))
}

/// Adds `edited` to what the plugin wrote, and marks the moves that it repairs.
///
/// The edits are made to the snapshot, so no code of the project's has a hand in them.
pub(crate) fn with_edits<T>(
    mut written: Written<T>,
    edited: &[Edited],
    snapshot: &Snapshot,
) -> Written<T> {
    const VETTED: &str = "the guards pass only edits to files of the run's snapshot";
    let saved = |path: &str| snapshot.read(path).expect(VETTED).to_vec();
    for (path, bytes) in repair::apply(edited.iter().map(|it| &it.proposal), saved) {
        written.changes.write(path.parse().expect(VETTED), bytes);
    }
    for made in &mut written.moves {
        if edited.iter().any(|it| is_among(made, &it.upgrades)) {
            made.strategy = Strategy::Repair;
        }
    }
    written
}
