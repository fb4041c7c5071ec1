//! Which release took the place of which, from two graphs alone.

use std::collections::BTreeSet;

use model::{PackageId, PackageName};
use npm_graph::{Graph, Node, NodeId};

/// Each release of `before` with every other release of that package that one of its edges now
/// leads to. An edge is the same if it has the same name and its owner is the same or a successor.
pub fn successors<'g>(
    before: &'g Graph,
    after: &'g Graph,
) -> BTreeSet<(&'g PackageId, &'g PackageId)> {
    let mut pairs = BTreeSet::new();
    let kept = before.nodes.iter().filter_map(|(id, old)| Some((old, after.nodes.get(id)?)));
    let mut pending: Vec<(&Node, &Node)> =
        kept.filter(|(old, new)| old.edges != new.edges).collect();
    while let Some((old, new)) = pending.pop() {
        let names: BTreeSet<_> = old.edges.iter().map(|edge| &edge.name).collect();
        for pair in names.into_iter().flat_map(|name| replacements(old, new, name)) {
            if pairs.insert(pair) {
                pending.extend(before.nodes.get(pair.0).zip(after.nodes.get(pair.1)));
            }
        }
    }
    let releases = pairs.into_iter().filter_map(|(old, new)| old.package().zip(new.package()));
    releases.filter(|(old, new)| old.name == new.name && old != new).collect()
}

/// A node whose copies differ has several targets for a name, and which became which is not known.
fn replacements<'g>(
    old: &'g Node,
    new: &'g Node,
    name: &PackageName,
) -> Vec<(&'g NodeId, &'g NodeId)> {
    let (was, is) = (targets(old, name), targets(new, name));
    let or_all = |some: &BTreeSet<&'g NodeId>, others| {
        let rest: BTreeSet<_> = some.difference(others).copied().collect();
        if rest.is_empty() { some.clone() } else { rest }
    };
    if was == is {
        return Vec::new();
    }
    let (gone, come) = (or_all(&was, &is), or_all(&is, &was));
    gone.into_iter().flat_map(|old| come.iter().map(move |new| (old, *new))).collect()
}

/// Where the node's dependency called `name` leads.
pub(crate) fn targets<'g>(node: &'g Node, name: &PackageName) -> BTreeSet<&'g NodeId> {
    let first = node.edges.partition_point(|edge| edge.name < *name);
    let named = node.edges[first..].iter().take_while(|edge| edge.name == *name);
    named.filter_map(|edge| edge.target.as_ref()).collect()
}
