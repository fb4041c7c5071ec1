//! A plugin's subgraph is private, its nodes are strangers, and only the adapter builds it.

use super::Unit;
use crate::layer::Row;
use crate::violation::Violations;

pub(super) fn check(Unit { krate, source }: &Unit<'_>, found: &mut Violations) {
    if !krate.is_in(Row::TaskClasses) && !krate.is_in(Row::Remediation) {
        return;
    }
    for (_, place) in source.exports.iter().filter(|(name, _)| name == "subgraph") {
        found.at(place, "the subgraph is public".into(), "make the module private");
    }
    for mention in &source.mentions {
        let module = &mention.place.module;
        for meaning in source.meanings(mention) {
            let Some((_, path)) = meaning.split_first().filter(|(root, _)| *root == "crate") else {
                continue;
            };
            if path == ["subgraph", "build"] && module.first().is_none_or(|top| top != "adapter") {
                found.at(
                    &mention.place,
                    "only the adapter may name `subgraph::build`".into(),
                    "go through `adapter`, as `build_local_sut` does",
                );
            }
            if let (Some(own), Some(other)) = (node_of(module), node_of(path))
                && own != other
                && source.has_module(&path[..2], other)
            {
                found.at(
                    &mention.place,
                    format!("the node `{own}` names the node `{other}`"),
                    "return an outcome and let an edge choose the next node; move shared code out of `nodes`",
                );
            }
        }
    }
}

fn node_of(path: &[String]) -> Option<&str> {
    match path {
        [subgraph, nodes, node, ..] if subgraph == "subgraph" && nodes == "nodes" => Some(node),
        _ => None,
    }
}
