//! Edits the project's own requirements for a set of steps. It is pure.

use std::collections::BTreeMap;

use semver::Version;

use crate::error::Error;
use crate::fix::{Action, Step};
use crate::graph::Graph;
use crate::lockfile::Locked;
use crate::manifest::Manifest;
use crate::workspace::Workspace;

/// What becomes of a requirement such as `*`, which admits more than one line.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Open {
    Kept,
    /// Narrowed to one line while Cargo locks, so that it makes no breaking move of its own accord.
    Narrowed,
}

/// The manifests of the `untouched` project, with the requirements that `steps` need.
pub(crate) fn edited(untouched: Graph<'_>, steps: &[Step], open: Open) -> Result<Workspace, Error> {
    let Graph { lockfile, workspace, .. } = untouched;
    let mut edits = BTreeMap::<_, Vec<_>>::new();
    for dependent in lockfile.packages.iter().filter(|it| it.source.is_none()) {
        for package in lockfile.dependencies(dependent).filter(|it| it.registry().is_some()) {
            let version = required(untouched, package, steps).unwrap_or(&package.semver);
            let published = untouched.catalog.releases(package).iter().map(|it| &it.semver);
            // The cached index may lack the next line.
            let next = next_line(version);
            let others: Vec<_> =
                published.filter(|it| next_line(it) != next).chain([&next]).collect();
            for declared in workspace.declared(dependent, package) {
                let Some(requirement) = &declared.dependency.requirement else { continue };
                let is_open = || others.iter().any(|it| requirement.range.matches(it));
                if !requirement.range.matches(version) || (open == Open::Narrowed && is_open()) {
                    edits.entry(declared.folder).or_default().push((requirement, version));
                }
            }
        }
    }
    let mut edited = workspace.clone();
    for (folder, edits) in edits {
        let manifest = &workspace.manifests[folder];
        let manifest = Manifest::parse(manifest.path.clone(), manifest.raised(edits))?;
        edited.manifests.insert(folder.to_owned(), manifest);
    }
    Ok(edited)
}

/// The release that the project must ask for in place of `package`, if any step says so.
fn required<'a>(graph: Graph<'a>, package: &Locked, steps: &[Step]) -> Option<&'a Version> {
    let own = steps.iter().filter(|it| it.action == Action::Require && it.from == package.id);
    let goal = own.map(Step::goal).max()?;
    // Cargo locks one release for each line, so the highest that is locked or planned there wins.
    let locked = graph.lockfile.releases().map(|it| it.id.clone());
    let planned = steps.iter().filter(|it| it.action != Action::Follow).map(Step::goal);
    let in_line = locked
        .chain(planned)
        .filter(|it| it.name == goal.name && it.version.is_compatible_with(&goal.version));
    let highest = in_line.max()?;
    graph.catalog.releases(package).iter().find(|it| it.id == highest).map(|it| &it.semver)
}

/// The first version that is not compatible with `version`.
fn next_line(version: &Version) -> Version {
    match *version {
        Version { major: 0, minor: 0, patch, .. } => Version::new(0, 0, patch.saturating_add(1)),
        Version { major: 0, minor, .. } => Version::new(0, minor.saturating_add(1), 0),
        Version { major, .. } => Version::new(major.saturating_add(1), 0, 0),
    }
}
