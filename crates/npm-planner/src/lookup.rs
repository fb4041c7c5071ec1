//! Looks up packuments and advisories, and records those that are not fetched yet.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::rc::Rc;

use jiff::SignedDuration;
use model::{Advisory, AdvisoryId, Obstacle, PackageId, PackageName, Version};
use npm_graph::{EdgeKind, NodeId, Override, Packument, Release, Requirement, Spec};

use crate::{Limits, Missing, World, ranges};

/// A release that is replaced sooner than this was often published broken.
const STANDING_TIME: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The advisories that affect one release.
pub(crate) type Flaws<'a> = BTreeSet<&'a AdvisoryId>;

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
    malware: bool,
    /// Whether it is above the `latest` tag, so its authors don't yet recommend it.
    untagged: bool,
    /// Whether a later patch of its minor followed within [`STANDING_TIME`].
    short_lived: bool,
}

/// Reasons to prefer another release, worst first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Drawbacks {
    deprecated: bool,
    drops_supported_node: bool,
    /// Whether it is untagged, and then whether it is short-lived.
    unproven: (bool, bool),
}

/// A view of the [`World`] that caches candidates and records missing data.
pub(crate) struct Lookup<'a> {
    pub(crate) world: World<'a>,
    pub(crate) limits: Limits,
    /// The oldest versions of Node that the project says it runs on.
    supported_nodes: BTreeSet<Version>,
    candidates: RefCell<BTreeMap<PackageName, Rc<[Candidate<'a>]>>>,
    missing: RefCell<Missing>,
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(world: World<'a>) -> Self {
        let engines = world.project.workspaces.values().filter_map(|own| own.node.as_ref());
        Self {
            world,
            limits: Limits::default(),
            supported_nodes: engines.flat_map(ranges::floors).collect(),
            candidates: RefCell::default(),
            missing: RefCell::default(),
        }
    }

    pub(crate) fn within(self, limits: &Limits) -> Self {
        Self { limits: limits.clone(), ..self }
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

    pub(crate) fn flaws(&self, package: &PackageId) -> Flaws<'a> {
        let advisories = self.advisories(&package.name).unwrap_or_default();
        affecting(advisories, &package.version).map(|advisory| &advisory.id).collect()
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
                short_lived: is_short_lived(packument, version, release),
            }
        };
        let candidates: Rc<[_]> = packument.releases.iter().map(candidate).collect();
        self.candidates.borrow_mut().insert(name.clone(), Rc::clone(&candidates));
        Ok(candidates)
    }

    /// Refuses a release that is malicious, or has a flaw that the one it replaces has not.
    pub(crate) fn check_flaws(
        &self,
        name: &PackageName,
        candidate: &Candidate<'a>,
        replaced: Option<&PackageId>,
    ) -> Result<(), Obstacle> {
        let had = || replaced.map(|package| self.flaws(package)).unwrap_or_default();
        if candidate.flaws.is_empty() || !candidate.malware && candidate.flaws.is_subset(&had()) {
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

    /// Refuses a release that is younger than the minimum age. One with no date passes.
    pub(crate) fn check_age(
        &self,
        name: &PackageName,
        candidate: &Candidate<'a>,
    ) -> Result<(), Obstacle> {
        let policy = self.world.policy;
        let published =
            candidate.release.published.filter(|_| policy.min_release_age.is_positive());
        let of_age = published
            .map(|at| at.checked_add(policy.min_release_age).unwrap_or(jiff::Timestamp::MAX));
        match of_age {
            Some(until) if until > policy.now => {
                Err(Obstacle::TooNew { release: candidate.id(name), until })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn drawbacks(
        &self,
        candidate: &Candidate<'a>,
        replaced: Option<&PackageId>,
        in_production: bool,
    ) -> Drawbacks {
        let drops = |node| self.drops_node(node, candidate, replaced);
        // Recorded repairs name the release of a breaking upgrade, so its choice must not shift.
        let is_in_line =
            replaced.is_none_or(|old| candidate.version.is_compatible_with(&old.version));
        Drawbacks {
            deprecated: candidate.release.deprecated,
            drops_supported_node: in_production && self.supported_nodes.iter().any(drops),
            unproven: (candidate.untagged, candidate.short_lived && is_in_line),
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

fn is_short_lived(packument: &Packument, version: &Version, release: &Release) -> bool {
    let later = packument.releases.range((Bound::Excluded(version), Bound::Unbounded));
    let mut patches =
        later.take_while(|(it, _)| (it.major(), it.minor()) == (version.major(), version.minor()));
    let next = patches.find(|(it, _)| !it.is_prerelease()).and_then(|(_, it)| it.published);
    let stood = next.zip(release.published).map(|(next, own)| next.duration_since(own));
    stood.is_some_and(|time| time.is_positive() && time < STANDING_TIME)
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
