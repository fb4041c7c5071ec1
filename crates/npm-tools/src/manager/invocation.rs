//! A request to the manager, in the locking phase.

use std::collections::BTreeMap;

use jiff::Timestamp;

/// A command of the manager's. The switches that keep it from running code are added to it.
#[derive(Debug, Clone)]
#[must_use]
pub struct Invocation {
    pub(super) verb: Verb,
    pub(super) args: Vec<String>,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) cutoff: Option<Timestamp>,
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
    ///
    /// Yarn 1 has none that does not also install.
    pub fn lock() -> Self {
        Self::of(Verb::Lock)
    }

    /// Any other command that installs or locks, such as `update --package-lock-only NAME`.
    pub fn new(args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Verb::Other).args(args)
    }

    pub(super) fn of(verb: Verb) -> Self {
        Self { verb, args: Vec::new(), environment: BTreeMap::new(), cutoff: None }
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

    /// Keeps later releases out of the lockfile, where the manager can: npm, pnpm from 10.16,
    /// Berry from 4.10 and bun from 1.3.
    ///
    /// pnpm 10 and Berry then refuse every release of a registry that gives no publication times.
    pub fn published_before(mut self, cutoff: impl Into<Option<Timestamp>>) -> Self {
        self.cutoff = cutoff.into();
        self
    }
}
