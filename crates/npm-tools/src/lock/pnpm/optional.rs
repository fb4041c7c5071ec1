//! Forestalls a habit of pnpm 8 and older, so that a blueprint always gives the same lockfile.
//!
//! They resolve every optional dependency again, to the highest locked release that fits. If one
//! moves, so does each other user of that package that pnpm has not yet visited, which is a race.

use npm_graph::{Blueprint, EdgeKind, NodeId, Spec};

use crate::Registry;
use crate::lock::change::{registry, target};

/// `blueprint`, with each optional dependency where pnpm would move it.
pub(in crate::lock) async fn raise_optionals(
    blueprint: &Blueprint,
    source: &Registry,
) -> Blueprint {
    let mut raised = blueprint.clone();
    for (id, node) in &mut raised.graph.nodes {
        for edge in node.edges.iter_mut().filter(|edge| edge.kind == EdgeKind::Optional) {
            let Some((parent, held)) = registry(id).zip(target(edge)) else { continue };
            let planned = blueprint.graph.nodes.keys().filter_map(registry);
            let higher: Vec<_> = planned.filter(|it| it.name == held.name && *it > held).collect();
            if higher.is_empty() {
                continue;
            }
            // If the registry is at fault, pnpm is about to say so.
            let manifest = source.manifest(parent).await.unwrap_or_default();
            let spec = manifest.optional_dependencies.get(edge.name.as_str());
            let Some(spec) = spec.map(|spec| Spec::parse(spec)) else { continue };
            if let Some(highest) = higher.into_iter().rfind(|it| spec.admits(&it.version)) {
                edge.target = Some(NodeId::Registry(highest.clone()));
            }
        }
    }
    raised
}
