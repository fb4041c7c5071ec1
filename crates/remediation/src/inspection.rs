//! A plugin's own look at an installed copy, which needs no check of the project's.

use std::path::Path;

use model::{Details, Evidence, Move};
use sandbox::Sandbox;
use worktree::{Changes, Snapshot};

use crate::checker::Checker;
use crate::{Check, Error, Plugin};

/// A copy that has been installed with a change, before any of the project's checks.
pub struct Inspection<'a, P: Plugin> {
    pub(crate) checker: &'a Checker<'a, P>,
    pub(crate) install: Check<'a>,
    pub(crate) project: &'a P::Project,
    pub(crate) changes: &'a Changes,
}

/// What an [inspection](Plugin::inspect) found.
#[derive(Default)]
#[non_exhaustive]
pub struct Inspected {
    /// What works in the untouched project and not in the copy, a line each. Any fails the install
    /// check, and makes a suspect of the packages that it names.
    pub breaks: Vec<String>,
    /// What the change brings in.
    pub details: Details,
    /// If the copy is traced: what its checks have done with a move, once they have run.
    pub evidence: Option<Box<Witness>>,
}

type Witness = dyn Fn(&Move) -> Evidence + Send + Sync;

impl<'a, P: Plugin> Inspection<'a, P> {
    /// The copy's folder.
    pub fn copy(&self) -> &'a Path {
        self.install.copy
    }

    /// What must confine any code that the inspection runs.
    pub fn sandbox(&self) -> &'a Sandbox {
        self.install.sandbox
    }

    /// The project with the change.
    pub fn project(&self) -> &'a P::Project {
        self.project
    }

    /// Its files.
    pub fn files(&self) -> Result<Snapshot, Error> {
        Ok(self.checker.context.snapshot().with(self.changes)?)
    }

    /// The change's moves.
    pub fn moves(&self) -> &'a [Move] {
        self.checker.moves
    }

    /// Those that may be traced. A run that is to confirm a failure has none.
    pub fn moves_to_trace(&self) -> &'a [Move] {
        &self.checker.traced
    }

    /// An installed copy of the untouched project, unless that cannot be downloaded. It must not be
    /// changed. The first call costs an install, so ask only to explain a problem.
    pub async fn untouched(&self) -> Result<Option<&'a Path>, Error> {
        self.checker.untouched(self.install).await
    }
}
