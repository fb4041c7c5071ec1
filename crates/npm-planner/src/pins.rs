//! The locked releases whose next version the user has decided.

use std::collections::BTreeMap;

use model::{PackageId, Steering, Version};
use npm_graph::{Graph, NodeId};

/// For each such release, the only version that may take its place. A hold gives its own.
#[derive(Debug, Default)]
pub(crate) struct Pins(BTreeMap<PackageId, Version>);

impl Pins {
    pub(crate) fn new(graph: &Graph, steering: &Steering) -> Self {
        let mut pins = BTreeMap::new();
        if steering.is_empty() {
            return Self(pins);
        }
        let locked = graph.packages();
        for chosen in &steering.to {
            let copies: Vec<_> =
                locked.iter().copied().filter(|it| it.name == chosen.name).collect();
            let meant = meant_by(chosen, &copies, graph).into_iter().chain([chosen]);
            pins.extend(meant.map(|it| (it.clone(), chosen.version.clone())));
        }
        let held = locked.into_iter().filter(|it| steering.holds.contains(&it.name));
        pins.extend(held.map(|it| (it.clone(), it.version.clone())));
        Self(pins)
    }

    pub(crate) fn of(&self, release: &PackageId) -> Option<PackageId> {
        let version = self.0.get(release)?.clone();
        Some(PackageId { name: release.name.clone(), version })
    }

    /// The releases that are to move.
    pub(crate) fn moving(&self) -> impl Iterator<Item = &PackageId> {
        self.0.iter().filter(|(from, to)| from.version != **to).map(|(from, _)| from)
    }
}

/// The copies in the line of `chosen`, or else the project's own, or else the highest.
fn meant_by<'g>(chosen: &PackageId, copies: &[&'g PackageId], graph: &Graph) -> Vec<&'g PackageId> {
    let workspaces = graph.nodes.iter().filter(|(id, _)| matches!(id, NodeId::Workspace(_)));
    let direct = workspaces.flat_map(|(_, node)| &node.edges).flat_map(|edge| &edge.target);
    let tests: [&dyn Fn(&&PackageId) -> bool; 3] = [
        &|it| it.version.is_compatible_with(&chosen.version),
        &|it| direct.clone().any(|target| target.package() == Some(it)),
        &|it| copies.last() == Some(it),
    ];
    let mut groups = tests.into_iter().map(|test| copies.iter().copied().filter(test).collect());
    groups.find(|group: &Vec<_>| !group.is_empty()).unwrap_or_default()
}
