//! Where findings stand in a project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use model::{AdvisorySet, PackageId, PackageName};
use npm_graph::{Manager, NodeId, Paths, Project, Sealed};
use report::{Sighting, Unchecked};

use crate::{Error, Mender};

/// The names whose advisories a scan of `project` needs.
pub(crate) fn locked_names(project: &Project) -> BTreeSet<PackageName> {
    project.graph.packages().into_iter().map(|package| package.name.clone()).collect()
}

/// Every finding in `project`, most urgent first. `advisories` must cover its [`locked_names`].
pub(crate) fn sightings(project: &Project, advisories: &AdvisorySet) -> Vec<Sighting> {
    let paths = project.graph.paths();
    // A release may be locked both from the registry and inside other packages' tarballs.
    let mut copies: BTreeMap<&PackageId, Vec<&NodeId>> = BTreeMap::new();
    for id in project.graph.nodes.keys() {
        if let Some(package) = id.package() {
            copies.entry(package).or_default().push(id);
        }
    }

    let mut sightings = Vec::new();
    for (package, copies) in copies {
        let findings = advisories.findings(package).expect("every locked name was looked up");
        let nearest = copies.into_iter().min_by_key(|id| paths.is_dev_only(id));
        let Some(id) = nearest.filter(|_| !findings.is_empty()) else { continue };
        let (dev, path) = (paths.is_dev_only(id), path_to(project, &paths, id));
        let line = project.graph.nodes[id].line;
        let sight = |finding| Sighting { finding, dev, path: path.clone(), line };
        sightings.extend(findings.into_iter().map(sight));
    }
    sightings.sort_by_cached_key(Sighting::urgency);
    sightings
}

/// The dependencies that no advisory can be matched against, given the `private` names.
pub(crate) fn unchecked(project: &Project, private: BTreeSet<PackageName>) -> Vec<Unchecked> {
    let foreign = project.graph.nodes.keys().filter_map(|id| match id {
        NodeId::Foreign { name, source } => {
            Some(Unchecked { package: name.clone(), reason: format!("it comes from {source}") })
        }
        _ => None,
    });
    let private = private.into_iter().map(|package| Unchecked {
        package,
        reason: "its scope is private, so its name was not sent to OSV".to_owned(),
    });
    foreign.chain(private).collect()
}

/// What only an install would show, for a command that installs nothing.
pub(crate) fn unseen(sealed: &[Sealed]) -> Vec<Unchecked> {
    let entry = |package: &PackageName, reason| Unchecked { package: package.clone(), reason };
    let mut unseen = Vec::new();
    for sealed in sealed {
        match sealed {
            Sealed::Bundle(holder, names) if !names.is_empty() => {
                let reason = format!("{holder} bundles it, and the lockfile omits its version");
                unseen.extend(names.iter().map(|name| entry(name, reason.clone())));
            }
            Sealed::Bundle(holder, _) => {
                let reason = format!("{holder} bundles dependencies, which the lockfile omits");
                unseen.push(entry(&holder.name, reason));
            }
            Sealed::Shrinkwrap(holder) => {
                let reason = format!(
                    "{holder} ships a shrinkwrap, which outranks the lockfile for its dependencies"
                );
                unseen.push(entry(&holder.name, reason));
            }
        }
    }
    unseen
}

/// A shortest path to `id`, in which the project's own packages go by their names.
pub(crate) fn path_to(project: &Project, paths: &Paths<'_>, id: &NodeId) -> Vec<String> {
    let label = |id: &NodeId| match id {
        NodeId::Workspace(folder) => project.workspaces.get(folder).and_then(|it| it.name.clone()),
        _ => id.package().map(ToString::to_string),
    };
    paths.to(id).into_iter().map(|id| label(id).unwrap_or_else(|| id.to_string())).collect()
}

/// A lockfile's path in its project, and the line of an entry in it.
type Entry = (String, Option<u32>);

impl Mender {
    /// Where each release is locked in the project that `folder` is in. pnpm may keep a lockfile for
    /// each member, so there can be several entries.
    pub fn entries(
        &self,
        folder: &Path,
        manager: Option<Manager>,
    ) -> Result<BTreeMap<PackageId, Vec<Entry>>, Error> {
        let root = npm_tools::find_root(folder)?;
        let project = npm_tools::survey_project(&root, manager)?.project;
        let parts = npm_tools::parts_of(&root, &project)?;
        let own = parts.iter().map(|part| (part.lockfile.as_str(), &part.project.graph));
        let only = parts.is_empty().then_some((project.lockfile, &project.graph));
        let mut entries = BTreeMap::<_, Vec<Entry>>::new();
        for (path, graph) in own.chain(only) {
            for (id, node) in &graph.nodes {
                let Some(package) = id.package() else { continue };
                let known = entries.entry(package.clone()).or_default();
                if known.last().is_none_or(|(last, _)| last != path) {
                    known.push((path.to_owned(), node.line));
                }
            }
        }
        Ok(entries)
    }
}
