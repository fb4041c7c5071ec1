//! Adds a release to the graph, choosing a version for each of its dependencies.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Obstacle, PackageId, PackageName, Range};
use npm_graph::{EdgeKind, NodeId, Release, Requirement, Spec};

use super::{EdgeIndex, NodeIndex, WorkingEdge, WorkingGraph};
use crate::lookup::{Candidate, ResolveError, real_name, satisfies};

/// The longest chain of new dependencies under one release.
const MAX_DEPTH: usize = 64;
/// The most releases that are tried for one release's dependencies.
const MAX_TRIED: usize = 10_000;

/// A dependency that needs a target.
struct Request<'r> {
    owner: NodeIndex,
    /// The package, which for an alias is not the dependency's name.
    package: &'r PackageName,
    range: &'r Range,
    /// The copy of that package that the owner's predecessor had.
    former: Option<NodeIndex>,
}

/// One release's resolution, which backtracks when a dependency has no acceptable version.
pub(super) struct Resolver<'s, 'a> {
    graph: &'s mut WorkingGraph<'a>,
    dead_ends: BTreeMap<NodeId, ResolveError>,
    depth: usize,
    tried: usize,
}

impl<'s, 'a> Resolver<'s, 'a> {
    pub(super) fn new(graph: &'s mut WorkingGraph<'a>) -> Self {
        Self { graph, dead_ends: BTreeMap::new(), depth: 0, tried: 0 }
    }

    /// The node of `release`. If there is none, it is created as the replacement of `old`.
    pub(super) fn replace(
        &mut self,
        old: NodeIndex,
        release: &PackageId,
    ) -> Result<NodeIndex, ResolveError> {
        let lookup = self.graph.lookup;
        let candidates = lookup.candidates(&release.name)?;
        let found = candidates.binary_search_by_key(&&release.version, |it| it.version);
        let at = found.map_err(|_| Obstacle::Unpublished { package: release.name.clone() })?;
        let replaced = self.graph[old].package();
        lookup.check_flaws(&release.name, &candidates[at], replaced, &self.graph.accepted)?;
        let in_production = self.graph[old].in_production;
        self.find_or_create(
            NodeId::Registry(release.clone()),
            &candidates[at],
            Some(old),
            in_production,
        )
    }

    /// A target for a peer that nothing provides, as most managers install one.
    pub(super) fn install_peer(
        &mut self,
        edge: EdgeIndex,
    ) -> Result<Option<NodeIndex>, ResolveError> {
        let WorkingEdge { name, spec: Some(spec), .. } = self.graph[edge].clone() else {
            return Ok(None);
        };
        let Some(range) = spec.range() else { return Ok(None) };
        let package = real_name(&name, &spec);
        let request = Request { owner: edge.owner, package, range, former: None };
        self.reusable(&request).map_or_else(|| self.best(&request, None), |live| Ok(Some(live)))
    }

    fn find_or_create(
        &mut self,
        id: NodeId,
        candidate: &Candidate<'a>,
        former: Option<NodeIndex>,
        in_production: bool,
    ) -> Result<NodeIndex, ResolveError> {
        if let Some(live) = self.graph.find(&id) {
            return Ok(live);
        }
        self.check(&id, candidate, former)?;
        let mark = self.graph.mark();
        let node = self.graph.create(id.clone(), in_production);
        (self.depth, self.tried) = (self.depth + 1, self.tried + 1);
        let added = self.add_dependencies(node, candidate.release, former);
        self.depth -= 1;
        added.map(|()| node).inspect_err(|error| {
            self.graph.roll_back(mark);
            self.dead_ends.insert(id, error.clone());
        })
    }

    fn check(
        &self,
        id: &NodeId,
        candidate: &Candidate<'a>,
        former: Option<NodeIndex>,
    ) -> Result<(), ResolveError> {
        if self.depth >= MAX_DEPTH || self.tried >= MAX_TRIED {
            return Err(Obstacle::SearchLimit.into());
        }
        let lookup = self.graph.lookup;
        let replaced = former.and_then(|former| self.graph[former].package());
        if let Some(PackageId { name, .. }) = id.package() {
            lookup.check_flaws(name, candidate, replaced, &self.graph.accepted)?;
            if matches!(id, NodeId::Registry(_))
                && !lookup.world.project.graph.nodes.contains_key(id)
            {
                lookup.check_engines(name, candidate, replaced)?;
                lookup.check_age(name, candidate)?;
            }
        }
        self.dead_ends.get(id).cloned().map_or(Ok(()), Err)
    }

    fn add_dependencies(
        &mut self,
        owner: NodeIndex,
        release: &Release,
        former: Option<NodeIndex>,
    ) -> Result<(), ResolveError> {
        for requirement in &release.requirements {
            let inherited = former.and_then(|former| {
                let named = self.graph.edges_named(former, &requirement.name);
                named.min_by_key(|&edge| self.graph.is_peer(edge) != requirement.kind.is_peer())
            });
            let (target, forced) = self.target(owner, requirement, inherited)?;
            let Requirement { name, kind, spec, .. } = requirement.clone();
            self.graph
                .add_edge(owner, WorkingEdge { name, kind, spec: Some(spec), forced, target });
        }
        // Keep the undeclared dependencies that the manager added to the former release: it will
        // again.
        let Some(former) = former else { return Ok(()) };
        let published = self.graph[former].package().and_then(|it| self.graph.lookup.release(it));
        for edge in self.graph.edges(former) {
            let edge = self.graph[edge].clone();
            let declares = |it: &Release| it.requirements.iter().any(|it| it.name == edge.name);
            let is_shared = |target: NodeIndex| self.graph[target].movable().is_some();
            if published.is_some_and(|old| !declares(old) && !declares(release))
                && !edge.kind.is_peer()
                && edge.target.is_some_and(is_shared)
            {
                self.graph.add_edge(owner, edge);
            }
        }
        Ok(())
    }

    /// The requirement's target, with the override that it needs, if any.
    fn target(
        &mut self,
        owner: NodeIndex,
        requirement: &Requirement,
        inherited: Option<EdgeIndex>,
    ) -> Result<(Option<NodeIndex>, Option<Range>), ResolveError> {
        let graph = &*self.graph;
        let Requirement { name, kind, spec: declared, bundled } = requirement;
        let former = inherited.and_then(|edge| graph[edge].target);
        if kind.is_peer() {
            return Ok((former.filter(|_| inherited.is_some_and(|it| graph.is_peer(it))), None));
        }
        let inside = match &graph[owner].id {
            NodeId::Registry(package) if *bundled => Some(Arc::new(package.clone())),
            NodeId::Bundled { inside, .. } => Some(Arc::clone(inside)),
            _ => None,
        };
        let overridden_by = graph[owner].movable().filter(|_| inside.is_none());
        let overridden_by =
            overridden_by.and_then(|it| graph.override_for(it, name, declared, inherited));
        let spec = &overridden_by.map_or_else(|| declared.clone(), |rule| graph.spec_of(rule));
        let is_unchanged = inherited.is_some_and(|edge| graph.declared(edge) == Some(declared));
        let Some(range) = spec.range() else {
            return if is_unchanged || overridden_by.is_some() || inside.is_some() {
                Ok((former.filter(|_| inside.is_none()), None))
            } else {
                let (dependent, request) = (graph[owner].id.to_string(), spec.to_string());
                Err(Obstacle::Unmovable { dependent, request }.into())
            };
        };
        let package = real_name(name, spec);
        let is_same_package =
            |it: &NodeIndex| graph[*it].package().is_some_and(|it| it.name == *package);
        let request = Request { owner, package, range, former: former.filter(is_same_package) };
        if inside.is_some() {
            return Ok((self.best(&request, inside.as_ref())?, None));
        }
        // A workspace may satisfy the dependency, and a planned override carries over to the new
        // parent.
        let overridden = inherited.and_then(|edge| graph[edge].forced.clone());
        let fits = |it: &NodeIndex| match &graph[*it].id {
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
        match self.best(&request, None).map_err(ResolveError::into_obstacle) {
            Ok(target) => Ok((target, None)),
            Err(Some(Obstacle::WouldAddFinding { package }))
                if overridden.is_some()
                    && (is_unchanged || self.is_later_in_line(former, &package)) =>
            {
                Ok((former, overridden))
            }
            Err(Some(Obstacle::Unpublished { .. })) if *kind == EdgeKind::Optional => {
                Ok((None, None))
            }
            Err(obstacle) => Err(obstacle.map_or(ResolveError::MissingData, ResolveError::from)),
        }
    }

    /// Whether `copy` is a later release of the line of `release`, and so can stand in for it.
    fn is_later_in_line(&self, copy: Option<NodeIndex>, release: &PackageId) -> bool {
        copy.and_then(|copy| self.graph[copy].package()).is_some_and(|it| {
            it.name == release.name
                && it.version > release.version
                && it.version.is_compatible_with(&release.version)
        })
    }

    /// The target of an existing edge with the same name and spec. Some lockfiles allow only one.
    fn same_request(&self, name: &PackageName, spec: &Spec) -> Option<NodeIndex> {
        let graph = &*self.graph;
        graph.live_copies(real_name(name, spec)).find(|&copy| {
            let is_same = |&edge: &EdgeIndex| {
                let WorkingEdge { name: asked, spec: declared, forced, .. } = &graph[edge];
                asked == name
                    && declared.as_ref() == Some(spec)
                    && forced.is_none()
                    && !graph.is_peer(edge)
            };
            graph[copy].movable().is_some_and(|it| spec.admits(&it.version))
                && graph[copy].dependents.iter().any(is_same)
        })
    }

    /// A copy in range that is clean, or else the one that the owner's predecessor had. If that
    /// one is pinned, only the release that it is pinned to.
    fn reusable(&self, request: &Request<'_>) -> Option<NodeIndex> {
        let graph = &*self.graph;
        let ranked = graph.live_copies(request.package).filter_map(|copy| {
            let package = graph[copy].movable().filter(|it| request.range.admits(&it.version))?;
            let is_clean = graph.lookup.flaws(package).is_empty();
            let is_former = request.former == Some(copy);
            let pinned = request.former.and_then(|it| graph.lookup.pins.of(graph[it].package()?));
            let is_fit = is_former || is_clean && !graph[copy].patched;
            pinned.map_or(is_fit, |it| it == *package).then_some((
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
    /// A tarball's contents are unknown until it is downloaded, so with `inside` this is a guess.
    fn best(
        &mut self,
        request: &Request<'_>,
        inside: Option<&Arc<PackageId>>,
    ) -> Result<Option<NodeIndex>, ResolveError> {
        let lookup = self.graph.lookup;
        let Ok(candidates) = lookup.candidates(request.package) else { return Ok(None) };
        let mut admitted: Vec<_> =
            candidates.iter().filter(|it| request.range.admits(it.version)).collect();
        // Prereleases count only if the range admits nothing else.
        if admitted.iter().any(|it| !it.version.is_prerelease()) {
            admitted.retain(|it| !it.version.is_prerelease());
        }
        let owner = &self.graph[request.owner];
        let in_production = owner.in_production;
        let replaced = request.former.and_then(|former| self.graph[former].package());
        let pinned = replaced.and_then(|old| lookup.pins.of(old));
        admitted.sort_by_cached_key(|candidate| {
            let is_older = replaced.is_some_and(|old| *candidate.version < old.version);
            let drawbacks = || lookup.drawbacks(candidate, replaced, in_production);
            let merits = inside
                .is_none()
                .then(|| (candidate.flaws.len(), drawbacks(), self.unmet(candidate.release)));
            // A replacement takes the lowest release, and a new dependency the newest, as the
            // manager would.
            let newest = replaced.is_none().then_some(Reverse(candidate.version));
            let is_unpinned = pinned.as_ref().is_none_or(|it| it.version != *candidate.version);
            (is_unpinned, is_older, merits, newest)
        });
        let mut first_error = None;
        for candidate in admitted {
            let package = candidate.id(request.package);
            let id = match inside {
                Some(inside) => NodeId::Bundled { package, inside: Arc::clone(inside) },
                None => NodeId::Registry(package),
            };
            match self.find_or_create(id, candidate, request.former, in_production) {
                Ok(node) => return Ok(Some(node)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        match first_error {
            None if inside.is_some() => Ok(None),
            None => Err(Obstacle::Unpublished { package: request.package.clone() }.into()),
            Some(error) => Err(error),
        }
    }

    /// How many of the release's dependencies no live copy satisfies.
    fn unmet(&self, release: &Release) -> usize {
        let is_unmet = |Requirement { name, kind, spec, .. }: &&Requirement| {
            let mut copies = self
                .graph
                .live_copies(real_name(name, spec))
                .filter_map(|it| self.graph[it].movable());
            !kind.is_peer() && !copies.any(|copy| spec.admits(&copy.version))
        };
        release.requirements.iter().filter(is_unmet).count()
    }
}
