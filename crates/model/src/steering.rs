//! What a person has decided about particular packages.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{PackageId, PackageName};

/// Choices that narrow or widen a plan, package by package. The default chooses nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Steering {
    /// The packages that may leave their compatible line.
    pub majors: BTreeSet<PackageName>,
    /// The packages of which no locked copy may move.
    pub holds: BTreeSet<PackageName>,
    /// The releases to move to, in place of those that a plan would choose.
    pub to: BTreeSet<PackageId>,
}

impl Steering {
    /// Whether it chooses nothing.
    pub fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }

    /// Every package that it names.
    pub fn names(&self) -> impl Iterator<Item = &PackageName> {
        self.majors.iter().chain(self.decided())
    }

    /// The packages that are held, or have a chosen release.
    pub fn decided(&self) -> impl Iterator<Item = &PackageName> {
        self.holds.iter().chain(self.to.iter().map(|it| &it.name))
    }

    /// Says which two of its choices cannot both be followed, if any.
    pub fn contradiction(&self) -> Option<String> {
        self.to.iter().find_map(|chosen| {
            let PackageId { name, version } = chosen;
            let is_rival = |it: &&PackageId| {
                it.name == *name && it.version > *version && it.version.is_compatible_with(version)
            };
            let rival = self.to.iter().find(is_rival);
            let rival =
                rival.map(|it| format!("{name} cannot move to both {version} and {}", it.version));
            let is_held = self.holds.contains(name);
            rival.or(is_held.then(|| format!("{name} cannot both be held and move to {version}")))
        })
    }

    /// Adds `later`, whose hold or release for a package replaces one that is chosen here.
    pub fn overlay(&mut self, later: &Self) {
        let decided: BTreeSet<_> = later.decided().collect();
        self.holds.retain(|name| !decided.contains(name));
        self.to.retain(|it| !decided.contains(&it.name));
        self.majors.extend(later.majors.iter().cloned());
        self.holds.extend(later.holds.iter().cloned());
        self.to.extend(later.to.iter().cloned());
    }
}
