//! Why a release is in the project, and what would free it.

use model::{Finding, Move, Obstacle, PackageId};

/// One dependent's hold on a release.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    /// A shortest path from the project's own package to the dependent.
    pub path: Vec<String>,
    /// What the dependent asks for.
    pub spec: String,
    /// Whether that excludes every release without the findings.
    pub blocks: bool,
}

/// What it takes to clear some findings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// These moves would clear them.
    Moves(Vec<Move>),
    /// No move would.
    Blocked(Obstacle),
}

/// The story of one locked release.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Explanation {
    /// The release.
    pub package: PackageId,
    /// Who asks for it.
    pub requests: Vec<Request>,
    /// Its findings, grouped by what would clear them.
    pub remedies: Vec<(Vec<Finding>, Remedy)>,
}
