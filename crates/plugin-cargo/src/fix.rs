//! The unit of a plan, as runs store it. It is pure.

use std::collections::BTreeSet;

use model::{FindingKey, Move, PackageId, PackageName, Strategy, Version};
use serde::{Deserialize, Serialize};

use crate::lockfile::{Locked, Lockfile};

/// Raises one locked copy to at least `to`.
///
/// It does nothing once the copy is gone or high enough, so the steps of several fixes combine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) from: PackageId,
    pub(crate) to: Version,
    pub(crate) strategy: Strategy,
    pub(crate) action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    /// Raises the copy in the lockfile, if its dependents admit that.
    Lock,
    /// First raises the project's own requirements that exclude `to`.
    Require,
    /// Applies only if a new parent takes the copy to the line of `to`.
    Follow,
}

impl Step {
    pub(crate) fn goal(&self) -> PackageId {
        PackageId { name: self.from.name.clone(), version: self.to.clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fix {
    /// Each dependent's step comes before its dependency's.
    pub(crate) steps: Vec<Step>,
    pub(crate) clears: BTreeSet<FindingKey>,
    pub(crate) moves: Vec<Move>,
    pub(crate) brings: BTreeSet<PackageName>,
}

impl remediation::Fix for Fix {
    fn clears(&self) -> &BTreeSet<FindingKey> {
        &self.clears
    }

    fn moves(&self) -> &[Move] {
        &self.moves
    }

    fn is_breaking(&self) -> bool {
        self.steps.iter().any(|it| it.strategy == Strategy::Major)
    }

    fn brings(&self) -> Vec<&PackageName> {
        self.brings.iter().collect()
    }
}

/// The moves that `steps` came to, with those that Cargo made along with them.
pub(crate) fn moves(steps: &[Step], before: &Lockfile, after: &Lockfile) -> Vec<Move> {
    let moved = |(old, new): (&Locked, &Locked)| {
        let own = steps.iter().filter(|it| it.from == old.id && new.is_in_line_of(&it.goal()));
        let strategy = match own.map(|it| it.strategy).max() {
            Some(strategy) => strategy,
            None if new.is_in_line_of(&old.id) => Strategy::Relock,
            // One dependent took another copy, and this line stays for the rest.
            None if after.releases().any(|it| it.is_in_line_of(&old.id)) => return None,
            None => Strategy::Bump,
        };
        let (from, to) = (old.id.version.clone(), new.id.version.clone());
        Some(Move { package: old.id.name.clone(), from, to, strategy })
    };
    after.successors(before).into_iter().filter_map(moved).collect()
}

/// The `moves` of several fixes, with only the highest of those that take one copy to one line.
pub(crate) fn merged(mut moves: Vec<Move>) -> Vec<Move> {
    moves.sort_by(|a, b| b.cmp(a));
    moves.dedup_by(|lower, it| {
        lower.old_release() == it.old_release() && lower.to.is_compatible_with(&it.to)
    });
    moves.reverse();
    moves
}
