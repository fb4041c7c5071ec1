//! Why a search failed, and which of several reasons to tell.

use model::Obstacle;

use crate::library::Stop;

/// Why one way of freeing a link failed.
#[derive(Debug, Clone)]
pub(crate) enum Setback {
    /// Data is missing, so there is no point in trying another way yet.
    Unknown,
    Blocked(Rank, Box<Obstacle>),
}

/// When every way fails, the highest reason is the one told: the nearest to having a remedy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    NoFix,
    Incidental,
    Unsuitable,
    Unreachable,
    /// Breaking moves are in the reverse of the order in which they would be tried.
    OverrideAncestor,
    OverrideCopy,
    BumpDirect,
    HeldByProject,
    Waiting,
    Refused,
}

impl Setback {
    pub(crate) fn rank(&self) -> Rank {
        if let Self::Blocked(rank, _) = self { *rank } else { Rank::NoFix }
    }

    pub(crate) fn obstacle(&self) -> Option<&Obstacle> {
        if let Self::Blocked(_, obstacle) = self { Some(obstacle) } else { None }
    }

    pub(crate) fn needs_major(&self) -> bool {
        matches!(self.obstacle(), Some(Obstacle::NeedsMajor { .. }))
    }

    /// Keeps the more telling of the two, or fails if the search must wait for data.
    pub(crate) fn absorb(&mut self, other: Self) -> Result<(), Self> {
        match other {
            Self::Unknown => return Err(other),
            Self::Blocked(rank, _) if rank > self.rank() => *self = other,
            Self::Blocked(..) => {}
        }
        Ok(())
    }
}

impl From<Obstacle> for Setback {
    fn from(obstacle: Obstacle) -> Self {
        let rank = match obstacle {
            Obstacle::NoFix | Obstacle::OnlyOlder { .. } | Obstacle::OnlyPrerelease { .. } => {
                Rank::NoFix
            }
            Obstacle::Unpublished { .. } | Obstacle::Extraneous | Obstacle::SearchLimit => {
                Rank::Incidental
            }
            Obstacle::WouldAddFinding { .. } | Obstacle::NeedsNewerNode { .. } => Rank::Unsuitable,
            Obstacle::BlockedByPeer { .. }
            | Obstacle::Bundled { .. }
            | Obstacle::Unmovable { .. } => Rank::Unreachable,
            Obstacle::NeedsMajor { .. } => Rank::BumpDirect,
            Obstacle::BlockedByOverride { .. }
            | Obstacle::Patched
            | Obstacle::BlockedByPatch { .. } => Rank::HeldByProject,
            Obstacle::TooNew { .. } => Rank::Waiting,
            Obstacle::Refused { .. } | Obstacle::BrokeCheck { .. } => Rank::Refused,
        };
        Self::Blocked(rank, Box::new(obstacle))
    }
}

impl From<Stop> for Setback {
    fn from(stop: Stop) -> Self {
        stop.into_obstacle().map_or(Self::Unknown, Self::from)
    }
}
