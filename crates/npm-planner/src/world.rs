//! What the planner is given, and what it asks for.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use model::{AdvisorySet, FindingKey, PackageId, PackageName, Steering, Version};
use npm_graph::{Catalog, Cooldown, Project};

/// Everything that decides a plan.
#[derive(Debug, Clone, Copy)]
pub struct World<'a> {
    /// The untouched project.
    pub project: &'a Project,
    /// The packuments fetched so far.
    pub catalog: &'a Catalog,
    /// The advisories looked up so far.
    pub advisories: &'a AdvisorySet,
    /// What a move may do.
    pub policy: &'a Policy,
}

/// What a move may do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Policy {
    /// Whether a package may leave its compatible line.
    pub allow_major: bool,
    /// The date that releases' ages are counted to.
    pub now: Timestamp,
    /// How old a release must be before it is locked.
    pub min_release_age: SignedDuration,
    /// The Node that runs the gates, if it is known.
    pub node: Option<Version>,
}

/// What a plan must or may do, beyond what its [`Policy`] says. The default adds nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Whether the project's own manager is too old to read an override.
    pub forbids_overrides: bool,
    /// How long the project's own manager makes a release wait. The longer wait counts.
    pub cooldown: Cooldown,
    /// What the user has decided about particular packages.
    pub steering: Steering,
    /// Whether a fix may gain lesser findings than it clears.
    pub allows_tradeoffs: bool,
    /// The findings that the project would ignore if it had them. They block no release.
    pub ignored: BTreeSet<FindingKey>,
    /// Whether a breaking upgrade takes the lowest release even if it was soon replaced. Recorded
    /// repairs name that release.
    pub keeps_lowest_major: bool,
    /// The releases that are a risk while they are young, each with the end of its wait.
    pub risky: BTreeMap<PackageId, Timestamp>,
}

/// Data to fetch before calling again. It lists all that one call found missing, so fetch it
/// concurrently.
#[derive(Debug, Clone, Default, PartialEq, Eq, thiserror::Error)]
#[error("{} packuments and the advisories of {} packages are needed", packuments.len(), advisories.len())]
pub struct Missing {
    /// Packages to add to the catalog. Add an empty packument for one that the registry lacks.
    pub packuments: BTreeSet<PackageName>,
    /// Packages whose advisories to look up.
    pub advisories: BTreeSet<PackageName>,
}

impl Missing {
    /// Returns `answer` if nothing was missing. An answer from incomplete data is discarded.
    pub(crate) fn unless_any<T>(self, answer: T) -> Result<T, Self> {
        if self.packuments.is_empty() && self.advisories.is_empty() {
            Ok(answer)
        } else {
            Err(self)
        }
    }
}
