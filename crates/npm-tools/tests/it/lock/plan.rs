//! A blueprint from a few lines of text, so that the writer is tested apart from the planner.

use std::collections::BTreeSet;

use model::PackageId;
use npm_graph::{
    Blueprint, Catalog, Edge, EdgeKind, Format, Graph, NewOverride, Node, NodeId, RangeEdit, Spec,
};

/// One change to a graph. A dependent is `name@version`, or a workspace's folder.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// The dependent, the dependency's name, and the release that it leads to.
    Edge(&'static str, &'static str, &'static str),
    /// A workspace, its dependency, and the new range.
    Range(&'static str, &'static str, &'static str),
    /// The parent, its dependency, and the range that overrides it.
    Override(&'static str, &'static str, &'static str),
}

pub(super) fn node(text: &str) -> NodeId {
    text.parse().map_or_else(|_| NodeId::Workspace(text.into()), NodeId::Registry)
}

/// The releases that `steps` lead to.
pub(super) fn releases(steps: &[Step]) -> impl Iterator<Item = PackageId> {
    steps.iter().filter_map(|step| match step {
        Step::Edge(_, _, to) => to.parse().ok(),
        _ => None,
    })
}

pub(super) fn blueprint(before: &Graph, catalog: &Catalog, steps: &[Step]) -> Blueprint {
    let mut plan = Blueprint { graph: before.clone(), ranges: Vec::new(), overrides: Vec::new() };
    for package in releases(steps) {
        let requirements = catalog.release(&package).unwrap().requirements.iter();
        let edges = requirements.map(|it| Edge {
            name: it.name.clone(),
            kind: it.kind,
            spec: Some(it.spec.clone()),
            target: None,
        });
        let new = Node { edges: edges.collect(), ..Node::default() };
        plan.graph.nodes.entry(NodeId::Registry(package)).or_insert(new);
    }
    for step in steps {
        let (Step::Edge(from, name, to)
        | Step::Range(from, name, to)
        | Step::Override(from, name, to)) = *step;
        let edges = &mut plan.graph.nodes.get_mut(&node(from)).expect(from).edges;
        let edge = edges.iter_mut().find(|edge| edge.name.as_str() == name).expect(name);
        let name = edge.name.clone();
        match step {
            Step::Edge(..) => edge.target = Some(node(to)),
            Step::Range(..) => {
                let range: model::Range = to.parse().unwrap();
                edge.spec = Some(match edge.spec.take() {
                    Some(Spec::Alias(real, _)) => Spec::Alias(real, range.clone()),
                    _ => Spec::Range(range.clone()),
                });
                plan.ranges.push(RangeEdit { workspace: from.into(), name, range });
            }
            Step::Override(..) => {
                let (parent, range) = (from.parse().unwrap(), to.parse().unwrap());
                plan.overrides.push(NewOverride { parent, name, range });
            }
        }
    }
    let mut pending: Vec<_> =
        before.nodes.keys().filter(|id| matches!(id, NodeId::Workspace(_))).cloned().collect();
    let mut all = std::mem::take(&mut plan.graph.nodes);
    while let Some(id) = pending.pop() {
        if let Some(reached) = all.remove(&id) {
            pending.extend(reached.edges.iter().filter_map(|edge| edge.target.clone()));
            plan.graph.nodes.insert(id, reached);
        }
    }
    plan
}

/// Every node, and every edge that installs something, as lines to compare.
pub(super) fn lines(graph: &Graph, format: Format) -> BTreeSet<String> {
    let records_kinds = format != Format::Npm(1);
    let edges = graph.nodes.iter().flat_map(|(id, node)| {
        let installed = node.edges.iter().filter(|edge| edge.kind != EdgeKind::Peer);
        installed.filter_map(move |edge| {
            let mark = if records_kinds && edge.kind == EdgeKind::Optional { "?" } else { "" };
            Some(format!("{id} > {}{mark} = {}", edge.name, edge.target.as_ref()?))
        })
    });
    graph.nodes.keys().map(NodeId::to_string).chain(edges).collect()
}
