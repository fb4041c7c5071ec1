//! The ways in which a written lockfile can fail the second gate.

use model::{PackageId, PackageName, Range};
use npm_graph::{Format, NodeId};
use vocab::plain_line;

use super::Formatting;

/// A change in a lockfile that no move explains.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// The lockfile is in another format.
    #[error("the format changed from {before} to {after}")]
    FormatChanged {
        /// What it was.
        before: Format,
        /// What it is.
        after: Format,
    },
    /// The file is laid out differently.
    #[error("the file's {0} changed")]
    Reformatted(Formatting),
    /// An entry appeared that the plan does not have.
    #[error("{0} was added, and no move explains it")]
    Unexplained(NodeId),
    /// A dependency leads somewhere else than planned.
    #[error("{dependent} was to get {planned}, and got {locked}")]
    NotAsPlanned {
        /// Whose dependency it is.
        dependent: NodeId,
        /// Where it should lead.
        planned: NodeId,
        /// Where it leads.
        locked: NodeId,
    },
    /// A dependency, or a package for another platform, is no longer locked.
    #[error("{dependent} depends on {name}, which is not locked")]
    Unresolved {
        /// Whose dependency it is.
        dependent: NodeId,
        /// The dependency.
        name: PackageName,
    },
    /// A dependency leads to a release that neither its range nor an override admits.
    #[error("{dependent} asks for {}, and got {locked}", plain_line(request))]
    OutOfRange {
        /// Whose dependency it is.
        dependent: NodeId,
        /// What it declares.
        request: String,
        /// Where it leads.
        locked: PackageId,
    },
    /// A manifest asks for something other than planned.
    #[error("the request for {name} in {workspace} is not the planned one")]
    RequestChanged {
        /// Whose manifest it is.
        workspace: NodeId,
        /// The dependency.
        name: PackageName,
    },
    /// The project has an override that it did not have and that is not planned.
    #[error("the override `{}` was added, and no move explains it", plain_line(.0))]
    UnexplainedOverride(String),
    /// A package is given a peer that it does not accept.
    #[error("{required_by} needs {peer}@{range} as a peer, and got {locked}")]
    PeerConflict {
        /// The package that states the requirement.
        required_by: PackageId,
        /// The peer that it names.
        peer: PackageName,
        /// The versions that it accepts.
        range: Range,
        /// What it is given.
        locked: NodeId,
    },
    /// An entry is downloaded from another host than before, or its address is gone.
    #[error("{0} is no longer downloaded from the same registry")]
    HostChanged(NodeId),
    /// An entry's hash changed, or it has none where it had one.
    #[error("the integrity hash of {0} was changed or lost")]
    IntegrityLost(NodeId),
    /// A new release has the address or hash of an old one, which is what would be installed.
    #[error("{new} has the tarball of {old}")]
    Relabelled {
        /// What the entry claims to be.
        new: NodeId,
        /// What it is.
        old: NodeId,
    },
    /// A release that the project patches is gone, or no longer patched.
    #[error("the project's patch of {0} was lost")]
    PatchLost(NodeId),
}
