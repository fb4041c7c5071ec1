//! Brings a release into the sketch, choosing a version for each of its dependencies.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Obstacle, PackageId, PackageName, Range};
use npm_graph::{EdgeKind, NodeId, Release, Requirement, Spec};

use super::{Link, LinkId, Sketch, SlotId};
use crate::library::{Candidate, Stop, real_name, satisfies};

/// The longest chain of new dependencies under one release.
const MAX_DEPTH: usize = 64;
/// The most releases that are tried for one release's dependencies.
const MAX_TRIED: usize = 10_000;

/// A dependency that needs a target.
struct Request<'r> {
    owner: SlotId,
    /// The package, which for an alias is not the dependency's name.
    package: &'r PackageName,
    range: &'r Range,
    /// The copy of that package that the owner's predecessor had.
    former: Option<SlotId>,
}

/// One release's resolution, which backtracks when a dependency has no acceptable version.
pub(super) struct Resolver<'s, 'a> {
    sketch: &'s mut Sketch<'a>,
    dead_ends: BTreeMap<NodeId, Stop>,
    depth: usize,
    tried: usize,
}

impl Sketch<'_> {
    /// How many of the release's dependencies no live copy satisfies.
    fn unmet(&self, release: &Release) -> usize {
        let is_unmet = |Requirement { name, kind, spec, .. }: &&Requirement| {
            let mut copies =
                self.live_copies(real_name(name, spec)).filter_map(|it| self[it].movable());
            !kind.is_peer() && !copies.any(|copy| spec.admits(&copy.version))
        };
        release.requirements.iter().filter(is_unmet).count()
    }
}

impl<'s, 'a> Resolver<'s, 'a> {
    pub(super) fn new(sketch: &'s mut Sketch<'a>) -> Self {
        Self { sketch, dead_ends: BTreeMap::new(), depth: 0, tried: 0 }
    }

    /// The node of `release`, made to take the place of `old` if it is not there yet.
    pub(super) fn replace(&mut self, old: SlotId, release: &PackageId) -> Result<SlotId, Stop> {
        let library = self.sketch.library;
        let candidates = library.candidates(&release.name)?;
        let found = candidates.binary_search_by_key(&&release.version, |it| it.version);
        let at = found.map_err(|_| Obstacle::Unpublished { package: release.name.clone() })?;
        library.vet_flaws(&release.name, &candidates[at], self.sketch[old].package())?;
        let in_production = self.sketch[old].in_production;
        self.node(NodeId::Registry(release.clone()), &candidates[at], Some(old), in_production)
    }

    /// A target for a peer that nothing provides, as most managers install one.
    pub(super) fn install_peer(&mut self, link: LinkId) -> Result<Option<SlotId>, Stop> {
        let Link { name, spec: Some(spec), .. } = self.sketch[link].clone() else {
            return Ok(None);
        };
        let Some(range) = spec.range() else { return Ok(None) };
        let package = real_name(&name, &spec);
        let request = Request { owner: link.owner, package, range, former: None };
        self.reusable(&request).map_or_else(|| self.best(&request, None), |live| Ok(Some(live)))
    }

    fn node(
        &mut self,
        id: NodeId,
        candidate: &Candidate<'a>,
        former: Option<SlotId>,
        in_production: bool,
    ) -> Result<SlotId, Stop> {
        if let Some(live) = self.sketch.find(&id) {
            return Ok(live);
        }
        self.vet(&id, candidate, former)?;
        let mark = self.sketch.mark();
        let slot = self.sketch.create(id.clone(), in_production);
        (self.depth, self.tried) = (self.depth + 1, self.tried + 1);
        let linked = self.link_all(slot, candidate.release, former);
        self.depth -= 1;
        linked.map(|()| slot).inspect_err(|stop| {
            self.sketch.roll_back(mark);
            self.dead_ends.insert(id, stop.clone());
        })
    }

    fn vet(
        &self,
        id: &NodeId,
        candidate: &Candidate<'a>,
        former: Option<SlotId>,
    ) -> Result<(), Stop> {
        if self.depth >= MAX_DEPTH || self.tried >= MAX_TRIED {
            return Err(Obstacle::SearchLimit.into());
        }
        let library = self.sketch.library;
        let replaced = former.and_then(|former| self.sketch[former].package());
        if let Some(PackageId { name, .. }) = id.package() {
            library.vet_flaws(name, candidate, replaced)?;
            if matches!(id, NodeId::Registry(_))
                && !library.world.project.graph.nodes.contains_key(id)
            {
                library.vet_engines(name, candidate, replaced)?;
                library.vet_age(name, candidate)?;
            }
        }
        self.dead_ends.get(id).cloned().map_or(Ok(()), Err)
    }

    fn link_all(
        &mut self,
        owner: SlotId,
        release: &Release,
        former: Option<SlotId>,
    ) -> Result<(), Stop> {
        for requirement in &release.requirements {
            let inherited = former.and_then(|former| {
                let named = self.sketch.links_named(former, &requirement.name);
                named.min_by_key(|&link| self.sketch.is_peer(link) != requirement.kind.is_peer())
            });
            let (target, forced) = self.target(owner, requirement, inherited)?;
            let Requirement { name, kind, spec, .. } = requirement.clone();
            self.sketch.add_link(owner, Link { name, kind, spec: Some(spec), forced, target });
        }
        // Managers give some packages a dependency that they don't declare, and will do so again.
        let Some(former) = former else { return Ok(()) };
        let published =
            self.sketch[former].package().and_then(|it| self.sketch.library.release(it));
        for link in self.sketch.links(former) {
            let link = self.sketch[link].clone();
            let declares = |it: &Release| it.requirements.iter().any(|it| it.name == link.name);
            let is_shared = |target: SlotId| self.sketch[target].movable().is_some();
            if published.is_some_and(|old| !declares(old) && !declares(release))
                && !link.kind.is_peer()
                && link.target.is_some_and(is_shared)
            {
                self.sketch.add_link(owner, link);
            }
        }
        Ok(())
    }

    /// The requirement's target, with the override that it needs, if any.
    fn target(
        &mut self,
        owner: SlotId,
        requirement: &Requirement,
        inherited: Option<LinkId>,
    ) -> Result<(Option<SlotId>, Option<Range>), Stop> {
        let sketch = &*self.sketch;
        let Requirement { name, kind, spec: declared, bundled } = requirement;
        let former = inherited.and_then(|link| sketch[link].target);
        if kind.is_peer() {
            return Ok((former.filter(|_| inherited.is_some_and(|it| sketch.is_peer(it))), None));
        }
        let inside = match &sketch[owner].id {
            NodeId::Registry(package) if *bundled => Some(Arc::new(package.clone())),
            NodeId::Bundled { inside, .. } => Some(Arc::clone(inside)),
            _ => None,
        };
        let held_by = sketch[owner].movable().filter(|_| inside.is_none());
        let held_by = held_by.and_then(|it| sketch.override_for(it, name, declared, inherited));
        let spec = &held_by.map_or_else(|| declared.clone(), |rule| sketch.spec_of(rule));
        let is_unchanged = inherited.is_some_and(|link| sketch.declared(link) == Some(declared));
        let Some(range) = spec.range() else {
            return if is_unchanged || held_by.is_some() || inside.is_some() {
                Ok((former.filter(|_| inside.is_none()), None))
            } else {
                let (dependent, request) = (sketch[owner].id.to_string(), spec.to_string());
                Err(Obstacle::Unmovable { dependent, request }.into())
            };
        };
        let package = real_name(name, spec);
        let is_same_package =
            |it: &SlotId| sketch[*it].package().is_some_and(|it| it.name == *package);
        let request = Request { owner, package, range, former: former.filter(is_same_package) };
        if inside.is_some() {
            return Ok((self.best(&request, inside.as_ref())?, None));
        }
        // A workspace may stand in for a release, and a plan's own override outlives its parent.
        let overridden = inherited.and_then(|link| sketch[link].forced.clone());
        let fits = |it: &SlotId| match &sketch[*it].id {
            NodeId::Registry(locked) => satisfies(locked, name, spec),
            NodeId::Bundled { .. } => false,
            NodeId::Workspace(_) | NodeId::Foreign { .. } => true,
        };
        if let Some(kept) = former.filter(|it| is_unchanged && fits(it)) {
            return Ok((Some(kept), None));
        }
        if let Some(live) = self.same_request(name, spec).or_else(|| self.reusable(&request)) {
            return Ok((Some(live), None));
        }
        match self.best(&request, None).map_err(Stop::into_obstacle) {
            Ok(target) => Ok((target, None)),
            Err(Some(Obstacle::WouldAddFinding { .. })) if overridden.is_some() && is_unchanged => {
                Ok((former, overridden))
            }
            Err(Some(Obstacle::Unpublished { .. })) if *kind == EdgeKind::Optional => {
                Ok((None, None))
            }
            Err(obstacle) => Err(obstacle.map_or(Stop::Unknown, Stop::from)),
        }
    }

    /// Where the very same request already leads. Some lockfiles can give it only one answer.
    fn same_request(&self, name: &PackageName, spec: &Spec) -> Option<SlotId> {
        let sketch = &*self.sketch;
        sketch.live_copies(real_name(name, spec)).find(|&copy| {
            let is_same = |&link: &LinkId| {
                let Link { name: asked, spec: declared, forced, .. } = &sketch[link];
                asked == name
                    && declared.as_ref() == Some(spec)
                    && forced.is_none()
                    && !sketch.is_peer(link)
            };
            sketch[copy].movable().is_some_and(|it| spec.admits(&it.version))
                && sketch[copy].dependents.iter().any(is_same)
        })
    }

    /// A copy in range that is clean, or else the one that the owner's predecessor had.
    fn reusable(&self, request: &Request<'_>) -> Option<SlotId> {
        let sketch = &*self.sketch;
        let ranked = sketch.live_copies(request.package).filter_map(|copy| {
            let package = sketch[copy].movable().filter(|it| request.range.admits(&it.version))?;
            let is_clean = sketch.library.flaws(package).is_empty();
            let is_former = request.former == Some(copy);
            (is_former || is_clean && !sketch[copy].patched).then_some((
                is_clean,
                is_former,
                &package.version,
                copy,
            ))
        });
        ranked.max().map(|(.., copy)| copy)
    }

    /// The best release in range that can be locked, or `None` while its data is missing.
    ///
    /// What a tarball bundles is unknown until it is read, so `inside` one this is a guess.
    fn best(
        &mut self,
        request: &Request<'_>,
        inside: Option<&Arc<PackageId>>,
    ) -> Result<Option<SlotId>, Stop> {
        let library = self.sketch.library;
        let Ok(candidates) = library.candidates(request.package) else { return Ok(None) };
        let mut admitted: Vec<_> =
            candidates.iter().filter(|it| request.range.admits(it.version)).collect();
        // A dependent may leave no choice but a prerelease.
        if admitted.iter().any(|it| !it.version.is_prerelease()) {
            admitted.retain(|it| !it.version.is_prerelease());
        }
        let owner = &self.sketch[request.owner];
        let in_production = owner.in_production;
        let replaced = request.former.and_then(|former| self.sketch[former].package());
        let published = owner.package().and_then(|it| library.release(it)?.published);
        admitted.sort_by_cached_key(|candidate| {
            let is_older = replaced.is_some_and(|old| *candidate.version < old.version);
            let drawbacks = || library.drawbacks(candidate, replaced, in_production);
            let merits = inside.is_none().then(|| {
                (candidate.flaws.len(), drawbacks(), self.sketch.unmet(candidate.release))
            });
            // A move goes no further than it must. A new dependency gets the release that its
            // dependent was published with.
            let is_later = published.zip(candidate.release.published).is_some_and(|(a, b)| a < b);
            let newest = (replaced.is_none() && !is_later).then_some(Reverse(candidate.version));
            (is_older, merits, newest.is_none(), newest)
        });
        let mut first_stop = None;
        for candidate in admitted {
            let package = candidate.id(request.package);
            let id = match inside {
                Some(inside) => NodeId::Bundled { package, inside: Arc::clone(inside) },
                None => NodeId::Registry(package),
            };
            match self.node(id, candidate, request.former, in_production) {
                Ok(slot) => return Ok(Some(slot)),
                Err(stop) => first_stop = first_stop.or(Some(stop)),
            }
        }
        match first_stop {
            None if inside.is_some() => Ok(None),
            None => Err(Obstacle::Unpublished { package: request.package.clone() }.into()),
            Some(stop) => Err(stop),
        }
    }
}
