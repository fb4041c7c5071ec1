//! Which node replaced which, so that a flaw is tracked onto a moved copy.

use std::collections::BTreeSet;

use model::{AdvisoryId, FindingKey, Move, PackageId, Strategy, Version};

use super::{JournalEntry, Mark, NodeIndex, WorkingGraph};
use crate::fix::Rewrite;

impl WorkingGraph<'_> {
    /// Records that `successor` replaces `predecessor`, and likewise their dependencies of the same
    /// name.
    pub(super) fn record_successor(
        &mut self,
        predecessor: NodeIndex,
        successor: NodeIndex,
        strategy: Strategy,
    ) {
        let mut seen = BTreeSet::new();
        let mut pending = vec![(predecessor, successor)];
        while let Some((predecessor, successor)) = pending.pop() {
            let packages = self[predecessor].package().zip(self[successor].package());
            let is_succession = packages.is_some_and(|(old, new)| old.name == new.name);
            if predecessor == successor || !is_succession || !seen.insert((predecessor, successor))
            {
                continue;
            }
            let mut replaced = self[predecessor].predecessors.clone();
            replaced.insert(predecessor, strategy);
            replaced.remove(&successor);
            for (predecessor, earlier) in replaced {
                let was = self[successor].predecessors.get(&predecessor).copied();
                let now = strategy.max(earlier).max(was.unwrap_or(strategy));
                self.nodes[successor.0].predecessors.insert(predecessor, now);
                self.journal.push(JournalEntry::SuccessorRecorded { successor, predecessor, was });
            }
            for old in &self[predecessor].edges {
                let new =
                    || self.edges_named(successor, &old.name).filter_map(|edge| self[edge].target);
                if let Some(target) = old.target.filter(|&target| new().all(|it| it != target)) {
                    pending.extend(new().map(|it| (target, it)));
                }
            }
        }
    }

    /// The release of `node`, and the locked releases that it replaced.
    pub(crate) fn origins(&self, node: NodeIndex) -> impl Iterator<Item = &PackageId> {
        let predecessors = self[node].predecessors.keys().copied().filter(|&it| self.is_locked(it));
        std::iter::once(node).chain(predecessors).filter_map(|it| self[it].package())
    }

    /// The live copies that have the finding's flaw, and are its release or a successor of it.
    pub(crate) fn affected_copies(&self, finding: &FindingKey) -> impl Iterator<Item = NodeIndex> {
        self.live_copies(&finding.package.name).filter(move |&copy| {
            let has_flaw = |package| self.lookup.flaws(package).contains(&finding.advisory);
            self.origins(copy).any(|origin| *origin == finding.package)
                && self[copy].package().is_some_and(has_flaw)
        })
    }

    /// The live nodes that were created, or replaced another, since `mark`.
    pub(crate) fn successors_since(&self, mark: Mark) -> BTreeSet<NodeIndex> {
        let successors = self.successions_since(mark).map(|(_, successor)| successor);
        successors.chain(self.created_since(mark)).collect()
    }

    pub(super) fn successions_since(
        &self,
        mark: Mark,
    ) -> impl Iterator<Item = (NodeIndex, NodeIndex)> {
        self.journal[mark.entries..].iter().filter_map(|entry| match *entry {
            JournalEntry::SuccessorRecorded { predecessor, successor, .. }
                if self[successor].alive =>
            {
                Some((predecessor, successor))
            }
            _ => None,
        })
    }

    /// The version of `node`, and the lower ones that it has wholly replaced.
    pub(crate) fn versions_so_far(&self, node: NodeIndex) -> BTreeSet<Version> {
        let Some(current) = self[node].package() else { return BTreeSet::new() };
        let gone = self[node].predecessors.keys().filter(|&&predecessor| !self[predecessor].alive);
        let versions = gone.filter_map(|&predecessor| Some(&self[predecessor].package()?.version));
        let lower = versions.filter(|version| **version < current.version);
        lower.chain([&current.version]).cloned().collect()
    }

    /// The moves since `mark`: of the locked copies that `rewrites` name, and of those that lost a
    /// flaw.
    pub(crate) fn moves_since(&self, mark: Mark, rewrites: &[&Rewrite]) -> Vec<Move> {
        let named: BTreeSet<_> = rewrites
            .iter()
            .flat_map(|rewrite| rewrite.from.iter().map(|version| (&rewrite.package, version)))
            .collect();
        let successions = self.successions_since(mark).filter(|&(old, _)| self.is_locked(old));
        let moves = successions.filter_map(|(old, new)| {
            let (from, to) = self[old].package().zip(self[new].package())?;
            let matters = named.contains(&(&from.name, &from.version))
                || !self.lookup.flaws(from).is_subset(&self.lookup.flaws(to));
            let is_overridden = self[new]
                .dependents
                .iter()
                .any(|&edge| self[edge].forced.is_some() && !self[edge.owner].is_workspace());
            let strategy = match self[new].predecessors[&old] {
                // It only follows a parent that is overridden, or a later fix has freed it.
                Strategy::Override if !is_overridden => Strategy::Relock,
                strategy => strategy,
            };
            (from != to && matters).then(|| Move {
                package: from.name.clone(),
                from: from.version.clone(),
                to: to.version.clone(),
                strategy,
            })
        });
        moves.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The findings on the nodes created since `mark` that continue none, and are not ignored.
    pub(crate) fn gains_since(&self, mark: Mark) -> BTreeSet<FindingKey> {
        let mut gains = BTreeSet::new();
        for node in self.created_since(mark) {
            let Some(package) = self[node].package() else { continue };
            let replaced = self[node].predecessors.keys().filter(|&&it| !mark.precedes(it));
            let flaws = self.lookup.gains(package, replaced.filter_map(|&it| self[it].package()));
            let key =
                |id: &AdvisoryId| FindingKey { package: package.clone(), advisory: id.clone() };
            gains.extend(flaws.into_iter().map(key));
        }
        gains
    }
}
