//! One node for each state in which a JavaScript project needs work of its own. No node names another.

pub(super) mod gate;
pub(super) mod plan;
pub(super) mod transform;
