//! The ways to take one link off a copy, cheapest first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use model::{Obstacle, PackageId, Strategy, Version};
use npm_graph::{NodeId, Release, Spec};

use super::setback::Rank;
use super::{Outcome, Reach, Search, Setback, Wanted};
use crate::fix::{Force, Step};
use crate::library::{Candidate, real_name, requirement};
use crate::ranges::line;
use crate::sketch::{Bounds, LinkId, SlotId};

/// An ancestor whose move adds and removes more releases than this gives way to an override.
const MAX_BUMP_CHURN: usize = 20;
/// The same for a breaking bump, which has more room since a breaking override is the greater risk.
const MAX_BREAKING_BUMP_CHURN: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Way {
    /// A newer release that the link's range admits.
    Relock,
    /// An older one, in the same line.
    Downgrade,
    /// A newer release in the same line, by changing the range.
    Force,
    /// A release of a later line, by changing the range.
    Break,
    /// Another release of the link's owner.
    Owner,
}

const DIRECT: &[(Way, Reach)] =
    &[(Way::Relock, Reach::Relock), (Way::Force, Reach::Bump), (Way::Break, Reach::BreakingBump)];

const TRANSITIVE: &[(Way, Reach)] = &[
    (Way::Relock, Reach::Relock),
    (Way::Owner, Reach::Bump),
    (Way::Force, Reach::Override),
    (Way::Owner, Reach::Override),
    (Way::Downgrade, Reach::Downgrade),
    (Way::Owner, Reach::BreakingBump),
    (Way::Break, Reach::BreakingOverride),
    (Way::Owner, Reach::BreakingOverride),
];

/// A link that must leave its copy.
struct Tie<'t, 'a> {
    link: LinkId,
    bounds: Bounds<'a>,
    copy: SlotId,
    current: PackageId,
    wanted: &'t Wanted<'a>,
}

impl<'a> Search<'_, 'a> {
    /// Makes `link` lead to a wanted release, or removes its owner.
    pub(super) fn free(&mut self, link: LinkId, wanted: &Wanted<'a>, reach: Reach) -> Outcome {
        let sketch = &*self.sketch;
        let Some((copy, current)) =
            sketch[link].target.and_then(|copy| Some((copy, sketch[copy].package()?.clone())))
        else {
            return Err(Obstacle::NoFix.into());
        };
        let tie = Tie { link, bounds: sketch.bounds(link)?, copy, current, wanted };
        let ways = if sketch[link.owner].is_workspace() { DIRECT } else { TRANSITIVE };
        let mut setback = Setback::from(Obstacle::NoFix);
        for &(way, needs) in ways {
            let outcome = match way {
                Way::Break if !self.sketch.library.world.policy.allow_major => {
                    self.foresee_major(&tie)
                }
                _ if needs > reach => continue,
                Way::Owner => self.evict_owner(&tie, needs),
                _ => self.move_copy(&tie, way, reach),
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(other) => setback.absorb(other)?,
            }
        }
        Err(setback)
    }

    fn move_copy(&mut self, tie: &Tie<'_, 'a>, way: Way, reach: Reach) -> Outcome {
        let mut setback = Setback::from(Obstacle::NoFix);
        for step in self.steps_for(tie, way, reach)? {
            let taken = self.atomically(|search| {
                search.take(&step, reach)?;
                // A peer stays with its provider, whatever its range admits.
                let is_tied = search.sketch[tie.copy].dependents.contains(&tie.link);
                if is_tied { Err(Obstacle::NoFix.into()) } else { Ok(()) }
            });
            match taken {
                Ok(()) => return Ok(()),
                Err(other) => setback.absorb(other)?,
            }
        }
        Err(setback)
    }

    /// Says which breaking move would be tried, without fetching all that it would bring in.
    fn foresee_major(&self, tie: &Tie<'_, 'a>) -> Outcome {
        let library = self.sketch.library;
        let candidates = library.candidates(&tie.current.name)?;
        let mut setback = Setback::from(Obstacle::NoFix);
        for step in self.steps_for(tie, Way::Break, Reach::BreakingOverride)? {
            let Some(candidate) = find(&candidates, &step.to) else { continue };
            let (name, replaced) = (&tie.current.name, Some(&tie.current));
            let vetted = library.vet_flaws(name, candidate, replaced);
            if let Err(obstacle) =
                vetted.and_then(|()| library.vet_engines(name, candidate, replaced))
            {
                setback.absorb(obstacle.into())?;
                continue;
            }
            let rank = match step.force {
                Force::Manifests => Rank::BumpDirect,
                _ if tie.wanted.is_flawed => Rank::OverrideCopy,
                _ => Rank::OverrideAncestor,
            };
            let obstacle = Obstacle::NeedsMajor { package: tie.current.clone(), to: step.to };
            return Err(Setback::Blocked(rank, Box::new(obstacle)));
        }
        Err(setback)
    }

    /// The steps that would move the link this way, best first.
    fn steps_for(&self, tie: &Tie<'_, 'a>, way: Way, reach: Reach) -> Result<Vec<Step>, Setback> {
        let sketch = &*self.sketch;
        let versions = self.versions_for(tie, way, reach);
        if versions.is_empty() {
            return Ok(Vec::new());
        }
        let force = self.force_for(tie, way)?;
        let from = sketch.versions_so_far(tie.copy);
        let step = |to: &Version| {
            let strategy = match (way, &force) {
                (Way::Break, _) => Strategy::Major,
                (_, Force::Parent(_)) => Strategy::Override,
                (_, Force::None) if tie.wanted.is_flawed => Strategy::Relock,
                _ if to.is_compatible_with(&tie.current.version) => Strategy::Bump,
                _ => Strategy::Major,
            };
            let (package, from, force) = (tie.current.name.clone(), from.clone(), force.clone());
            Step { package, from, to: to.clone(), force, strategy }
        };
        let mut steps: Vec<Step> = versions.into_iter().map(step).collect();
        if way == Way::Downgrade || self.history.calls_for_newest(&steps[0]) {
            steps.reverse();
        }

        let candidates = sketch.library.candidates(&tie.current.name)?;
        let mut requests: BTreeMap<String, (Spec, usize)> = BTreeMap::new();
        for spec in sketch.bounds_on(tie.copy)?.into_iter().filter_map(|(_, bounds)| bounds.spec) {
            requests.entry(spec.to_string()).or_insert((spec, 0)).1 += 1;
        }
        let is_direct = sketch[tie.link.owner].is_workspace();
        steps.sort_by_cached_key(|Step { package, to, .. }| {
            let served =
                requests.values().filter(|(spec, _)| spec.admits(to)).map(|(_, links)| links);
            let id = NodeId::Registry(PackageId { name: package.clone(), version: to.clone() });
            let is_new = is_direct || sketch.find(&id).is_none();
            let drawbacks = find(&candidates, to).map(|candidate| {
                sketch.library.drawbacks(
                    candidate,
                    Some(&tie.current),
                    sketch[tie.copy].in_production,
                )
            });
            (line(to), Reverse(served.sum::<usize>()), is_new, drawbacks)
        });
        Ok(steps)
    }

    /// The wanted releases that lie this way, lowest first.
    fn versions_for(&self, tie: &Tie<'_, 'a>, way: Way, reach: Reach) -> Vec<&'a Version> {
        let Tie { bounds, current, wanted, .. } = tie;
        let is_in_line = |version: &Version| version.is_compatible_with(&current.version);
        let newer = wanted.newer_than(&current.version);
        // No range reaches into a tarball.
        let admits =
            |version: &Version| self.sketch[tie.copy].movable().is_some() && bounds.admit(version);
        match way {
            Way::Relock => {
                let may_leave_line = wanted.is_flawed || reach >= Reach::BreakingBump;
                newer.filter(|it| admits(it) && (may_leave_line || is_in_line(it))).collect()
            }
            Way::Force => newer.filter(|it| !admits(it) && is_in_line(it)).collect(),
            Way::Break => {
                let is_relock = |it: &Version| admits(it) && wanted.is_flawed;
                newer.filter(|it| !is_in_line(it) && !is_relock(it)).collect()
            }
            Way::Downgrade if wanted.is_flawed && !self.is_direct(tie.copy) => {
                let older = wanted.versions.iter().copied().filter(|it| **it < current.version);
                older.filter(|it| admits(it) && is_in_line(it) && !it.is_prerelease()).collect()
            }
            Way::Downgrade | Way::Owner => Vec::new(),
        }
    }

    fn is_direct(&self, copy: SlotId) -> bool {
        self.sketch[copy].dependents.iter().any(|link| self.sketch[link.owner].is_workspace())
    }

    /// How the link's range is changed on this way, or what forbids that.
    fn force_for(&self, tie: &Tie<'_, 'a>, way: Way) -> Result<Force, Obstacle> {
        let (copy, owner) = (&self.sketch[tie.copy], &self.sketch[tie.link.owner]);
        let link = &self.sketch[tie.link];
        let range = tie.bounds.spec.as_ref().and_then(Spec::range).cloned();
        if let NodeId::Bundled { inside, .. } = &copy.id {
            return Err(Obstacle::Bundled { inside: PackageId::clone(inside) });
        }
        match (copy.patched, tie.wanted.is_flawed) {
            (true, true) => return Err(Obstacle::Patched),
            (true, false) => return Err(Obstacle::BlockedByPatch { package: tie.current.clone() }),
            (false, _) if matches!(way, Way::Relock | Way::Downgrade) => return Ok(Force::None),
            (false, _) => {}
        }
        if let Some(rule) = tie.bounds.held_by {
            return Err(Obstacle::BlockedByOverride { selector: rule.selector.clone() });
        }
        match (&owner.id, range, link.kind.is_peer()) {
            (NodeId::Workspace(_), Some(_), false) => Ok(Force::Manifests),
            // An override of an alias would name another package.
            (NodeId::Registry(parent), _, false) if link.name == tie.current.name => {
                Ok(Force::Parent(parent.name.clone()))
            }
            (NodeId::Registry(plugin), Some(range), true) => Err(Obstacle::BlockedByPeer {
                required_by: plugin.clone(),
                peer: link.name.clone(),
                range,
            }),
            (dependent, ..) => Err(Obstacle::Unmovable {
                dependent: dependent.to_string(),
                request: match &tie.bounds.spec {
                    Some(spec) => format!("{}@{spec}", link.name),
                    None => link.name.to_string(),
                },
            }),
        }
    }

    /// Replaces the link's owner with a release that lets the copy go.
    fn evict_owner(&mut self, tie: &Tie<'_, 'a>, reach: Reach) -> Outcome {
        if let Some(setback) = self.stuck.get(&(tie.link, reach)) {
            return Err(setback.clone());
        }
        let wanted = Wanted { versions: self.owners_that_let_go(tie)?, is_flawed: false };
        let outcome = self.atomically(|search| {
            let mark = search.sketch.mark();
            search.evict(tie.link.owner, &wanted, reach)?;
            // A later way tries the same ancestor again, with no limit.
            let limit = match reach {
                Reach::Bump if tie.wanted.is_flawed => MAX_BUMP_CHURN,
                Reach::BreakingBump if tie.wanted.is_flawed => MAX_BREAKING_BUMP_CHURN,
                _ => usize::MAX,
            };
            if search.sketch.churn_since(mark) > limit {
                Err(Obstacle::NoFix.into())
            } else {
                Ok(())
            }
        });
        // A node born in this search may be undone, and its place given to another.
        if let (Err(setback), false) = (&outcome, self.start.precedes(tie.link.owner)) {
            self.stuck.insert((tie.link, reach), setback.clone());
        }
        outcome
    }

    /// The releases of the link's owner that drop the dependency, insist on leaving the copy for a
    /// wanted release, or admit one that the link does not admit already.
    fn owners_that_let_go(&self, tie: &Tie<'_, 'a>) -> Result<BTreeSet<&'a Version>, Setback> {
        let sketch = &*self.sketch;
        let (link, owner) = (&sketch[tie.link], &sketch[tie.link.owner]);
        let Some(package) = owner.package() else { return Ok(BTreeSet::new()) };
        let candidates = sketch.library.candidates(&package.name)?;
        // A dependency that the manager added will be added to every release.
        let locked = find(&candidates, &package.version);
        if locked.is_some_and(|it| requirement(it.release, &link.name, link.kind).is_none()) {
            return Ok(BTreeSet::new());
        }
        let published = sketch.library.candidates(&tie.current.name)?;
        let is_bundled = sketch[tie.copy].movable().is_none();
        let current = &tie.current.version;
        let wanted = || tie.wanted.versions.iter().copied().filter(|it| !it.is_prerelease());
        let is_in_reach = |it: &&Version| *it > current || it.is_compatible_with(current);
        let untried = wanted().filter(is_in_reach).filter(|it| is_bundled || !tie.bounds.admit(it));
        let untried: Vec<_> = untried.collect();
        let mut verdicts: BTreeMap<(&str, bool), bool> = BTreeMap::new();
        let mut lets_go = |candidate: &Candidate<'a>| {
            let release: &'a Release = candidate.release;
            let Some(asked) = requirement(release, &link.name, link.kind) else { return true };
            let held_by = sketch.override_for(
                &candidate.id(&package.name),
                &link.name,
                &asked.spec,
                Some(tie.link),
            );
            let spec = held_by.map_or(&asked.spec, |rule| sketch.locked_spec(rule));
            let Some(range) = spec.range() else { return false };
            let is_sealed = asked.bundled || owner.movable().is_none();
            *real_name(&link.name, spec) != tie.current.name
                || *verdicts.entry((range.as_str(), is_sealed)).or_insert_with(|| {
                    if is_sealed {
                        // A tarball may hold any release in range, so the lowest must do.
                        let lowest = published.iter().find(|it| range.admits(it.version));
                        lowest.is_some_and(|lowest| wanted().any(|it| it == lowest.version))
                    } else if range.admits(current) {
                        untried.iter().any(|version| range.admits(version))
                    } else {
                        wanted().any(|version| range.admits(version))
                    }
                })
        };

        Ok(candidates.iter().filter(|it| lets_go(it)).map(|it| it.version).collect())
    }
}

fn find<'c, 'a>(candidates: &'c [Candidate<'a>], version: &Version) -> Option<&'c Candidate<'a>> {
    candidates.get(candidates.binary_search_by_key(&version, |it| it.version).ok()?)
}
