//! Queries on the untouched project.

use std::collections::BTreeSet;

use model::PackageId;
use npm_graph::{Edge, NodeId, Override, Spec};

use crate::lookup::{Lookup, satisfies};
use crate::{Missing, World};

/// Each dependent of `package` with what it declares, from its packument where the lockfile does
/// not say. A dependent of which neither says is left out.
pub fn requests(world: World<'_>, package: &PackageId) -> Result<Vec<(NodeId, Spec)>, Missing> {
    let lookup = Lookup::new(world);
    let asking = edges(world).filter(|(_, edge)| release_of(edge) == Some(package));
    let requests = asking.filter_map(|(owner, edge)| {
        let spec = edge.spec.as_ref().or_else(|| lookup.declared(owner, &edge.name, edge.kind))?;
        Some((owner.clone(), spec.clone()))
    });
    let mut requests: Vec<_> = requests.collect();
    requests.dedup();
    lookup.finish(requests)
}

/// The project's overrides without which every locked edge would still be in range.
///
/// One that points outside the registry, or removes a dependency, always counts as needed.
pub fn unneeded_overrides(world: World<'_>) -> Result<Vec<Override>, Missing> {
    let lookup = Lookup::new(world);
    let overrides = &world.project.overrides;
    let names: BTreeSet<_> = overrides.iter().map(|rule| &rule.name).collect();
    // Some lockfiles record the overridden range, so the published one decides.
    let is_out_of_range = |(owner, edge): &(&NodeId, &Edge)| {
        let declared = lookup.declared(owner, &edge.name, edge.kind).or(edge.spec.as_ref());
        release_of(edge)
            .is_some_and(|locked| !declared.is_some_and(|it| satisfies(locked, &edge.name, it)))
    };
    let forced: Vec<_> = edges(world)
        .filter(|(_, edge)| names.contains(&edge.name))
        .filter(is_out_of_range)
        .collect();
    let is_needed = |rule: &Override| {
        let mut locked = forced.iter().filter(|(_, edge)| edge.name == rule.name);
        let spec = world.project.spec_of(rule);
        spec.range().is_none()
            || locked.any(|(_, edge)| release_of(edge).is_some_and(|it| spec.admits(&it.version)))
                && has_scope(world, rule)
    };
    lookup.finish(overrides.iter().filter(|rule| !is_needed(rule)).cloned().collect())
}

/// Whether the ancestor that the selector names, if any, is still in the project.
fn has_scope(world: World<'_>, rule: &Override) -> bool {
    let Some((parent, _)) = &rule.parent else { return true };
    let mut own = world.project.workspaces.values().filter_map(|it| it.name.as_deref());
    own.any(|name| name == parent.as_str())
        || world.project.graph.nodes.keys().any(|id| match id {
            NodeId::Foreign { name, .. } => name == parent,
            _ => id.package().is_some_and(|package| crate::lookup::is_scope_of(rule, package)),
        })
}

fn edges(world: World<'_>) -> impl Iterator<Item = (&NodeId, &Edge)> {
    let nodes = world.project.graph.nodes.iter();
    nodes.flat_map(|(id, node)| node.edges.iter().map(move |edge| (id, edge)))
}

fn release_of(edge: &Edge) -> Option<&PackageId> {
    edge.target.as_ref()?.package()
}
