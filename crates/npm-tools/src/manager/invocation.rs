//! A request to the manager, in the locking phase.

use std::collections::BTreeMap;

/// A command of the manager's. The switches that keep it from running code are added to it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Invocation {
    pub(super) verb: Verb,
    pub(super) args: Vec<String>,
    pub(super) environment: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Lock,
    Download,
    /// The arguments are the whole command.
    Other,
}

impl Invocation {
    /// The command that brings the lockfile in step with the manifests, and keeps its format.
    pub fn lock() -> Self {
        Self::of(Verb::Lock)
    }

    /// Any other command that installs or locks, such as `update --package-lock-only NAME`.
    pub fn new(args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Verb::Other).args(args)
    }

    pub(super) fn of(verb: Verb) -> Self {
        Self { verb, args: Vec::new(), environment: BTreeMap::new() }
    }

    /// Adds arguments. Those after a `--` stay last.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.insert(name.to_owned(), value.to_owned());
        self
    }
}
