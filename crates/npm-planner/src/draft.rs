//! The project after some of a plan's fixes.

use std::collections::BTreeSet;

use model::Move;
use npm_graph::Blueprint;

use crate::fix::Fix;
use crate::lookup::Lookup;
use crate::successors::successors;
use crate::working_graph::WorkingGraph;
use crate::{Limits, Missing, World};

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
    draft_within(world, fixes, &Limits::default())
}

/// Like [`draft`], for fixes that were planned within `limits`.
pub fn draft_within(world: World<'_>, fixes: &[Fix], limits: &Limits) -> Result<Draft, Missing> {
    let lookup = Lookup::new(world).within(limits);
    let untouched = WorkingGraph::new(&lookup, &world.project.graph);
    let mut graph = WorkingGraph::new(&lookup, &world.project.graph);
    let start = graph.mark();
    let applied = graph.replay_fixes(fixes, &untouched);
    let blueprint = graph.blueprint();
    let happened: BTreeSet<_> = successors(&world.project.graph, &blueprint.graph)
        .into_iter()
        .map(|(old, new)| (&old.name, &old.version, &new.version))
        .collect();
    let mut moves = graph.moves_since(start, &applied);
    moves.retain(|it| happened.contains(&(&it.package, &it.from, &it.to)));
    lookup.finish(Draft { blueprint, moves })
}
