//! Where a run's time goes.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use report::Phase;

#[derive(Default)]
pub(crate) struct Stopwatch(Mutex<BTreeMap<Phase, Duration>>);

impl Stopwatch {
    /// Counts the time that `work` takes towards `phase`. Timed work must not overlap.
    pub(crate) async fn time<T>(&self, phase: Phase, work: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = Box::pin(work).await;
        *self.laps().entry(phase).or_default() += start.elapsed();
        result
    }

    /// Moves what was counted into `total`. The rest of `elapsed` was lockmend's own time.
    pub(crate) fn settle(&self, elapsed: Duration, total: &mut BTreeMap<Phase, Duration>) {
        let laps = std::mem::take(&mut *self.laps());
        let own = elapsed.saturating_sub(laps.values().sum());
        for (phase, spent) in laps.into_iter().chain([(Phase::Own, own)]) {
            *total.entry(phase).or_default() += spent;
        }
    }

    fn laps(&self) -> MutexGuard<'_, BTreeMap<Phase, Duration>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
