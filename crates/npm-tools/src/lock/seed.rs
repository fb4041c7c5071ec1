//! The two halves of every format's writer, on either side of the manager's run.

use npm_graph::Format;

use super::diff::LockDiff;
use super::manifests::Manifests;
use super::overrides::Written;
use super::pnpm::Holds;
use super::published::{Releases, without_added_addresses};
use super::ranges::Raised;
use super::{Refusal, bun, npm, pnpm, yarn};

/// All that a lockfile is written from.
pub(super) struct Inputs<'a> {
    pub(super) diff: LockDiff<'a>,
    /// The lockfile as it was, in plain text.
    pub(super) original: &'a str,
    /// The manifests as they will be.
    pub(super) manifests: &'a Manifests,
    pub(super) raised: &'a [Raised<'a>],
    pub(super) overrides: &'a [Written],
    pub(super) releases: &'a Releases,
}

impl Inputs<'_> {
    pub(super) fn file(&self) -> &'static str {
        self.diff.before.lockfile
    }

    /// A lockfile that holds the blueprint's versions, for the manager to check and complete.
    pub(super) fn seed(&self) -> Result<String, Refusal> {
        match self.diff.before.format {
            Format::Npm(_) => npm::seed(self),
            Format::Pnpm(major, _) => pnpm::seed(self, major),
            Format::YarnClassic | Format::YarnBerry(_) => Ok(yarn::seed(self)),
            Format::Bun(_) => bun::seed(self),
        }
    }

    /// What the manager wrote, less its changes to entries that no move explains.
    pub(super) fn tidy(&self, seed: &str, written: &str, holds: &Holds) -> Result<String, Refusal> {
        match self.diff.before.format {
            Format::Npm(_) => npm::tidy(self, seed, written),
            Format::Pnpm(major, _) => {
                let tidied = pnpm::tidy(self, written, major, holds);
                Ok(without_added_addresses(tidied, seed, self.releases))
            }
            Format::YarnClassic => Ok(yarn::tidy(seed, written)),
            Format::YarnBerry(_) => Ok(written.to_owned()),
            Format::Bun(_) => bun::tidy(self.file(), seed, written),
        }
    }
}
