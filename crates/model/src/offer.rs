//! A fix that a plan did not take, since it is a person's choice.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Finding, FindingKey, Move, Notice, PackageName, Strategy};

/// The one step that does most for a locked copy whose findings are left, and what it costs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Offer {
    /// The findings that it would clear.
    pub clears: BTreeSet<FindingKey>,
    /// The lesser findings that it would bring in.
    pub gains: Vec<Finding>,
    /// Its moves, from the versions that the project has after the plan.
    pub moves: Vec<Move>,
    /// How many locked versions it would add, plus how many it would remove.
    pub versions_changed: usize,
    /// Why the young releases that it would bring in are a risk.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub risks: Vec<Notice>,
}

impl Offer {
    /// The moves that leave their package's compatible line.
    pub fn breaking_moves(&self) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(|it| it.strategy >= Strategy::Major)
    }

    /// The packages of those moves.
    pub fn majors(&self) -> BTreeSet<&PackageName> {
        self.breaking_moves().map(|it| &it.package).collect()
    }
}
