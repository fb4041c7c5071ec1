//! npm's `packageExtensions`, which add to what a release declares.
//!
//! npm applies one only as it chooses a release itself, and takes a locked entry as it stands.

use model::PackageId;
use npm_graph::{Blueprint, Format, NodeId};

use super::entry::in_order;
use crate::lock::approvals::covers;
use crate::lock::diff::{LockDiff, reachable, registry};
use crate::lock::document::{Fields, Mapping, Value, sorted};

const FIELDS: [&str; 4] =
    ["dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta"];

/// An npm that writes an earlier lockfile passes over the field.
fn has_extensions(diff: LockDiff<'_>) -> bool {
    matches!(diff.before.format, Format::Npm(4..))
}

/// The selector in the root's `manifest` that matches `package`, and what it adds.
fn rule<'a>(manifest: &'a Mapping, package: &PackageId) -> Option<(&'a str, &'a Mapping)> {
    manifest.child("packageExtensions")?.children().find(|(selector, _)| covers(selector, package))
}

/// The blueprint, in which each new release keeps what an extension gave the one before it.
pub(in crate::lock) fn keep_extended(diff: LockDiff<'_>, manifest: &Mapping) -> Option<Blueprint> {
    if !has_extensions(diff) {
        return None;
    }
    let (mut blueprint, before) = (diff.blueprint.clone(), &diff.before.graph);
    for package in diff.arrivals() {
        let Some((_, added)) = rule(manifest, package) else { continue };
        let namesakes = before.nodes.iter().rev();
        let namesakes =
            namesakes.filter(|(id, _)| registry(id).is_some_and(|it| it.name == package.name));
        for edge in namesakes.flat_map(|(_, node)| &node.edges) {
            let is_added = FIELDS.iter().any(|it| added.at(&[it, edge.name.as_str()]).is_some());
            let nodes = &mut blueprint.graph.nodes;
            let Some(node) = nodes.get_mut(&NodeId::Registry(package.clone())) else { continue };
            if !is_added || node.edges.iter().any(|it| it.name == edge.name) {
                continue;
            }
            node.edges.push(edge.clone());
            node.edges.sort_by(|a, b| a.name.cmp(&b.name));
            for id in reachable(before, &edge.target) {
                nodes.entry(id.clone()).or_insert_with(|| before.nodes[id].clone());
            }
        }
    }
    Some(blueprint)
}

/// The entry of a new release as npm would extend it, with npm's record of having done so.
pub(super) fn extend(
    mut entry: Mapping,
    package: &PackageId,
    diff: LockDiff<'_>,
    manifest: &Mapping,
) -> Mapping {
    let Some((selector, added)) = rule(manifest, package).filter(|_| has_extensions(diff)) else {
        return entry;
    };
    let mut applied = Mapping::from_iter([("selector".into(), selector.into())]);
    for field in FIELDS {
        let Some(additions) = added.child(field).filter(|it| !it.is_empty()) else { continue };
        let mut section = entry.child(field).cloned().unwrap_or_default();
        section.extend(additions.clone());
        entry.put(field, sorted(section, |name, _| name.to_owned()));
        applied.put(field, additions.keys().cloned().collect::<Value>());
    }
    entry.put("packageExtensionsApplied", in_order(applied));
    entry
}
