//! The nodes that take more than one call. No node names another.

pub(super) mod plan;
pub(super) mod write;
