//! Runs the built `xtask` on this workspace, and on small ones that each break one rule.

mod api;
mod dist;
mod fence;
mod sample;
mod tidy;
