//! Which releases a fix may lock, and what else it must leave alone. It is pure.

use std::collections::BTreeSet;
use std::sync::Arc;

use advisories::Ignores;
use jiff::Timestamp;
use model::{AdvisoryId, AdvisorySet, Obstacle, PackageId, PackageName, Strategy};
use remediation::{Permission, Policy};
use semver::Version;

use crate::fix::Step;
use crate::index::{Catalog, Release};
use crate::lockfile::{Locked, Lockfile};

pub(crate) struct Rules<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) advisories: Arc<AdvisorySet>,
    pub(crate) ignores: &'a Ignores,
    /// The oldest Rust that must still build the project.
    pub(crate) rust: &'a Version,
    pub(crate) now: Timestamp,
}

impl Rules<'_> {
    /// Why `release` may not come into the lockfile, if it may not.
    pub(crate) fn objection(&self, release: &Release) -> Option<Obstacle> {
        let id = &release.id;
        let of_age =
            release.published.and_then(|it| it.checked_add(self.policy.min_release_age).ok());
        if release.is_yanked {
            Some(Obstacle::Unpublished { package: id.name.clone() })
        } else if let Some(rust) = release.rust_version.as_ref().filter(|it| *it > self.rust) {
            Some(Obstacle::needs_toolchain(id, &format!("Rust {rust}")))
        } else {
            of_age
                .filter(|it| *it > self.now)
                .map(|until| Obstacle::TooNew { release: id.clone(), until })
        }
    }

    /// Why `release` may not be picked in place of `old`, if it may not.
    pub(crate) fn objection_for(&self, old: &PackageId, release: &Release) -> Option<Obstacle> {
        let (id, steering) = (&release.id, &self.policy.steering);
        let mut chosen =
            steering.to.iter().filter(|it| it.name == id.name && it.version > old.version);
        let chosen =
            chosen.clone().find(|it| it.version.is_compatible_with(&old.version)).or(chosen.next());
        if steering.holds.contains(&id.name) {
            Some(Obstacle::held(old))
        } else if let Some(chosen) = chosen.filter(|it| *it != id) {
            Some(Obstacle::held(chosen))
        } else if !self.flaws(id).is_subset(&self.flaws(old)) {
            Some(Obstacle::WouldAddFinding { package: id.clone() })
        } else if id.version.is_prerelease() && !old.version.is_prerelease() && chosen.is_none() {
            self.objection(release).or(Some(Obstacle::OnlyPrerelease { release: id.clone() }))
        } else {
            self.objection(release)
        }
    }

    /// The advisories on `release` that the project does not ignore.
    pub(crate) fn flaws(&self, release: &PackageId) -> BTreeSet<AdvisoryId> {
        let findings = self.advisories.findings(release).unwrap_or_default().into_iter();
        findings.filter(|it| !self.ignores.admit(it)).map(|it| it.key.advisory).collect()
    }

    pub(crate) fn has_flaw(&self, release: &PackageId, flaws: &BTreeSet<AdvisoryId>) -> bool {
        let all = self.advisories.of(&release.name).unwrap_or_default();
        all.iter().any(|it| flaws.contains(&it.id) && it.affected.contains(&release.version))
    }

    /// Whether the project's own requirement on `name` may leave its compatible line.
    pub(crate) fn allows_major(&self, name: &PackageName) -> bool {
        let steering = &self.policy.steering;
        self.policy.allows(Permission::Major)
            || steering.majors.contains(name)
            || steering.to.iter().any(|it| it.name == *name)
    }

    /// The first thing that Cargo did between the two lockfiles and that no fix may do.
    pub(crate) fn violation(
        &self,
        steps: &[Step],
        before: &Lockfile,
        after: &Lockfile,
        catalog: &Catalog,
    ) -> Option<Obstacle> {
        let refused = |detail| Some(Obstacle::Refused { detail });
        let leaves_its_line = |old: &Locked| {
            let own = before.dependents(old).filter(|it| it.source.is_none());
            let mut now = own.filter_map(|own| after.packages.iter().find(|it| *it == own));
            now.any(|own| !after.dependencies(own).any(|it| it.is_in_line_of(&old.id)))
        };
        let is_major = |old: &Locked| {
            steps.iter().any(|it| it.strategy == Strategy::Major && it.from == old.id)
        };
        let of_moves = after.successors(before).into_iter().find_map(|(old, new)| {
            if old.registry().is_none() {
                Some(Obstacle::BlockedByPatch { package: old.id.clone() })
            } else if self.policy.steering.holds.contains(&old.id.name) {
                Some(Obstacle::held(&old.id))
            } else if new.is_in_line_of(&old.id) && new.semver < old.semver {
                refused(format!("it took {} back to {}", old.id, new.id.version))
            } else if !is_major(old) && leaves_its_line(old) {
                refused(format!("it took the project's {} to {}", old.id, new.id.version))
            } else {
                None
            }
        });
        of_moves.or_else(|| {
            after.beyond(before).find_map(|new| match catalog.release(new) {
                Some(release) => self.objection(release),
                None => refused(format!("it locked {}, which is in no registry's index", new.id)),
            })
        })
    }
}

/// Whether `policy` allows any breaking upgrade.
pub(crate) fn may_break(policy: &Policy) -> bool {
    let steering = &policy.steering;
    policy.allows(Permission::Major) || !steering.majors.is_empty() || !steering.to.is_empty()
}
