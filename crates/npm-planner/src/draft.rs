//! The project after some of a plan's fixes.

use std::collections::BTreeSet;

use model::Move;
use npm_graph::Blueprint;

use crate::fix::{Fix, Rewrite};
use crate::lookup::Lookup;
use crate::successors::successors;
use crate::working_graph::WorkingGraph;
use crate::{Missing, World};

/// The graph that a package manager should write, and the moves in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Draft {
    /// The graph, with the changes to the manifests.
    pub blueprint: Blueprint,
    /// The moves that take effect, each from the locked version to the final one: those that the
    /// fixes make, and those of flawed copies that follow from them.
    pub moves: Vec<Move>,
}

/// Applies any subset of a plan's fixes, given in the plan's order, to the untouched project.
///
/// A fix is skipped if it would add a finding or a peer conflict after those before it.
pub fn draft(world: World<'_>, fixes: &[Fix]) -> Result<Draft, Missing> {
    let lookup = Lookup::new(world);
    let untouched = WorkingGraph::new(&lookup, &world.project.graph);
    let mut graph = WorkingGraph::new(&lookup, &world.project.graph);
    let start = graph.mark();
    let mut applied: BTreeSet<&Rewrite> = BTreeSet::new();
    for fix in fixes {
        let prerequisites = fix.prerequisites.iter().filter(|rewrite| !applied.contains(rewrite));
        let rewrites: Vec<&Rewrite> = prerequisites.chain(&fix.rewrites).collect();
        if graph.replay(&rewrites, &untouched) {
            applied.extend(rewrites);
        }
    }
    let blueprint = graph.blueprint();
    let happened: BTreeSet<_> = successors(&world.project.graph, &blueprint.graph)
        .into_iter()
        .map(|(old, new)| (&old.name, &old.version, &new.version))
        .collect();
    let mut moves = graph.moves_since(start, &Vec::from_iter(applied));
    moves.retain(|it| happened.contains(&(&it.package, &it.from, &it.to)));
    lookup.finish(Draft { blueprint, moves })
}
