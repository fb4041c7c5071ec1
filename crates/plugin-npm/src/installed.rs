//! The rescan of the installed tree: the flawed copies that a lockfile does not show. It is pure.

use std::collections::BTreeSet;

use model::{AdvisorySet, FindingKey, PackageId};
use npm_graph::{NodeId, Project};
use npm_planner::Missing;
use npm_tools::InstalledCopy;
use report::Sighting;
use serde::{Deserialize, Serialize};

use crate::sightings::path_to;

/// A finding on an installed copy that the lockfile does not list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Unlisted {
    pub(crate) sighting: Sighting,
    /// The release whose tarball brought it.
    pub(crate) inside: PackageId,
}

impl Unlisted {
    pub(crate) fn key(&self) -> &FindingKey {
        &self.sighting.finding.key
    }

    /// Whether both are one flaw of one package, in whichever versions.
    pub(crate) fn is_same_flaw(&self, other: &Self) -> bool {
        let (a, b) = (self.key(), other.key());
        (&a.package.name, &a.advisory) == (&b.package.name, &b.advisory)
    }

    /// The fact, for a failure's log.
    pub(crate) fn describe(&self) -> String {
        let FindingKey { package, advisory } = self.key();
        format!("{} installs {package}, which has {advisory}", self.inside)
    }
}

/// The findings on the `copies` that `project` does not lock.
pub(crate) fn unlisted(
    project: &Project,
    copies: &BTreeSet<InstalledCopy>,
    advisories: &AdvisorySet,
) -> Result<Vec<Unlisted>, Missing> {
    let (locked, paths) = (project.graph.packages(), project.graph.paths());
    let (mut found, mut missing) = (Vec::new(), Missing::default());
    for copy in copies {
        if locked.contains(&copy.package) || is_no_release(project, copy) {
            continue;
        }
        let Some(findings) = advisories.findings(&copy.package) else {
            missing.advisories.insert(copy.package.name.clone());
            continue;
        };
        let is_locked = |it: &&PackageId| project.graph.nodes.contains_key(&registry(it));
        // With no package above it, the tarball of a locked release holds another version.
        let namesake = || locked.iter().copied().find(|it| it.name == copy.package.name);
        let inside = copy.above.iter().find(is_locked).or(copy.above.last()).or_else(namesake);
        let inside = inside.unwrap_or(&copy.package);
        let holder = &registry(inside);
        let mut path = path_to(project, &paths, holder);
        path.push(copy.package.to_string());
        let (dev, line) =
            (paths.is_dev_only(holder), project.graph.nodes.get(holder).and_then(|it| it.line));
        found.extend(findings.into_iter().map(|finding| Unlisted {
            sighting: Sighting { finding, dev, path: path.clone(), line },
            inside: inside.clone(),
        }));
    }
    // Of several copies of one release, one that production uses is the one to tell.
    found.sort_by_cached_key(|it| (it.sighting.urgency(), it.sighting.dev));
    found.dedup_by(|a, b| a.key() == b.key());
    if missing == Missing::default() { Ok(found) } else { Err(missing) }
}

/// The version that a workspace, or a git or file dependency, states says nothing of a release.
fn is_no_release(project: &Project, copy: &InstalledCopy) -> bool {
    let name = &copy.package.name;
    let is_it = |id: &NodeId| match id {
        NodeId::Foreign { name: foreign, .. } => foreign == name,
        NodeId::Workspace(folder) => {
            project.workspaces.get(folder).and_then(|it| it.name.as_deref()) == Some(name.as_str())
        }
        NodeId::Registry(_) | NodeId::Bundled { .. } => false,
    };
    match copy.above.first().and_then(|parent| project.graph.nodes.get(&registry(parent))) {
        Some(parent) => parent.edges.iter().filter_map(|edge| edge.target.as_ref()).any(is_it),
        None => project.graph.nodes.keys().any(is_it),
    }
}

fn registry(package: &PackageId) -> NodeId {
    NodeId::Registry(package.clone())
}
