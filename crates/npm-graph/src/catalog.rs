//! What the registry has published.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use model::{PackageId, PackageName, Range, Version};

use crate::{EdgeKind, Spec};

/// A dependency that a release declares.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Requirement {
    /// The name that the release uses for it.
    pub name: PackageName,
    /// The section that declares it.
    pub kind: EdgeKind,
    /// What it asks for.
    pub spec: Spec,
    /// Whether it ships inside the release's own tarball.
    pub bundled: bool,
}

/// One published version.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Release {
    /// Its dependencies and peers, sorted by name.
    pub requirements: Vec<Requirement>,
    /// When it was published, if the registry says.
    pub published: Option<Timestamp>,
    /// Whether its authors deprecated it.
    pub deprecated: bool,
    /// Its `engines.node`.
    pub node: Option<Range>,
}

/// Every published version of one package.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Packument {
    /// The releases. Empty for a package that the registry does not have.
    pub releases: BTreeMap<Version, Release>,
    /// The version tagged `latest`.
    pub latest: Option<Version>,
}

/// The packuments fetched so far.
#[derive(Debug, Clone, Default)]
pub struct Catalog(BTreeMap<PackageName, Arc<Packument>>);

impl Catalog {
    /// Adds a packument.
    pub fn insert(&mut self, name: PackageName, packument: impl Into<Arc<Packument>>) {
        self.0.insert(name, packument.into());
    }

    /// The packument of `name`, or `None` if it was not fetched.
    pub fn of(&self, name: &PackageName) -> Option<&Packument> {
        self.0.get(name).map(Arc::as_ref)
    }

    /// One release, or `None` if it was not fetched or never published.
    pub fn release(&self, package: &PackageId) -> Option<&Release> {
        self.of(&package.name)?.releases.get(&package.version)
    }
}
