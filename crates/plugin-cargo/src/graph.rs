//! A lockfile, with what each of its packages asks of its dependencies. It is pure.

use model::Obstacle;
use semver::{Comparator, Op, Version, VersionReq};

use crate::fix::Step;
use crate::index::{Catalog, Release};
use crate::lockfile::{Locked, Lockfile};
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub(crate) struct Graph<'a> {
    pub(crate) lockfile: &'a Lockfile,
    pub(crate) workspace: &'a Workspace,
    pub(crate) catalog: &'a Catalog,
}

impl<'a> Graph<'a> {
    /// What `dependent` asks of `package`. Where that cannot be read, it is Cargo's default.
    pub(crate) fn requirement(self, dependent: &Locked, package: &Locked) -> VersionReq {
        let published = self.catalog.release(dependent).into_iter();
        let published = published.flat_map(|it| it.requirements_on(&package.id.name));
        let declared = self.workspace.declared(dependent, package);
        let declared = declared.filter_map(|it| Some(&it.dependency.requirement.as_ref()?.range));
        let mut stated: Vec<_> =
            published.chain(declared).filter(|it| it.matches(&package.semver)).collect();
        stated.dedup();
        if stated.is_empty() {
            let Version { major, minor, patch, pre, .. } = package.semver.clone();
            let caret =
                Comparator { op: Op::Caret, major, minor: Some(minor), patch: Some(patch), pre };
            return VersionReq::from_iter([caret]);
        }
        stated.into_iter().flat_map(|it| it.comparators.clone()).collect()
    }

    /// Whether every dependent of `package` would take `release` in its place.
    pub(crate) fn admits(self, package: &Locked, release: &Release) -> bool {
        let mut dependents = self.lockfile.dependents(package);
        dependents.all(|it| self.requirement(it, package).matches(&release.semver))
    }

    /// The dependents that keep `package` below the newest release of its line.
    pub(crate) fn holders(self, package: &'a Locked) -> impl Iterator<Item = &'a Locked> {
        let mut releases = self.catalog.releases(package).iter();
        let newest = releases.rfind(|it| {
            package.is_in_line_of(&it.id) && !it.is_yanked && !it.id.version.is_prerelease()
        });
        let newest = newest.filter(|it| it.semver > package.semver);
        self.lockfile.dependents(package).filter(move |it| {
            newest.is_some_and(|newest| !self.requirement(it, package).matches(&newest.semver))
        })
    }

    /// `packages`, with the releases that hold them back, those that hold these back, and so on.
    pub(crate) fn with_holders(self, packages: &'a [Locked]) -> Vec<&'a Locked> {
        let (mut found, mut pending) = (Vec::new(), Vec::from_iter(packages));
        while let Some(package) = pending.pop() {
            if package.registry().is_some() && !found.contains(&package) {
                found.push(package);
                pending.extend(self.holders(package));
            }
        }
        found
    }

    /// The copy that `step` starts from, and the release that it leads to.
    pub(crate) fn ends(self, step: &Step) -> Option<(&'a Locked, &'a Release)> {
        let old = self.lockfile.releases().find(|it| it.id == step.from)?;
        Some((old, self.catalog.releases(old).iter().find(|it| it.id.version == step.to)?))
    }

    /// Says that what `dependent` asks of `package` is in the way.
    pub(crate) fn unmovable(self, dependent: &Locked, package: &Locked) -> Obstacle {
        let request = format!("{} {}", package.id.name, self.requirement(dependent, package));
        Obstacle::Unmovable { dependent: dependent.id.to_string(), request }
    }
}
