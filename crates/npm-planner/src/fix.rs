//! Plans, and the rewrites that they are made of.
//!
//! Runs store these, so the serialized names are fixed.

use std::collections::BTreeSet;

use model::{AdvisoryId, FindingKey, Move, Obstacle, PackageName, Strategy, Version};
use serde::{Deserialize, Serialize};

/// What to do about each targeted finding.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The fixes, in the order in which they apply. Each target that is cleared is in exactly one.
    pub fixes: Vec<Fix>,
    /// The targets that no fix clears, each with the reason.
    pub left: Vec<(FindingKey, Obstacle)>,
}

/// Moves that are kept or dropped together: the unit of bisection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fix {
    pub(crate) clears: BTreeSet<FindingKey>,
    pub(crate) moves: Vec<Move>,
    /// The rewrites of earlier fixes that this one needs, so that it also applies without them.
    #[serde(rename = "borrowed")]
    pub(crate) prerequisites: Vec<Rewrite>,
    #[serde(rename = "steps")]
    pub(crate) rewrites: Vec<Rewrite>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) gains: BTreeSet<FindingKey>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) brings: BTreeSet<PackageName>,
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

    /// The lesser findings that it trades for those that it clears.
    pub fn gains(&self) -> &BTreeSet<FindingKey> {
        &self.gains
    }

    /// The packages of which it adds a release, besides those that it moves.
    pub fn brings(&self) -> &BTreeSet<PackageName> {
        &self.brings
    }

    /// Whether it takes a package out of its compatible line.
    pub fn is_breaking(&self) -> bool {
        self.all_rewrites().any(Rewrite::is_breaking)
    }

    pub(crate) fn all_rewrites(&self) -> impl Iterator<Item = &Rewrite> {
        self.prerequisites.iter().chain(&self.rewrites)
    }
}

/// The fixes that earlier attempts could not deliver.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuledOut {
    /// Fixes that the manager did not write. They are never planned again.
    pub refused: Vec<Fix>,
    /// Fixes that failed a gate. They are repeated only where there is no other candidate.
    pub failed: Vec<Fix>,
}

/// Redirects the edges that lead to a version in `from` to the version `to`, where their range
/// admits it or `force` covers them.
///
/// It names versions and not nodes, so it applies after any subset of the earlier rewrites.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Rewrite {
    pub(crate) package: PackageName,
    /// The current version, and the versions that earlier fixes replaced with it.
    pub(crate) from: BTreeSet<Version>,
    pub(crate) to: Version,
    pub(crate) force: Force,
    pub(crate) strategy: Strategy,
    /// For a tradeoff: the flaws that new releases may have, although the old ones had not.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) accepts: Accepted,
}

/// Flaws, each with its package.
pub(crate) type Accepted = BTreeSet<(PackageName, AdvisoryId)>;

/// Which edges a rewrite moves although their range excludes the new version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Force {
    None,
    /// The project's own, by raising their ranges.
    Manifests,
    /// Those of this package, by overriding them.
    Parent(PackageName),
}

impl Rewrite {
    pub(crate) fn is_breaking(&self) -> bool {
        self.strategy >= Strategy::Major
    }

    pub(crate) fn moves_same_copy(&self, other: &Self) -> bool {
        self.package == other.package && !self.from.is_disjoint(&other.from)
    }

    /// Whether both move the same copy with the same `force`, to any version.
    pub(crate) fn is_similar(&self, other: &Self) -> bool {
        self.moves_same_copy(other) && self.force == other.force
    }

    /// Whether both also move it to the same version.
    pub(crate) fn repeats(&self, other: &Self) -> bool {
        self.is_similar(other) && self.to == other.to
    }
}
