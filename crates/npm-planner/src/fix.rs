//! Plans, and the rewrite rules that they are made of.

use std::collections::BTreeSet;

use model::{FindingKey, Move, Obstacle, PackageName, Strategy, Version};
use serde::{Deserialize, Serialize};

/// What to do about each targeted finding.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The fixes, in the order in which they apply. Each target that is cleared is in exactly one.
    pub fixes: Vec<Fix>,
    /// The other targets, each with what is in its way.
    pub left: Vec<(FindingKey, Obstacle)>,
}

/// Moves that stand or fall together: the unit of bisection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub(crate) clears: BTreeSet<FindingKey>,
    pub(crate) moves: Vec<Move>,
    /// The steps of earlier fixes that this one builds on, so that it also works without them.
    pub(crate) borrowed: Vec<Step>,
    pub(crate) steps: Vec<Step>,
}

impl Fix {
    /// The targets that it clears and no earlier fix of its plan does.
    pub fn clears(&self) -> &BTreeSet<FindingKey> {
        &self.clears
    }

    /// What it moves in the untouched project.
    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    /// Whether it takes a package out of its compatible line.
    pub fn is_breaking(&self) -> bool {
        self.all_steps().any(Step::is_breaking)
    }

    pub(crate) fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.borrowed.iter().chain(&self.steps)
    }
}

/// What earlier attempts learned.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuledOut {
    /// Fixes that the manager did not write. They are never planned again.
    pub refused: Vec<Fix>,
    /// Fixes that failed a gate. They are repeated only where there is no other candidate.
    pub failed: Vec<Fix>,
}

/// A rewrite rule: every edge that leads to one of some versions, and may, now leads to another.
///
/// A step names no node of any one graph, so it means something whichever steps came before it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) package: PackageName,
    /// The version being left, and those that it replaced, which are there without earlier fixes.
    pub(crate) from: BTreeSet<Version>,
    pub(crate) to: Version,
    pub(crate) force: Force,
    pub(crate) strategy: Strategy,
}

/// Which edges a step moves although their range excludes the new version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Force {
    None,
    /// The project's own, by raising their ranges.
    Manifests,
    /// Those of this package, by overriding them.
    Parent(PackageName),
}

impl Step {
    pub(crate) fn is_breaking(&self) -> bool {
        self.strategy >= Strategy::Major
    }

    /// Whether both move the same copy by the same means, wherever to.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.package == other.package
            && self.force == other.force
            && !self.from.is_disjoint(&other.from)
    }

    /// Whether both make the same move.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        self.is_like(other) && self.to == other.to
    }
}
