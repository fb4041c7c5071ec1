//! Packages that must move together: peers, and families that are released in lockstep.

use model::{Obstacle, PackageId};
use npm_graph::Spec;

use super::{Outcome, Reach, Search, Setback, Wanted};
use crate::fix::Step;
use crate::library::requirement;
use crate::ranges::pins;
use crate::sketch::{Conflict, LinkId, Mark, SlotId};

impl<'a> Search<'_, 'a> {
    /// Moves what must follow `step`, which was applied at `mark`.
    pub(super) fn bring_companions(&mut self, mark: Mark, step: &Step, reach: Reach) -> Outcome {
        if std::mem::replace(&mut self.is_settling, true) {
            return Ok(());
        }
        // Companions are reached by their own paths, which may cross those being climbed.
        let evicting = std::mem::take(&mut self.evicting);
        let outcome = self.settle_peers(mark, reach).and_then(|()| self.rejoin_family(mark, step));
        (self.evicting, self.is_settling) = (evicting, false);
        outcome
    }

    fn settle_peers(&mut self, mark: Mark, reach: Reach) -> Outcome {
        while let Some(conflict) = self.sketch.new_conflict(mark, self.untouched) {
            let mut setback = Setback::from(Obstacle::from(conflict.clone()));
            if reach == Reach::Relock {
                return Err(setback);
            }
            let Err(of_host) = self.move_host(&conflict, reach) else { continue };
            setback.absorb(of_host)?;
            let Err(of_plugin) = self.move_plugin(&conflict, reach) else { continue };
            setback.absorb(of_plugin)?;
            return Err(setback);
        }
        Ok(())
    }

    /// Provides a newer peer that the plugin accepts.
    fn move_host(&mut self, conflict: &Conflict, reach: Reach) -> Outcome {
        let sketch = &*self.sketch;
        let candidates = sketch.library.candidates(&self.package(conflict.host)?.name)?;
        let accepted =
            candidates.iter().map(|it| it.version).filter(|it| conflict.range.admits(it));
        let wanted = Wanted { versions: accepted.collect(), is_flawed: false };
        let link = self.link_to(conflict.host, |link| {
            let is_provision = sketch.provides_for(link.owner, conflict.plugin)
                || sketch[link.owner].is_workspace();
            (sketch.is_peer(link) || !is_provision, !is_provision, link.owner != conflict.plugin)
        })?;
        self.move_companion(link, &wanted, reach)
    }

    /// Moves the plugin to a release that accepts the peer it is given.
    fn move_plugin(&mut self, conflict: &Conflict, reach: Reach) -> Outcome {
        let sketch = &*self.sketch;
        let given = &self.package(conflict.host)?.version;
        let candidates = sketch.library.candidates(&conflict.required_by.name)?;
        let accepting = candidates.iter().filter(|candidate| {
            requirement(candidate.release, &conflict.peer, npm_graph::EdgeKind::Peer)
                .is_none_or(|asked| !asked.kind.is_peer() || asked.spec.admits(given))
        });
        let wanted =
            Wanted { versions: accepting.map(|it| it.version).collect(), is_flawed: false };
        let link = self.link_to(conflict.plugin, |link| {
            (sketch.is_peer(link), !sketch.provides_for(link.owner, conflict.host))
        })?;
        self.move_companion(link, &wanted, reach)
    }

    /// A companion with nowhere to go is no reason to climb to its ancestors.
    fn move_companion(&mut self, link: LinkId, wanted: &Wanted<'a>, reach: Reach) -> Outcome {
        let current = self.package(self.sketch[link].target.ok_or(Obstacle::NoFix)?)?;
        wanted.newer_than(&current.version).next().ok_or(Obstacle::NoFix)?;
        self.free(link, wanted, reach)
    }

    /// Where the step split a family, whose members pin each other at one shared version, moves the
    /// members that stayed behind. Two copies of such a family's core seldom work together.
    fn rejoin_family(&mut self, mark: Mark, step: &Step) -> Outcome {
        let sketch = &*self.sketch;
        let is_pinned = |slot: SlotId| {
            let Some(member) = sketch[slot].movable() else { return false };
            sketch[slot].dependents.iter().any(|&link| {
                let range = sketch.declared(link).and_then(Spec::range);
                sketch[link.owner].package().is_some_and(|it| it.version == member.version)
                    && range.is_some_and(|range| pins(range, &member.version))
            })
        };
        let is_at = |slot: SlotId, is_version: &dyn Fn(&PackageId) -> bool| {
            sketch[slot].alive && sketch[slot].movable().is_some_and(is_version)
        };
        let moved = sketch.born_since(mark).filter(|&it| is_at(it, &|it| it.version == step.to));
        let behind: Vec<SlotId> = moved
            .filter(|&member| is_pinned(member))
            .flat_map(|member| sketch[member].forebears.keys().copied())
            .filter(|&old| is_at(old, &|it| step.from.contains(&it.version)))
            .collect();
        let reach = if step.is_breaking() { Reach::BreakingBump } else { Reach::Bump };
        for old in behind {
            let candidates = self.sketch.library.candidates(&self.package(old)?.name)?;
            let same = candidates.iter().map(|it| it.version).filter(|it| **it == step.to);
            let wanted = Wanted { versions: same.collect(), is_flawed: false };
            let rejoined = self.atomically(|search| {
                let mark = search.sketch.mark();
                search.evict(old, &wanted, reach)?;
                search.settle_peers(mark, reach)
            });
            // A family that cannot be rejoined is the gates' to judge.
            if let Err(Setback::Unknown) = rejoined {
                return rejoined;
            }
        }
        Ok(())
    }

    fn package(&self, slot: SlotId) -> Result<&PackageId, Obstacle> {
        self.sketch[slot].package().ok_or(Obstacle::NoFix)
    }

    /// The link to `slot` that ranks lowest.
    fn link_to<K: Ord>(
        &self,
        slot: SlotId,
        rank: impl Fn(LinkId) -> K,
    ) -> Result<LinkId, Obstacle> {
        self.sketch[slot]
            .dependents
            .iter()
            .copied()
            .min_by_key(|&link| rank(link))
            .ok_or(Obstacle::NoFix)
    }
}
