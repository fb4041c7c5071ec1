//! What the scenarios put into the plugin's slots.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use model::Gate;
use npm_tools::LockError;
use plugin_npm::{Attempt, Error, GateRunner, Locking, Transform, Verdict};
use tokio::sync::OnceCell;

#[derive(Default)]
pub(crate) struct Count(AtomicU32);

impl Count {
    /// Returns how many there were before this one.
    pub(crate) fn add(&self) -> u32 {
        self.0.fetch_add(1, Ordering::SeqCst)
    }

    pub(crate) fn get(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }
}

/// A gate runner that runs nothing: it fails its first calls, and passes the rest.
pub(crate) struct Gates {
    failures: u32,
    pub(crate) calls: Count,
}

impl Gates {
    pub(crate) const LOG: &str = "the double's test failed";

    pub(crate) fn passing() -> Arc<Self> {
        Self::failing(0)
    }

    pub(crate) fn failing(failures: u32) -> Arc<Self> {
        Arc::new(Self { failures, calls: Count::default() })
    }
}

#[async_trait]
impl GateRunner for Gates {
    async fn run(&self, attempt: Attempt<'_>) -> Result<Verdict, Error> {
        let fails = self.calls.add() < self.failures;
        Ok(if fails { attempt.fail(Gate::Test, Self::LOG) } else { attempt.pass() })
    }
}

/// A transform that runs the real manager once, and writes the same files for every later job.
#[derive(Default)]
pub(crate) struct Recorded {
    files: OnceCell<BTreeMap<String, Vec<u8>>>,
    pub(crate) calls: Count,
}

#[async_trait]
impl Transform for Recorded {
    async fn write(&self, job: Locking<'_>) -> Result<BTreeSet<String>, LockError> {
        self.calls.add();
        let copy = job.copy();
        let record = async || {
            let read = |path: String| Ok((path.clone(), fs_err::read(copy.join(path))?));
            job.carry_out().await?.into_iter().map(read).collect::<Result<_, LockError>>()
        };
        let files = self.files.get_or_try_init(record).await?;
        for (path, bytes) in files {
            fs_err::write(copy.join(path), bytes)?;
        }
        Ok(files.keys().cloned().collect())
    }
}

/// A transform that does this to the copy, runs no manager, and reports success.
pub(crate) struct Claims(pub(crate) fn(&Path) -> &'static [&'static str]);

#[async_trait]
impl Transform for Claims {
    async fn write(&self, job: Locking<'_>) -> Result<BTreeSet<String>, LockError> {
        Ok(self.0(job.copy()).iter().map(|path| (*path).to_owned()).collect())
    }
}
