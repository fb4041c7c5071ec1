//! What the nodes share while one run is driven.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use advisories::Lookup;
use tokio::sync::OnceCell;
use vocab::Secret;
use workflow::Blob;
use worktree::{Changes, Snapshot};

use crate::record::Unlisted;
use crate::settings::ProjectSettings;
use crate::{Error, Files, Plugin, Policy, Project as _, Session, WorkCopy, dotenv};

/// Masking a shorter value, such as `1` or `test`, would only garble a log.
const SHORTEST_SECRET: usize = 8;

pub(crate) struct Context<P: Plugin> {
    pub(crate) plugin: Arc<P>,
    pub(crate) session: Session<P>,
    pub(crate) settings: ProjectSettings,
    /// The scan that started the run, unless the run is being resumed.
    pub(crate) first_scan: Option<Lookup>,
    /// The exchanges with a model since the last row, which the next row will name.
    pub(crate) exchanges: Mutex<Vec<Blob>>,
    /// What an install of the untouched project holds beyond its lockfile.
    pub(crate) unlisted_before: OnceCell<Vec<Unlisted>>,
    /// An installed copy of the untouched project, unless that cannot be downloaded.
    pub(crate) untouched: OnceCell<Option<WorkCopy>>,
}

impl<P: Plugin> Context<P> {
    pub(crate) fn policy(&self) -> &Policy {
        &self.session.config().policy
    }

    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.session.originals.snapshot
    }

    /// A copy that is in a git repository, and has a `.env` wherever the project has an example.
    pub(crate) fn copy_for_checks(&self, changes: &Changes) -> Result<WorkCopy, Error> {
        let copy = self.session.copy_with(changes)?;
        let top = copy.path.ancestors().nth(self.session.depth()).unwrap_or(&copy.path);
        self.session.config().git().make_repository(top);
        for example in self.env_examples() {
            let file = copy.path.join(&example).with_file_name(".env");
            fs_err::write(file, self.snapshot().read(example).unwrap_or_default())?;
        }
        Ok(copy)
    }

    /// The files that stand in for a missing `.env`.
    pub(crate) fn env_examples(&self) -> Vec<PathBuf> {
        dotenv::examples(self.snapshot(), &self.session.project().inputs())
    }

    /// The project as it is once `changes` are made.
    pub(crate) fn read_with(&self, changes: &Changes) -> Result<P::Project, Error> {
        let patched = self.snapshot().with(changes)?;
        let manager = self.session.project().manager();
        let files = Files::in_snapshot(self.session.root(), &patched);
        self.plugin.read(files, Some(&manager)).map_err(Into::into)
    }

    /// Masks the values of `.env` files, and of the variables that the user lets scripts see.
    pub(crate) fn mask(&self, log: &str) -> String {
        let environment = &self.session.config().environment;
        let granted = self.policy().pass_env.iter().filter_map(|name| environment.get(name));
        let granted = granted.filter(|value| value.len() >= SHORTEST_SECRET).map(Secret::new);
        let files = self.session.originals.surroundings.iter().chain([self.snapshot()]);
        let mut secrets: Vec<_> = granted.chain(files.flat_map(dotenv::secrets)).collect();
        // One value may hold another, and masking the inner one first would leave the rest.
        secrets.sort_by_key(|secret| Reverse(secret.expose().len()));
        secrets.iter().fold(log.to_owned(), |log, secret| secret.mask_in(&log))
    }
}
