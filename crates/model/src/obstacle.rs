//! Why a finding was left.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Gate, Move, PackageId, PackageName, Range, Version};

/// What keeps a finding from being fixed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// No published release is free of the flaw, and no ancestor drops the package.
    NoFix,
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
