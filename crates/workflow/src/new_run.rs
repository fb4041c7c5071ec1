//! The inputs of a run that does not exist yet.

use checkpoints::{Blob, Genesis};
use ledger::{Anchor, Header, Key, Tip};
use vocab::{ReasonId, RunId};

use crate::{Error, TaskClass};

/// What [`Engine::create`](crate::Engine::create) pins in a run.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewRun {
    header: Header,
    blobs: Vec<Blob>,
    pub(crate) id: Option<RunId>,
}

impl NewRun {
    /// A run of the class `T` on `project`, which is a label for people.
    ///
    /// The label and the options are stored verbatim, so that paths survive. Leave credentials out.
    pub fn of<T: TaskClass>(
        project: impl Into<String>,
        options: &T::Options,
    ) -> Result<Self, Error> {
        let header = Header {
            task: ReasonId::literal(T::NAME),
            project: project.into(),
            case: None,
            blobs: Vec::new(),
            options: serde_json::value::to_raw_value(options).map_err(Error::Unstorable)?,
        };
        Ok(Self { header, blobs: Vec::new(), id: None })
    }

    /// Indexes the run by `case`.
    pub fn case(mut self, case: impl Into<String>) -> Self {
        self.header.case = Some(case.into());
        self
    }

    /// Gives the run this id in place of a new one, so that of several creators only one succeeds.
    pub fn id(mut self, id: RunId) -> Self {
        self.id = Some(id);
        self
    }

    /// Stores `blob` with the run, and verifies it whenever the run is opened.
    pub fn attach(mut self, blob: Blob) -> Self {
        self.header.blobs.push(blob.digest());
        self.blobs.push(blob);
        self
    }

    pub(crate) fn seal(self, key: &Key, run: RunId) -> Genesis {
        let header = self.header.seal(key, run);
        let anchor = Anchor::at(key, &Tip::genesis(run, header.genesis_under(key)));
        Genesis { run, case: self.header.case, header, anchor, blobs: self.blobs }
    }
}
