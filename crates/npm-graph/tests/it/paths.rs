//! Paths, dependents and reachability.

use npm_graph::{Edge, EdgeKind, Graph, NodeId};

fn id(name: &str) -> NodeId {
    match name {
        "." => NodeId::Workspace("".into()),
        name => NodeId::Registry(format!("{name}@1.0.0").parse().expect("a name")),
    }
}

/// A graph from words such as `a>b`, or `a~b` for a development dependency.
fn graph(edges: &str) -> Graph {
    let mut graph = Graph::default();
    for word in edges.split_whitespace() {
        let (from, to) = word.split_once(['>', '~']).expect("an edge");
        let kind = if word.contains('~') { EdgeKind::Dev } else { EdgeKind::Prod };
        let edge =
            Edge { name: to.parse().expect("a name"), kind, spec: None, target: Some(id(to)) };
        graph.nodes.entry(id(to)).or_default();
        graph.nodes.entry(id(from)).or_default().edges.push(edge);
    }
    graph
}

#[test]
fn a_production_path_beats_a_shorter_one_for_development() {
    let graph = graph(".~tool .~leaf .>a a>b b>a b>leaf tool>helper tool>b old>older x>y y>x");
    let paths = graph.paths();
    for (to, expected, is_dev, is_reached) in [
        ("leaf", ". a b leaf", false, true),
        ("helper", ". tool helper", true, true),
        ("older", "old older", false, false),
        ("y", "x y", false, false),
        ("unknown", "", false, false),
    ] {
        let path: Vec<_> = paths.to(&id(to)).into_iter().cloned().collect();
        assert_eq!(path, expected.split_whitespace().map(id).collect::<Vec<_>>());
        assert_eq!((paths.is_dev_only(&id(to)), paths.reaches(&id(to))), (is_dev, is_reached));
        assert_eq!(graph.reachable().contains(&id(to)), is_reached);
    }
    let dependents: Vec<_> = graph.dependents()[&id("b")].iter().map(|(it, _)| *it).collect();
    assert_eq!(dependents, [&id("a"), &id("tool")]);
    assert_eq!(graph.reachable_from([&id("b")]).len(), 3);
}

#[test]
fn a_graph_with_more_paths_than_could_be_listed_is_answered() {
    let rung = |n: u32| format!("a{n}>a{m} a{n}>b{m} b{n}>a{m} b{n}>b{m}", m = n + 1);
    let graph = graph(&format!(".>a0 {}", (0..200).map(rung).collect::<Vec<_>>().join(" ")));
    assert_eq!(graph.paths().to(&id("b200")).len(), 202);
}
