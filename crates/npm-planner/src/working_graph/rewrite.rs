//! Finds which versions each edge admits, and applies a rewrite within those constraints.

use std::collections::BTreeSet;

use model::{Obstacle, PackageId, PackageName, Range, Strategy, Version};
use npm_graph::{Override, Spec};

use super::resolve::Resolver;
use super::{EdgeIndex, Mark, NodeIndex, WorkingGraph};
use crate::fix::{Fix, Force, Rewrite};
use crate::lookup::{ResolveError, is_scope_of};
use crate::ranges;

/// The spec that an edge's target must satisfy, after overrides.
#[derive(Debug, Clone)]
pub(crate) struct Constraint<'a> {
    /// `None` if neither the lockfile nor the packument has it.
    pub(crate) spec: Option<Spec>,
    /// The project's own override that `spec` comes from.
    pub(crate) overridden_by: Option<&'a Override>,
}

impl Constraint<'_> {
    pub(crate) fn admits(&self, version: &Version) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.admits(version))
    }
}

impl<'a> WorkingGraph<'a> {
    /// What the edge's owner asks for, from its packument if the lockfile does not say.
    pub(crate) fn declared(&self, edge: EdgeIndex) -> Option<&Spec> {
        let published =
            || self.lookup.declared(&self[edge.owner].id, &self[edge].name, self[edge].kind);
        self[edge].spec.as_ref().or_else(published)
    }

    pub(crate) fn constraint(&self, edge: EdgeIndex) -> Result<Constraint<'a>, ResolveError> {
        if let Some(range) = &self[edge].forced {
            return Ok(Constraint { spec: Some(Spec::Range(range.clone())), overridden_by: None });
        }
        if let (None, Some(owner)) = (&self[edge].spec, self[edge.owner].package()) {
            self.lookup.packument(&owner.name).ok_or(ResolveError::MissingData)?;
        }
        let declared = self.declared(edge);
        let overridden_by = declared.and_then(|declared| self.override_on(edge, declared));
        let spec = overridden_by.map(|rule| self.spec_of(rule)).or_else(|| declared.cloned());
        Ok(Constraint { spec, overridden_by })
    }

    /// What `rule` asks for in the untouched project.
    pub(crate) fn locked_spec(&self, rule: &'a Override) -> &'a Spec {
        self.lookup.world.project.spec_of(rule)
    }

    /// What `rule` asks for now that rewrites may have raised the range that it refers to.
    pub(super) fn spec_of(&self, rule: &'a Override) -> Spec {
        let raised = self.referenced_edge(rule).and_then(|edge| self[edge].forced.clone());
        raised.map_or_else(|| self.locked_spec(rule).clone(), Spec::Range)
    }

    /// The root's edge whose range `rule` refers to, as `$name` does.
    pub(super) fn referenced_edge(&self, rule: &Override) -> Option<EdgeIndex> {
        let name = rule.reference()?;
        // The root sorts first, and so is loaded first.
        self.edges(NodeIndex(0)).find(|&edge| self[edge].name.as_str() == name)
    }

    /// The constraint of every edge to `node`. It visits all before failing, to record all missing
    /// data.
    pub(crate) fn constraints_on(
        &self,
        node: NodeIndex,
    ) -> Result<Vec<(EdgeIndex, Constraint<'a>)>, ResolveError> {
        let each = self[node].dependents.iter().map(|&edge| Ok((edge, self.constraint(edge)?)));
        each.collect::<Vec<_>>().into_iter().collect()
    }

    /// The project's override that governs the edge. Managers differ on a selector's scope, so one
    /// counts only if the locked version satisfies it. Of several, the most specific counts.
    fn override_on(&self, edge: EdgeIndex, declared: &Spec) -> Option<&'a Override> {
        let locked = &self[self[edge].target?].package()?.version;
        let is_in_scope = |rule: &Override| {
            rule.parent.is_none()
                || self.any_ancestor(edge.owner, &mut BTreeSet::new(), |ancestor| {
                    ancestor.package().is_some_and(|package| is_scope_of(rule, package))
                })
        };
        self.lookup
            .overrides_of(&self[edge].name, declared)
            .filter(|rule| self.referenced_edge(rule) != Some(edge))
            .filter(|rule| self.spec_of(rule).range().is_none_or(|range| range.admits(locked)))
            .filter(|rule| is_in_scope(rule))
            .max_by_key(|rule| (rule.parent.is_some(), rule.only.is_some()))
    }

    /// The project's override that would govern `name` in `dependent`, if `dependent` replaced the
    /// owner of `former`.
    pub(crate) fn override_for(
        &self,
        dependent: &PackageId,
        name: &PackageName,
        declared: &Spec,
        former: Option<EdgeIndex>,
    ) -> Option<&'a Override> {
        let overridden_by = |edge| self.constraint(edge).ok()?.overridden_by;
        let is_in_scope = |rule: &Override| match &rule.parent {
            Some((parent, _)) if *parent == dependent.name => is_scope_of(rule, dependent),
            Some(_) => former.and_then(overridden_by) == Some(rule),
            None => true,
        };
        self.lookup
            .overrides_of(name, declared)
            .filter(|rule| is_in_scope(rule))
            .max_by_key(|rule| (rule.parent.is_some(), rule.only.is_some()))
    }

    /// Moves every edge that the rewrite covers, resolves new dependencies and peers, and removes
    /// unreachable nodes. On failure nothing changes.
    ///
    /// The caller checks for peer conflicts, since a later rewrite may resolve them.
    pub(crate) fn apply(&mut self, rewrite: &Rewrite) -> Result<(), ResolveError> {
        self.accepted.clone_from(&rewrite.accepts);
        self.atomically(|graph| {
            let mark = graph.mark();
            let is_covered = |copy: &NodeIndex| {
                graph[*copy]
                    .movable()
                    .is_some_and(|package| rewrite.from.contains(&package.version))
            };
            let covered: Vec<_> = graph.live_copies(&rewrite.package).filter(is_covered).collect();
            for copy in covered {
                graph.move_edges(copy, rewrite)?;
            }
            graph.remove_unreachable(mark);
            graph.bind_peers(mark, rewrite.strategy)?;
            graph.merge_added_copies(mark)?;
            graph.check_pins(mark)?;
            graph.check_patches(mark, rewrite)
        })
    }

    /// Applies `rewrites` if all succeed and add no peer conflict, and returns whether it did.
    pub(crate) fn replay(&mut self, rewrites: &[&Rewrite], untouched: &Self) -> bool {
        let mark = self.mark();
        let works = rewrites.iter().all(|rewrite| self.apply(rewrite).is_ok())
            && self.new_conflict(mark, untouched).is_none();
        if !works {
            self.roll_back(mark);
        }
        works
    }

    /// Applies each of `fixes` that still works after those before it, and returns their rewrites.
    pub(crate) fn replay_fixes<'f>(
        &mut self,
        fixes: &'f [Fix],
        untouched: &Self,
    ) -> Vec<&'f Rewrite> {
        let mut applied: BTreeSet<&Rewrite> = BTreeSet::new();
        for fix in fixes {
            let prerequisites =
                fix.prerequisites.iter().filter(|rewrite| !applied.contains(rewrite));
            let rewrites: Vec<&Rewrite> = prerequisites.chain(&fix.rewrites).collect();
            if self.replay(&rewrites, untouched) {
                applied.extend(rewrites);
            }
        }
        Vec::from_iter(applied)
    }

    fn move_edges(&mut self, old: NodeIndex, rewrite: &Rewrite) -> Result<(), ResolveError> {
        let (peers, regular): (Vec<_>, Vec<_>) =
            self.constraints_on(old)?.into_iter().partition(|(edge, _)| self.is_peer(*edge));
        let mut moving: Vec<(EdgeIndex, Option<Range>)> = Vec::new();
        for (edge, constraint) in &regular {
            // The root's edges come first, so a range that an override refers to is already raised.
            let referenced_edge =
                constraint.overridden_by.and_then(|rule| self.referenced_edge(rule));
            let is_raised =
                |referenced_edge| moving.iter().any(|(moved, _)| *moved == referenced_edge);
            if constraint.admits(&rewrite.to) || referenced_edge.is_some_and(is_raised) {
                moving.push((*edge, None));
            } else if let Some(range) = self.forced_range(*edge, constraint, rewrite) {
                moving.push((*edge, Some(range)));
            }
        }
        // If every regular edge moves, a workspace's among them, peer edges follow even out of
        // range. Otherwise one moves if its range admits the new version or excluded the old one
        // too, and no provider keeps the old one.
        let is_withdrawn = moving.len() == regular.len()
            && moving.iter().any(|(edge, _)| self[edge.owner].is_workspace());
        let follows = |(edge, constraint): &&(EdgeIndex, Constraint<'_>)| {
            let is_still_provided = regular.iter().any(|(provider, _)| {
                moving.binary_search_by_key(provider, |(moved, _)| *moved).is_err()
                    && self.provides_for(provider.owner, edge.owner)
            });
            let is_free = constraint.admits(&rewrite.to)
                || !moving.is_empty() && self.is_violated_peer(*edge, constraint);
            is_withdrawn || is_free && !is_still_provided
        };
        let following: Vec<_> =
            peers.iter().filter(follows).map(|(edge, _)| (*edge, None)).collect();
        moving.extend(following);
        if moving.is_empty() {
            return Ok(());
        }
        if self[old].patched {
            return Err(Obstacle::Patched.into());
        }
        let release = PackageId { name: rewrite.package.clone(), version: rewrite.to.clone() };
        let new = Resolver::new(self).replace(old, &release)?;
        for (edge, forced) in moving {
            self.retarget(edge, new, forced);
        }
        self.record_successor(old, new, rewrite.strategy);
        Ok(())
    }

    /// The new range for an edge that does not admit the rewrite's version, if `force` covers the
    /// edge.
    fn forced_range(
        &self,
        edge: EdgeIndex,
        constraint: &Constraint<'_>,
        rewrite: &Rewrite,
    ) -> Option<Range> {
        let owner = &self[edge.owner];
        if constraint.overridden_by.is_some() || self[edge].kind.is_peer() {
            return None;
        }
        match &rewrite.force {
            Force::Manifests if owner.is_workspace() => {
                ranges::raised(self.declared(edge)?.range()?, &rewrite.to)
            }
            Force::Parent(parent) if owner.movable()?.name == *parent => {
                ranges::bounded(&rewrite.to)
            }
            _ => None,
        }
    }

    /// Merges each copy that an earlier rewrite added into a higher one created since `mark`, if
    /// all its dependents admit that. A plan then adds one version of a package and not several.
    fn merge_added_copies(&mut self, mark: Mark) -> Result<(), ResolveError> {
        let merging = self.mark();
        for new in self.created_since(mark).collect::<Vec<_>>() {
            let Some(release) = self[new].movable().cloned() else { continue };
            let is_superseded = |copy: &NodeIndex| {
                !self.lookup.world.project.graph.nodes.contains_key(&self[*copy].id)
                    && self[*copy].movable().is_some_and(|it| {
                        it.version < release.version
                            && it.version.is_compatible_with(&release.version)
                    })
                    && self.lookup.flaws(&release).is_empty()
            };
            for old in self.live_copies(&release.name).filter(is_superseded).collect::<Vec<_>>() {
                let edges = self.constraints_on(old)?;
                if edges.iter().all(|(_, constraint)| constraint.admits(&release.version)) {
                    for (edge, _) in edges {
                        self.retarget(edge, new, None);
                    }
                    self.record_successor(old, new, Strategy::Relock);
                }
            }
        }
        self.remove_unreachable(merging);
        self.bind_peers(merging, Strategy::Relock)
    }

    /// Fails if a release was replaced by another than the one that the user has decided on.
    fn check_pins(&self, mark: Mark) -> Result<(), Obstacle> {
        let broken = self.successions_since(mark).find_map(|(old, new)| {
            let (old, new) = self[old].package().zip(self[new].package())?;
            self.lookup.pins.of(old).filter(|pinned| pinned != new && old != new)
        });
        broken.map_or(Ok(()), |pinned| Err(Obstacle::held(&pinned)))
    }

    /// Whether the edge is a peer whose range the project already violates, and so binds nothing.
    pub(crate) fn is_violated_peer(&self, edge: EdgeIndex, constraint: &Constraint<'_>) -> bool {
        let given = self[edge].target.and_then(|host| self[host].package());
        let range = constraint.spec.as_ref().and_then(Spec::range);
        self.is_peer(edge) && range.zip(given).is_some_and(|(range, it)| !range.admits(&it.version))
    }

    /// Fails if a patched release was removed or replaced. Managers reject a patch that is unused.
    fn check_patches(&self, mark: Mark, rewrite: &Rewrite) -> Result<(), ResolveError> {
        let is_lost = |node: NodeIndex| {
            let was_replaced = |package: &PackageId| {
                let mut successors = self.live_copies(&package.name);
                successors.any(|successor| {
                    mark.precedes(successor) && self[successor].predecessors.contains_key(&node)
                })
            };
            self[node].patched
                && (!self[node].alive || self[node].package().is_some_and(was_replaced))
        };
        let lost = self.detached_since(mark).into_iter().find(|&node| is_lost(node));
        match lost.and_then(|node| self[node].package()) {
            Some(package) if package.name == rewrite.package => Err(Obstacle::Patched.into()),
            Some(package) => Err(Obstacle::BlockedByPatch { package: package.clone() }.into()),
            None => Ok(()),
        }
    }
}
