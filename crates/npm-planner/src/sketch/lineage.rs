//! Which node took the place of which, so that a flaw is followed onto a moved copy.

use std::collections::BTreeSet;

use model::{FindingKey, Move, PackageId, Strategy, Version};

use super::{Change, Mark, Sketch, SlotId};
use crate::fix::Step;

impl Sketch<'_> {
    /// Records that `heir` takes the place of `forebear`, as do its dependencies of the same names.
    pub(super) fn inherit(&mut self, forebear: SlotId, heir: SlotId, strategy: Strategy) {
        let mut seen = BTreeSet::new();
        let mut pending = vec![(forebear, heir)];
        while let Some((forebear, heir)) = pending.pop() {
            let packages = self[forebear].package().zip(self[heir].package());
            let is_succession = packages.is_some_and(|(old, new)| old.name == new.name);
            if forebear == heir || !is_succession || !seen.insert((forebear, heir)) {
                continue;
            }
            let mut line = self[forebear].forebears.clone();
            line.insert(forebear, strategy);
            line.remove(&heir);
            for (forebear, earlier) in line {
                let was = self[heir].forebears.get(&forebear).copied();
                let now = strategy.max(earlier).max(was.unwrap_or(strategy));
                self.slots[heir.0].forebears.insert(forebear, now);
                self.journal.push(Change::Inherited { heir, forebear, was });
            }
            for old in &self[forebear].links {
                let new = || self.links_named(heir, &old.name).filter_map(|link| self[link].target);
                if let Some(target) = old.target.filter(|&target| new().all(|it| it != target)) {
                    pending.extend(new().map(|successor| (target, successor)));
                }
            }
        }
    }

    /// The locked releases that `slot` is, or stands in for.
    pub(crate) fn origins(&self, slot: SlotId) -> impl Iterator<Item = &PackageId> {
        let forebears = self[slot].forebears.keys().copied().filter(|&it| self.is_locked(it));
        std::iter::once(slot).chain(forebears).filter_map(|it| self[it].package())
    }

    /// The live copies on which the finding's flaw stays.
    pub(crate) fn carriers(&self, finding: &FindingKey) -> impl Iterator<Item = SlotId> {
        self.live_copies(&finding.package.name).filter(move |&copy| {
            let has_flaw = |package| self.library.flaws(package).contains(&finding.advisory);
            self.origins(copy).any(|origin| *origin == finding.package)
                && self[copy].package().is_some_and(has_flaw)
        })
    }

    /// The live nodes that were born, or took another's place, since `mark`.
    pub(crate) fn heirs_since(&self, mark: Mark) -> BTreeSet<SlotId> {
        let heirs = self.successions_since(mark).map(|(_, heir)| heir);
        heirs.chain(self.born_since(mark)).collect()
    }

    fn successions_since(&self, mark: Mark) -> impl Iterator<Item = (SlotId, SlotId)> {
        self.journal[mark.changes..].iter().filter_map(|change| match *change {
            Change::Inherited { forebear, heir, .. } if self[heir].alive => Some((forebear, heir)),
            _ => None,
        })
    }

    /// The version of `slot`, and the lower ones that it has wholly replaced.
    pub(crate) fn versions_so_far(&self, slot: SlotId) -> BTreeSet<Version> {
        let Some(current) = self[slot].package() else { return BTreeSet::new() };
        let gone = self[slot].forebears.keys().filter(|&&forebear| !self[forebear].alive);
        let versions = gone.filter_map(|&forebear| Some(&self[forebear].package()?.version));
        let lower = versions.filter(|version| **version < current.version);
        lower.chain([&current.version]).cloned().collect()
    }

    /// What `steps` did since `mark`: the locked copies that they name, and those that lost a flaw.
    pub(crate) fn moves_since(&self, mark: Mark, steps: &[&Step]) -> Vec<Move> {
        let named: BTreeSet<_> = steps
            .iter()
            .flat_map(|step| step.from.iter().map(|version| (&step.package, version)))
            .collect();
        let successions = self.successions_since(mark).filter(|&(old, _)| self.is_locked(old));
        let moves = successions.filter_map(|(old, new)| {
            let (from, to) = self[old].package().zip(self[new].package())?;
            let matters = named.contains(&(&from.name, &from.version))
                || !self.library.flaws(from).is_subset(&self.library.flaws(to));
            (from != to && matters).then(|| Move {
                package: from.name.clone(),
                from: from.version.clone(),
                to: to.version.clone(),
                strategy: self[new].forebears[&old],
            })
        });
        moves.collect::<BTreeSet<_>>().into_iter().collect()
    }
}
