//! Looks up packuments and advisories, and records those that are not fetched yet.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use model::{Advisory, AdvisoryId, FindingKey, Obstacle, PackageId, PackageName, Version};
use npm_graph::{EdgeKind, NodeId, Override, Packument, Release, Requirement, Spec};

use crate::fix::Accepted;
use crate::pins::Pins;
use crate::{Limits, Missing, World, ranges};

/// A release that is replaced sooner than this was often published broken.
const STANDING_TIME: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The advisories that affect one release.
pub(crate) type Flaws<'a> = BTreeSet<&'a AdvisoryId>;

type Plugins<'a> = BTreeMap<&'a PackageName, BTreeSet<&'a PackageName>>;

/// Why a release or an edge could not be resolved.
#[derive(Debug, Clone)]
pub(crate) enum ResolveError {
    /// It needs data that is not fetched yet. The [`Lookup`] has recorded which.
    MissingData,
    Blocked(Box<Obstacle>),
}

impl ResolveError {
    pub(crate) fn into_obstacle(self) -> Option<Obstacle> {
        if let Self::Blocked(obstacle) = self { Some(*obstacle) } else { None }
    }
}

impl From<Obstacle> for ResolveError {
    fn from(obstacle: Obstacle) -> Self {
        Self::Blocked(Box::new(obstacle))
    }
}

/// A published release, with the advisories that affect it.
#[derive(Debug)]
pub(crate) struct Candidate<'a> {
    pub(crate) version: &'a Version,
    pub(crate) release: &'a Release,
    pub(crate) flaws: Flaws<'a>,
    pub(crate) malware: bool,
    /// Whether it is above the `latest` tag, so its authors don't yet recommend it.
    untagged: bool,
    /// The later patch of its minor that followed within [`STANDING_TIME`], and when.
    replaced_by: Option<(&'a Version, Timestamp)>,
}

/// Reasons to prefer another release, worst first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Drawbacks<'a> {
    /// Its flaws that the replaced release had not. Only ignored or accepted ones can be locked.
    gains: usize,
    deprecated: bool,
    drops_supported_node: bool,
    untagged: bool,
    /// Whether it was soon replaced. Of several such, the newest has the most repairs.
    pub(crate) short_lived: Option<Reverse<&'a Version>>,
}

/// A view of the [`World`] that caches candidates and records missing data.
pub(crate) struct Lookup<'a> {
    pub(crate) world: World<'a>,
    pub(crate) limits: Limits,
    pub(crate) pins: Pins,
    /// The oldest versions of Node that the project says it runs on.
    supported_nodes: BTreeSet<Version>,
    candidates: RefCell<BTreeMap<PackageName, Rc<[Candidate<'a>]>>>,
    flaws: RefCell<BTreeMap<PackageId, Rc<Flaws<'a>>>>,
    /// For each workspace: its dependencies that have a peer in some release, by that peer.
    plugins: RefCell<BTreeMap<NodeId, Plugins<'a>>>,
    missing: RefCell<Missing>,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(world: World<'a>) -> Self {
        let engines = world.project.workspaces.values().filter_map(|own| own.node.as_ref());
        Self {
            world,
            limits: Limits::default(),
            pins: Pins::default(),
            supported_nodes: engines.flat_map(ranges::floors).collect(),
            candidates: RefCell::default(),
            flaws: RefCell::default(),
            plugins: RefCell::default(),
            missing: RefCell::default(),
        }
    }

    pub(crate) fn within(self, limits: &Limits) -> Self {
        let pins = Pins::new(&self.world.project.graph, &limits.steering);
        Self { limits: limits.clone(), pins, ..self }
    }

    /// Returns `answer`, or the missing data if any lookup failed.
    pub(crate) fn finish<T>(&self, answer: T) -> Result<T, Missing> {
        self.missing.take().unless_any(answer)
    }

    pub(crate) fn packument(&self, name: &PackageName) -> Option<&'a Packument> {
        let found = self.world.catalog.of(name);
        if found.is_none() {
            self.missing.borrow_mut().packuments.insert(name.clone());
        }
        found
    }

    pub(crate) fn advisories(&self, name: &PackageName) -> Option<&'a [Advisory]> {
        let found = self.world.advisories.of(name);
        if found.is_none() {
            self.missing.borrow_mut().advisories.insert(name.clone());
        }
        found
    }

    pub(crate) fn release(&self, package: &PackageId) -> Option<&'a Release> {
        self.packument(&package.name)?.releases.get(&package.version)
    }

    /// The spec for `name` in the packument of `dependent`, as a peer or as a dependency.
    pub(crate) fn declared(
        &self,
        dependent: &NodeId,
        name: &PackageName,
        kind: EdgeKind,
    ) -> Option<&'a Spec> {
        Some(&requirement(self.release(dependent.package()?)?, name, kind)?.spec)
    }

    /// The packages that `workspace` depends on, and that have `peer` as a peer in some release.
    pub(crate) fn plugins(&self, workspace: &NodeId, peer: &PackageName) -> Vec<&'a PackageName> {
        let mut known = self.plugins.borrow_mut();
        let plugins = known.entry(workspace.clone()).or_insert_with(|| {
            let node = self.world.project.graph.nodes.get(workspace);
            let targets = node.into_iter().flat_map(|it| &it.edges).flat_map(|it| &it.target);
            let mut plugins = Plugins::new();
            for PackageId { name, .. } in targets.filter_map(NodeId::package) {
                let releases = self.packument(name).into_iter().flat_map(|it| it.releases.values());
                for asked in releases.flat_map(|it| &it.requirements).filter(|it| it.kind.is_peer())
                {
                    plugins.entry(&asked.name).or_default().insert(name);
                }
            }
            plugins
        });
        plugins.get(peer).into_iter().flatten().copied().collect()
    }

    pub(crate) fn flaws(&self, package: &PackageId) -> Rc<Flaws<'a>> {
        if let Some(known) = self.flaws.borrow().get(package) {
            return Rc::clone(known);
        }
        let advisories = self.advisories(&package.name).unwrap_or_default();
        let flaws = Rc::new(affecting(advisories, &package.version).map(|it| &it.id).collect());
        self.flaws.borrow_mut().insert(package.clone(), Rc::clone(&flaws));
        flaws
    }

    pub(crate) fn is_ignored(&self, package: &PackageId, advisory: &AdvisoryId) -> bool {
        let key = || FindingKey { package: package.clone(), advisory: advisory.clone() };
        !self.limits.ignored.is_empty() && self.limits.ignored.contains(&key())
    }

    /// The flaws of `new` that no release in `replaced` has, and that the project does not ignore.
    pub(crate) fn gains<'p>(
        &self,
        new: &PackageId,
        replaced: impl IntoIterator<Item = &'p PackageId>,
    ) -> Flaws<'a> {
        let had: Vec<_> = replaced.into_iter().map(|old| self.flaws(old)).collect();
        let is_gain = |id| !had.iter().any(|it| it.contains(id)) && !self.is_ignored(new, id);
        self.flaws(new).iter().copied().filter(|&id| is_gain(id)).collect()
    }

    /// Every release of `name`, lowest first.
    pub(crate) fn candidates(
        &self,
        name: &PackageName,
    ) -> Result<Rc<[Candidate<'a>]>, ResolveError> {
        if let Some(known) = self.candidates.borrow().get(name) {
            return Ok(Rc::clone(known));
        }
        let (packument, advisories) =
            self.packument(name).zip(self.advisories(name)).ok_or(ResolveError::MissingData)?;
        let candidate = |(version, release)| {
            let affecting: Vec<_> = affecting(advisories, version).collect();
            Candidate {
                version,
                release,
                flaws: affecting.iter().map(|advisory| &advisory.id).collect(),
                malware: affecting.iter().any(|advisory| advisory.malware),
                untagged: packument.latest.as_ref().is_some_and(|latest| version > latest),
                replaced_by: quick_replacement(packument, version, release),
            }
        };
        let candidates: Rc<[_]> = packument.releases.iter().map(candidate).collect();
        self.candidates.borrow_mut().insert(name.clone(), Rc::clone(&candidates));
        Ok(candidates)
    }

    /// Refuses a release that is malicious, or [gains](Self::gains) a flaw that is not `accepted`.
    pub(crate) fn check_flaws(
        &self,
        name: &PackageName,
        candidate: &Candidate<'a>,
        replaced: Option<&PackageId>,
        accepted: &Accepted,
    ) -> Result<(), Obstacle> {
        let is_accepted = |id: &AdvisoryId| accepted.contains(&(name.clone(), id.clone()));
        let gains = || self.gains(&candidate.id(name), replaced).into_iter();
        if candidate.flaws.is_empty() || !candidate.malware && gains().all(is_accepted) {
            return Ok(());
        }
        Err(Obstacle::WouldAddFinding { package: candidate.id(name) })
    }

    /// Refuses a release whose `engines.node` excludes the gates' Node, unless the replaced one's
    /// did.
    pub(crate) fn check_engines(
        &self,
        name: &PackageName,
        candidate: &Candidate<'a>,
        replaced: Option<&PackageId>,
    ) -> Result<(), Obstacle> {
        match (&self.world.policy.node, &candidate.release.node) {
            (Some(running), Some(node)) if self.drops_node(running, candidate, replaced) => {
                Err(Obstacle::NeedsNewerNode { release: candidate.id(name), node: node.clone() })
            }
            _ => Ok(()),
        }
    }

    /// Refuses a release that is younger than the minimum age, or still a risk. One with no date passes.
    ///
    /// One that was soon replaced waits for its replacement, unless the user asked for it.
    pub(crate) fn check_age(
        &self,
        name: &PackageName,
        candidate: &Candidate<'a>,
    ) -> Result<(), Obstacle> {
        let policy = self.world.policy;
        let is_chosen = self.limits.steering.to.contains(&candidate.id(name));
        let own = candidate.release.published.map(|at| (candidate.version, at));
        for (version, published) in
            candidate.replaced_by.filter(|_| !is_chosen).into_iter().chain(own)
        {
            let age = policy.min_release_age.max(self.limits.cooldown.age_for(name, version));
            let until = published.checked_add(age).unwrap_or(Timestamp::MAX);
            if age.is_positive() && until > policy.now {
                let release = PackageId { name: name.clone(), version: version.clone() };
                return Err(Obstacle::TooNew { release, until });
            }
        }
        match self.limits.risky.get_key_value(&candidate.id(name)) {
            Some((release, &until)) => Err(Obstacle::TooNew { release: release.clone(), until }),
            None => Ok(()),
        }
    }

    pub(crate) fn drawbacks(
        &self,
        candidate: &Candidate<'a>,
        replaced: Option<&PackageId>,
        in_production: bool,
    ) -> Drawbacks<'a> {
        let drops = |node| self.drops_node(node, candidate, replaced);
        let had = replaced.map(|old| self.flaws(old)).unwrap_or_default();
        Drawbacks {
            gains: candidate.flaws.difference(&had).count(),
            deprecated: candidate.release.deprecated,
            drops_supported_node: in_production && self.supported_nodes.iter().any(drops),
            untagged: candidate.untagged,
            short_lived: candidate.replaced_by.map(|_| Reverse(candidate.version)),
        }
    }

    fn drops_node(&self, node: &Version, new: &Candidate<'a>, old: Option<&PackageId>) -> bool {
        let excludes = |release: &Release| release.node.as_ref().is_some_and(|it| !it.admits(node));
        excludes(new.release) && !old.and_then(|old| self.release(old)).is_some_and(excludes)
    }

    /// The project's overrides of `name` that cover a request for `declared`, whoever makes it.
    pub(crate) fn overrides_of(
        &self,
        name: &PackageName,
        declared: &Spec,
    ) -> impl Iterator<Item = &'a Override> {
        self.world.project.overrides.iter().filter(move |rule| {
            let covered = rule.only.as_ref().zip(declared.range());
            rule.name == *name && covered.is_none_or(|(only, asked)| only.intersects(asked))
        })
    }
}

impl Candidate<'_> {
    pub(crate) fn id(&self, name: &PackageName) -> PackageId {
        PackageId { name: name.clone(), version: self.version.clone() }
    }
}

fn quick_replacement<'a>(
    packument: &'a Packument,
    version: &Version,
    release: &Release,
) -> Option<(&'a Version, Timestamp)> {
    let later = packument.releases.range((Bound::Excluded(version), Bound::Unbounded));
    let mut patches =
        later.take_while(|(it, _)| (it.major(), it.minor()) == (version.major(), version.minor()));
    let (next, replacement) = patches.find(|(it, _)| !it.is_prerelease())?;
    let stood = replacement.published?.duration_since(release.published?);
    Some((next, replacement.published?)).filter(|_| stood.is_positive() && stood < STANDING_TIME)
}

fn affecting<'a>(all: &'a [Advisory], version: &Version) -> impl Iterator<Item = &'a Advisory> {
    all.iter().filter(move |advisory| advisory.affected.contains(version))
}

/// The release's requirement on `name`. If it has both a peer and a dependency, `kind` selects one.
pub(crate) fn requirement<'a>(
    release: &'a Release,
    name: &PackageName,
    kind: EdgeKind,
) -> Option<&'a Requirement> {
    let named = release.requirements.iter().filter(|requirement| requirement.name == *name);
    named.min_by_key(|requirement| requirement.kind.is_peer() != kind.is_peer())
}

/// The package that a dependency called `name` installs.
pub(crate) fn real_name<'a>(name: &'a PackageName, spec: &'a Spec) -> &'a PackageName {
    if let Spec::Alias(real, _) = spec { real } else { name }
}

/// Whether `package` is what a dependency called `name` asks for with `spec`.
pub(crate) fn satisfies(package: &PackageId, name: &PackageName, spec: &Spec) -> bool {
    package.name == *real_name(name, spec) && spec.admits(&package.version)
}

/// Whether `package` is the ancestor that the override's selector names.
pub(crate) fn is_scope_of(rule: &Override, package: &PackageId) -> bool {
    rule.parent.as_ref().is_some_and(|(name, versions)| {
        *name == package.name && versions.as_ref().is_none_or(|it| it.admits(&package.version))
    })
}
