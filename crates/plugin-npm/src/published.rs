//! The overrides that the users of a published package do not get. It is pure.

use std::collections::BTreeSet;
use std::path::Path;

use model::PackageName;
use npm_graph::{Blueprint, EdgeKind, NodeId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use worktree::Snapshot;

/// The fields that decide whether a manager would publish a package.
#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    private: bool,
    name: Option<IgnoredAny>,
    version: Option<IgnoredAny>,
}

/// The packages that `blueprint` overrides among the dependencies of a workspace that can be
/// published.
pub(crate) fn local_overrides(blueprint: &Blueprint, files: &Snapshot) -> BTreeSet<PackageName> {
    if blueprint.overrides.is_empty() {
        return BTreeSet::new();
    }
    let nodes = &blueprint.graph.nodes;
    let mut pending: Vec<_> = nodes.keys().filter(|id| is_published(id, files)).collect();
    let mut shipped = BTreeSet::new();
    while let Some(id) = pending.pop() {
        let edges =
            nodes.get(id).filter(|_| shipped.insert(id)).into_iter().flat_map(|it| &it.edges);
        pending
            .extend(edges.filter(|edge| edge.kind != EdgeKind::Dev).flat_map(|edge| &edge.target));
    }
    let overrides = blueprint.overrides.iter();
    let local = overrides.filter(|it| shipped.contains(&NodeId::Registry(it.parent.clone())));
    local.map(|it| it.name.clone()).collect()
}

fn is_published(id: &NodeId, files: &Snapshot) -> bool {
    let NodeId::Workspace(folder) = id else { return false };
    let text = files.read(Path::new(&**folder).join("package.json")).map(String::from_utf8_lossy);
    let manifest = text.and_then(|it| serde_json::from_str(it.trim_start_matches('\u{feff}')).ok());
    manifest.is_some_and(|it: Manifest| !it.private && it.name.and(it.version).is_some())
}
