//! Why a finding was left.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Gate, Move, PackageId, PackageName, Range, Version};

/// What keeps a finding from being fixed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// No newer release is free of the flaw, and no ancestor drops the package.
    NoFix,
    /// The only newer releases without the flaw are prereleases.
    OnlyPrerelease {
        /// The lowest of them.
        release: PackageId,
    },
    /// Only a downgrade within the compatible line would clear it, and that is a person's decision.
    OnlyOlder {
        /// The newest release without the flaw.
        release: PackageId,
    },
    /// The registry has no release that a move needs.
    Unpublished {
        /// The package that it lacks.
        package: PackageName,
    },
    /// Only a breaking move frees it.
    NeedsMajor {
        /// The package that must leave its compatible line.
        package: PackageId,
        /// The lowest release that would do.
        to: Version,
    },
    /// One of the project's own overrides holds the version.
    BlockedByOverride {
        /// The override, as the project wrote it.
        selector: String,
    },
    /// A peer requirement excludes every safe release.
    BlockedByPeer {
        /// The package that states the requirement.
        required_by: PackageId,
        /// The peer that it names.
        peer: PackageName,
        /// The versions that it accepts.
        range: Range,
    },
    /// Every safe release needs a newer Node.
    NeedsNewerNode {
        /// The lowest safe release.
        release: PackageId,
        /// What its `engines.node` asks for.
        node: Range,
    },
    /// The safe release is younger than the minimum release age.
    TooNew {
        /// The release that must wait.
        release: PackageId,
        /// When it is old enough.
        until: Timestamp,
    },
    /// The copy ships inside another package's tarball.
    Bundled {
        /// The package that bundles it.
        inside: PackageId,
    },
    /// The project patches this very version, and a move would lose the patch.
    Patched,
    /// The fix would move or drop another release, which the project patches.
    BlockedByPatch {
        /// The patched release.
        package: PackageId,
    },
    /// It is asked for in a way that no move may change: by a tag, by a git or file dependency, or
    /// by the project's own peer range. It also stands for a [hold](Self::held), a
    /// [lack of evidence](Self::unproven) and an [old toolchain](Self::needs_toolchain).
    Unmovable {
        /// The package or workspace that asks.
        dependent: String,
        /// What it asks for.
        request: String,
    },
    /// Nothing depends on it, so the manager's next install drops it from the lockfile.
    Extraneous,
    /// The search for a fix reached its limit.
    SearchLimit,
    /// Every release that clears it brings in a finding that the project does not have.
    WouldAddFinding {
        /// The release that would come in.
        package: PackageId,
    },
    /// The package manager did not write the planned move.
    Refused {
        /// What it said, or what it wrote instead.
        detail: String,
    },
    /// The moves that clear it failed a gate.
    BrokeCheck {
        /// The gate that failed.
        gate: Gate,
        /// The moves that were tried last.
        moves: Vec<Move>,
    },
}

/// The dependent of a hold. No package or workspace is written like this.
const STEERING: &str = "(steering)";
/// Likewise for a lack of evidence.
const EVIDENCE: &str = "(evidence)";
/// Likewise for a toolchain that is too old.
const TOOLCHAIN: &str = "(toolchain)";

impl Obstacle {
    /// The [steering](crate::Steering) allows no release but `release`.
    ///
    /// Programs match on every variant, so this is a kind of [`Unmovable`](Self::Unmovable).
    pub fn held(release: &PackageId) -> Self {
        Self::Unmovable { dependent: STEERING.to_owned(), request: release.to_string() }
    }

    /// The fix is a breaking upgrade to `release`, and the checks were not seen to load that.
    pub fn unproven(release: &PackageId) -> Self {
        Self::Unmovable { dependent: EVIDENCE.to_owned(), request: release.to_string() }
    }

    /// The fix needs `release`, and that needs `toolchain`, such as `Rust 1.88`, which is newer
    /// than the project supports.
    pub fn needs_toolchain(release: &PackageId, toolchain: &str) -> Self {
        Self::Unmovable {
            dependent: TOOLCHAIN.to_owned(),
            request: format!("{release} {toolchain}"),
        }
    }

    /// The release and the toolchain, if it was made by [`needs_toolchain`](Self::needs_toolchain).
    pub fn needed_toolchain(&self) -> Option<(&str, &str)> {
        match self {
            Self::Unmovable { dependent, request } if dependent == TOOLCHAIN => {
                request.split_once(' ')
            }
            _ => None,
        }
    }

    /// The release that it names, if it was made by [`unproven`](Self::unproven).
    pub fn unproven_release(&self) -> Option<&str> {
        match self {
            Self::Unmovable { dependent, request } if dependent == EVIDENCE => Some(request),
            _ => None,
        }
    }

    /// The release that it names, if it was made by [`held`](Self::held).
    pub fn held_at(&self) -> Option<&str> {
        match self {
            Self::Unmovable { dependent, request } if dependent == STEERING => Some(request),
            _ => None,
        }
    }
}
