//! Applies a step.

use model::{Obstacle, PackageId, Range, Strategy};

use super::resolve::Resolver;
use super::{Bounds, LinkId, Mark, Sketch, SlotId};
use crate::fix::{Force, Step};
use crate::library::Stop;
use crate::ranges;

impl Sketch<'_> {
    /// Moves every link that the step covers, and leaves the graph whole. On failure nothing changes.
    ///
    /// Peer conflicts are the caller's to look for, since a later step may resolve them.
    pub(crate) fn apply(&mut self, step: &Step) -> Result<(), Stop> {
        self.atomically(|sketch| {
            let mark = sketch.mark();
            let is_covered = |copy: &SlotId| {
                sketch[*copy].movable().is_some_and(|package| step.from.contains(&package.version))
            };
            let covered: Vec<_> = sketch.live_copies(&step.package).filter(is_covered).collect();
            for copy in covered {
                sketch.move_links(copy, step)?;
            }
            sketch.sweep(mark);
            sketch.bind_peers(mark, step.strategy)?;
            sketch.merge_newcomers(mark)?;
            sketch.keep_patches(mark, step)
        })
    }

    /// Applies `steps` if they all work here and make no peer conflict, and says whether it did.
    pub(crate) fn replay(&mut self, steps: &[&Step], untouched: &Self) -> bool {
        let mark = self.mark();
        let works = steps.iter().all(|step| self.apply(step).is_ok())
            && self.new_conflict(mark, untouched).is_none();
        if !works {
            self.roll_back(mark);
        }
        works
    }

    fn move_links(&mut self, old: SlotId, step: &Step) -> Result<(), Stop> {
        let (peers, regular): (Vec<_>, Vec<_>) =
            self.bounds_on(old)?.into_iter().partition(|(link, _)| self.is_peer(*link));
        let mut moving: Vec<(LinkId, Option<Range>)> = Vec::new();
        for (link, bounds) in &regular {
            // The root's links come first, so a range that an override repeats is raised by now.
            let referent = bounds.held_by.and_then(|rule| self.referent(rule));
            let is_raised = |referent| moving.iter().any(|(moved, _)| *moved == referent);
            if bounds.admit(&step.to) || referent.is_some_and(is_raised) {
                moving.push((*link, None));
            } else if let Some(range) = self.forced_range(*link, bounds, step) {
                moving.push((*link, Some(range)));
            }
        }
        // A peer takes what is provided, whether it likes it or not. Left to itself, it may choose.
        let is_withdrawn = moving.len() == regular.len()
            && moving.iter().any(|(link, _)| self[link.owner].is_workspace());
        let follows = |(link, bounds): &&(LinkId, Bounds<'_>)| {
            let is_still_provided = regular.iter().any(|(provider, _)| {
                moving.binary_search_by_key(provider, |(moved, _)| *moved).is_err()
                    && self.provides_for(provider.owner, link.owner)
            });
            is_withdrawn || bounds.admit(&step.to) && !is_still_provided
        };
        let following: Vec<_> =
            peers.iter().filter(follows).map(|(link, _)| (*link, None)).collect();
        moving.extend(following);
        if moving.is_empty() {
            return Ok(());
        }
        if self[old].patched {
            return Err(Obstacle::Patched.into());
        }
        let release = PackageId { name: step.package.clone(), version: step.to.clone() };
        let new = Resolver::new(self).replace(old, &release)?;
        for (link, forced) in moving {
            self.relink(link, new, forced);
        }
        self.inherit(old, new, step.strategy);
        Ok(())
    }

    /// The range that the step writes for a link that does not admit its version, if it forces it.
    fn forced_range(&self, link: LinkId, bounds: &Bounds<'_>, step: &Step) -> Option<Range> {
        let owner = &self[link.owner];
        if bounds.held_by.is_some() || self[link].kind.is_peer() {
            return None;
        }
        match &step.force {
            Force::Manifests if owner.is_workspace() => {
                ranges::raised(self.declared(link)?.range()?, &step.to)
            }
            Force::Parent(parent) if owner.movable()?.name == *parent => ranges::bounded(&step.to),
            _ => None,
        }
    }

    /// Folds each copy that an earlier step brought in into a higher one born since `mark`, where
    /// that serves all its dependents, so that a plan adds one version of a package and not several.
    fn merge_newcomers(&mut self, mark: Mark) -> Result<(), Stop> {
        let merging = self.mark();
        for new in self.born_since(mark).collect::<Vec<_>>() {
            let Some(release) = self[new].movable().cloned() else { continue };
            let is_superseded = |copy: &SlotId| {
                !self.library.world.project.graph.nodes.contains_key(&self[*copy].id)
                    && self[*copy].movable().is_some_and(|it| {
                        it.version < release.version
                            && it.version.is_compatible_with(&release.version)
                    })
                    && self.library.flaws(&release).is_empty()
            };
            for old in self.live_copies(&release.name).filter(is_superseded).collect::<Vec<_>>() {
                let links = self.bounds_on(old)?;
                if links.iter().all(|(_, bounds)| bounds.admit(&release.version)) {
                    for (link, _) in links {
                        self.relink(link, new, None);
                    }
                    self.inherit(old, new, Strategy::Relock);
                }
            }
        }
        self.sweep(merging);
        self.bind_peers(merging, Strategy::Relock)
    }

    /// A patch is written for one version, and managers refuse one that has nothing to apply to.
    fn keep_patches(&self, mark: Mark, step: &Step) -> Result<(), Stop> {
        let is_lost = |slot: SlotId| {
            let was_replaced = |package: &PackageId| {
                let mut heirs = self.live_copies(&package.name);
                heirs.any(|heir| mark.precedes(heir) && self[heir].forebears.contains_key(&slot))
            };
            self[slot].patched
                && (!self[slot].alive || self[slot].package().is_some_and(was_replaced))
        };
        let lost = self.left_since(mark).into_iter().find(|&slot| is_lost(slot));
        match lost.and_then(|slot| self[slot].package()) {
            Some(package) if package.name == step.package => Err(Obstacle::Patched.into()),
            Some(package) => Err(Obstacle::BlockedByPatch { package: package.clone() }.into()),
            None => Ok(()),
        }
    }
}
