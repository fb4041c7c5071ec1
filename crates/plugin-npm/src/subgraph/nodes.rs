//! One node for each state that is not at rest. No node names another.

pub(super) mod gate;
pub(super) mod plan;
pub(super) mod transform;
pub(super) mod triage;
