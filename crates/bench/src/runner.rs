//! Runs a suite, a few cases at a time.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sut_contract::{SutDigest, VulnRemediationCase, VulnRemediationResult, VulnRemediationSut};
use tokio::task::JoinSet;

use crate::cache::Cache;
use crate::suite::Entry;
use crate::{Score, Scorecard, Suite, Verdict};

/// Failures that describe the machine at that moment, and not the system.
const TRANSIENT: [&str; 2] = ["phase6.failed_busy", "phase6.failed_environment"];

/// How to run a suite.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Runner {
    /// How many cases run at once.
    pub concurrency: NonZeroUsize,
    /// How long one case may run, from its own start, before it is cancelled.
    pub timeout: Duration,
    /// Where results are kept between runs. Without it, every case runs.
    pub cache: Option<PathBuf>,
}

impl Runner {
    /// A runner with no cache.
    pub fn new(concurrency: NonZeroUsize, timeout: Duration) -> Self {
        Self { concurrency, timeout, cache: None }
    }

    /// Keeps results in `folder`.
    #[must_use]
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Scores `sut` on every case. It needs a tokio runtime, and dropping it cancels the running cases.
    pub async fn run(&self, sut: Arc<dyn VulnRemediationSut>, suite: &Suite) -> Scorecard {
        let digest = sut.digest();
        let mut running = JoinSet::new();
        let mut scores = Vec::new();
        for (position, entry) in suite.entries.iter().cloned().enumerate() {
            if running.len() == self.concurrency.get() {
                let finished = running.join_next().await;
                scores.extend(finished.map(|joined| {
                    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
                }));
            }
            let (runner, sut, digest) = (self.clone(), sut.clone(), digest.clone());
            running.spawn(async move { (position, runner.score(sut, &digest, entry).await) });
        }
        scores.extend(running.join_all().await);
        scores.sort_by_key(|(position, _)| *position);
        Scorecard {
            sut_digest: digest,
            scores: scores.into_iter().map(|(_, score)| score).collect(),
        }
    }

    async fn score(
        &self,
        sut: Arc<dyn VulnRemediationSut>,
        digest: &SutDigest,
        entry: Entry,
    ) -> Score {
        let Entry { name, case, expect } = entry;
        // What a replay returns depends on earlier runs, which neither digest covers.
        let is_cacheable = case.execution_mode().as_str() != "replay";
        let cache =
            self.cache.as_deref().filter(|_| is_cacheable).map(|root| Cache::new(root, digest));
        let stored = cache.as_ref().and_then(|cache| cache.get(&case));
        let stored = stored.filter(|result| check_scorable(&case, digest, result).is_ok());

        let started = Instant::now();
        let cached = stored.is_some();
        let answer = match stored {
            Some(result) => Ok(result),
            None => self.ask(sut, case.clone()).await,
        };
        let elapsed = (!cached).then(|| started.elapsed());

        let scorable = answer.as_ref().map_err(Clone::clone);
        let scorable =
            scorable.and_then(|result| check_scorable(&case, digest, result).map(|()| result));
        let (verdict, notes) = match scorable {
            Err(Unscored(verdict, note)) => (verdict, vec![note]),
            Ok(result) => {
                let mut notes = expect.differences(result);
                let verdict = if notes.is_empty() { Verdict::Passed } else { Verdict::Failed };
                if !cached
                    && let Some(cache) = cache
                    && let Err(error) = cache.put(&case, result)
                {
                    notes.push(format!("not cached: {error}"));
                }
                (verdict, notes)
            }
        };
        Score { name, case, verdict, notes, cached, elapsed, result: answer.ok() }
    }

    /// Runs `case` in a task of its own, so that a panic costs one case and not the suite.
    async fn ask(
        &self,
        sut: Arc<dyn VulnRemediationSut>,
        case: VulnRemediationCase,
    ) -> Result<VulnRemediationResult, Unscored> {
        let mut task = JoinSet::new();
        task.spawn(async move { sut.run_case(case).await });
        let answer = tokio::time::timeout(self.timeout, task.join_next()).await;
        // A cancelled case keeps its slot until it has cleaned up.
        task.shutdown().await;
        match answer {
            Ok(Some(Ok(result))) => Ok(result),
            Ok(_) => Err(Unscored(Verdict::Failed, "the system panicked".to_owned())),
            Err(_) => {
                Err(Unscored(Verdict::TimedOut, format!("no result within {:?}", self.timeout)))
            }
        }
    }
}

/// Why a case has no result that speaks for the system. Nothing is compared or cached.
#[derive(Clone)]
struct Unscored(Verdict, String);

fn check_scorable(
    case: &VulnRemediationCase,
    sut: &SutDigest,
    result: &VulnRemediationResult,
) -> Result<(), Unscored> {
    let transient = result.failure_modes().iter().find(|mode| TRANSIENT.contains(&mode.as_str()));
    if result.case_id() != case.case_id() {
        Err(Unscored(Verdict::Failed, format!("the result is for case {}", result.case_id())))
    } else if result.sut_digest() != sut {
        Err(Unscored(Verdict::Failed, format!("the result is from system {}", result.sut_digest())))
    } else if let Some(mode) = transient {
        Err(Unscored(Verdict::Inconclusive, format!("{mode}; run it again")))
    } else {
        Ok(())
    }
}
