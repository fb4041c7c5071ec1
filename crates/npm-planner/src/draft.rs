//! The project after some of a plan's fixes.

use std::collections::BTreeSet;

use model::Move;
use npm_graph::Blueprint;

use crate::fix::{Fix, Step};
use crate::library::Library;
use crate::sketch::Sketch;
use crate::successors::successors;
use crate::{Missing, World};

/// What a package manager should write, and what that amounts to.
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
/// A fix that would add a finding or a peer conflict in this company is left out.
pub fn draft(world: World<'_>, fixes: &[Fix]) -> Result<Draft, Missing> {
    let library = Library::new(world);
    let untouched = Sketch::new(&library, &world.project.graph);
    let mut sketch = Sketch::new(&library, &world.project.graph);
    let start = sketch.mark();
    let mut applied: BTreeSet<&Step> = BTreeSet::new();
    for fix in fixes {
        let borrowed = fix.borrowed.iter().filter(|step| !applied.contains(step));
        let steps: Vec<&Step> = borrowed.chain(&fix.steps).collect();
        if sketch.replay(&steps, &untouched) {
            applied.extend(steps);
        }
    }
    let blueprint = sketch.blueprint();
    let happened: BTreeSet<_> = successors(&world.project.graph, &blueprint.graph)
        .into_iter()
        .map(|(old, new)| (&old.name, &old.version, &new.version))
        .collect();
    let mut moves = sketch.moves_since(start, &Vec::from_iter(applied));
    moves.retain(|it| happened.contains(&(&it.package, &it.from, &it.to)));
    library.conclude(Draft { blueprint, moves })
}
