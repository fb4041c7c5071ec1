//! The installed copies that a lockfile does not show. It is pure.

use std::collections::BTreeSet;

use model::PackageId;
use npm_graph::{NodeId, Project, Sealed};
use npm_tools::InstalledCopy;

/// Each of `copies` that `project` does not lock, with the release whose tarball brought it.
pub(crate) fn unlisted(
    project: &Project,
    sealed: &[Sealed],
    copies: &BTreeSet<InstalledCopy>,
) -> Vec<(PackageId, PackageId)> {
    let locked = project.graph.packages();
    // A bundled release may be locked as well, for some other dependent.
    let is_bundled = |copy: &InstalledCopy| {
        sealed.iter().any(|it| match it {
            Sealed::Bundle(holder, names) => {
                copy.above.first() == Some(holder)
                    && (names.is_empty() || names.contains(&copy.package.name))
            }
            Sealed::Shrinkwrap(_) => false,
        })
    };
    let unlisted = copies.iter().filter(|it| !locked.contains(&it.package) || is_bundled(it));
    let unlisted = unlisted.filter(|it| !is_no_release(project, it));
    let with_holder = unlisted.map(|InstalledCopy { package, above, .. }| {
        let is_locked = |it: &&PackageId| project.graph.nodes.contains_key(&registry(it));
        // With no package above it, the tarball of a locked release holds another version.
        let namesake = || locked.iter().copied().find(|it| it.name == package.name);
        let inside = above.iter().find(is_locked).or(above.last()).or_else(namesake);
        (package.clone(), inside.unwrap_or(package).clone())
    });
    with_holder.collect()
}

/// The version that a workspace, or a git or file dependency, states says nothing of a release.
fn is_no_release(project: &Project, copy: &InstalledCopy) -> bool {
    let name = &copy.package.name;
    let is_it = |id: &NodeId| match id {
        NodeId::Foreign { name: foreign, .. } => foreign == name,
        // A workspace is linked or injected, and never lies inside a release.
        NodeId::Workspace(folder) => {
            let own = project.workspaces.get(folder).and_then(|it| it.name.as_deref());
            own == Some(name.as_str()) && copy.above.is_empty()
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
