//! The plugin that fixes Cargo workspaces.
//!
//! A search over the registry's index proposes steps. Cargo carries them out on a copy, and the
//! lockfile that it writes decides what they clear. So the plugin has no resolver of its own.

mod cargo;
mod checks;
mod error;
mod fix;
mod graph;
mod index;
mod libtest;
mod locker;
mod lockfile;
mod lowering;
mod manifest;
mod planner;
mod plugin;
mod project;
mod requirements;
mod rules;
mod search;
mod settings;
mod toolchain;
mod vendor;
mod workspace;

/// The plugin, for a host to register.
pub fn plugin() -> remediation::Registered {
    plugin::CargoPlugin.into()
}
