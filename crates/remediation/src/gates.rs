//! The logic of one attempt: the plan, then the baseline, then the search for culprits.
//!
//! It is a pure state machine. Ask [`Gates::next`] what to try, and [`Gates::record`] how it ended.

use std::collections::BTreeMap;

use model::{Gate, GateOutcome, GateStatus};
use serde::{Deserialize, Serialize};

use crate::bisect::Bisection;
use crate::record::Unlisted;
use crate::stored::Failure;

/// The gates that run project code, cheapest first.
pub(crate) const CHECKS: [Gate; 4] = [Gate::Install, Gate::Build, Gate::Typecheck, Gate::Test];

/// One run of the checks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Probe {
    pub(crate) subject: Subject,
    /// The last gate to run.
    pub(crate) last: Gate,
    /// The gates whose failure does not end it.
    pub(crate) tolerated: Vec<Gate>,
}

/// The form of the project that is checked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Plan,
    /// The plan once more, in case its failure was chance.
    PlanAgain,
    Baseline,
    /// These fixes of the plan, in ascending order.
    Fixes(Vec<usize>),
}

/// How a probe ended. Its failures blame no move yet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tried {
    pub(crate) gates: Vec<GateOutcome>,
    pub(crate) failures: Vec<Failure>,
    /// The findings that only the installed tree shows, if it was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unlisted: Option<Vec<Unlisted>>,
    /// Why the download failed, if it did. Nothing ran after it, so nothing excuses that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) download_error: Option<String>,
}

/// How an [`Attempt`](crate::Attempt) ended.
#[derive(Debug)]
#[must_use]
pub struct Verdict {
    pub(crate) gates: Vec<GateOutcome>,
    pub(crate) unlisted: Option<Vec<Unlisted>>,
    pub(crate) ruling: Ruling,
}

#[derive(Debug)]
pub(crate) enum Ruling {
    /// Any check that failed fails on the untouched project too, like this, and that is allowed.
    Passed { excused: Vec<Failure> },
    /// The manager cannot download even the untouched project.
    Undownloadable { failure: Failure, cause: String },
    /// The check that failed fails on the untouched project too, like this.
    BaselineFailing(Failure),
    /// Each culprit is a fix, by its place in the plan, with the failure that it caused.
    Failed { failure: Failure, culprits: Vec<(usize, Failure)> },
}

/// One attempt, as far as it has come.
#[derive(Default)]
pub(crate) struct Gates {
    /// The plan's fixes in groups, least suspect first.
    pub(crate) groups: Vec<Vec<usize>>,
    /// The fixes that have failed before, so that failing again is no chance.
    pub(crate) repeats: Vec<usize>,
    /// Whether a check that fails on the untouched project too is excused.
    pub(crate) excuses_baseline: bool,
    pub(crate) seen: BTreeMap<Probe, Tried>,
}

impl Gates {
    /// The verdict, or else the probe that must run first.
    pub(crate) fn next(&self) -> Result<Verdict, Probe> {
        let verdict = self.judge(Subject::Plan)?;
        if self.may_be_chance(&verdict) { self.judge(Subject::PlanAgain) } else { Ok(verdict) }
    }

    pub(crate) fn record(&mut self, probe: Probe, tried: Tried) {
        self.seen.insert(probe, tried);
    }

    fn result(&self, subject: Subject, last: Gate, tolerated: &[Gate]) -> Result<&Tried, Probe> {
        let probe = Probe { subject, last, tolerated: tolerated.to_vec() };
        self.seen.get(&probe).ok_or(probe)
    }

    fn judge(&self, subject: Subject) -> Result<Verdict, Probe> {
        let plan =
            self.result(subject, Gate::Test, if self.excuses_baseline { &CHECKS } else { &[] })?;
        let verdict = |excused: &[Gate], ruling| {
            let mut gates = plan.gates.clone();
            for outcome in &mut gates {
                if outcome.status == GateStatus::Failed && plan.is_excused(outcome.gate, excused) {
                    outcome.status = GateStatus::BaselineFailing;
                }
            }
            Ok(Verdict { gates, unlisted: plan.unlisted.clone(), ruling })
        };
        let Some(last) = plan.failures.last() else {
            return verdict(&[], Ruling::Passed { excused: Vec::new() });
        };
        let baseline = self.result(Subject::Baseline, last.gate, &CHECKS)?;
        let excused = &baseline.failures.iter().map(|it| it.gate).collect::<Vec<_>>();
        let baseline_failure = baseline.failures.last().cloned();
        if let Some((cause, failure)) =
            baseline.download_error.clone().zip(baseline_failure.clone())
        {
            return verdict(&[], Ruling::Undownloadable { failure, cause });
        }
        let ruling = match (plan.failure_beyond(excused), baseline_failure) {
            (Some(failure), _) => Ruling::Failed {
                failure: failure.clone(),
                culprits: self.culprits(failure, excused)?,
            },
            (None, Some(failure)) if !self.excuses_baseline => Ruling::BaselineFailing(failure),
            (None, _) => Ruling::Passed { excused: baseline.failures.clone() },
        };
        verdict(excused, ruling)
    }

    /// A probe may lack the fix that cures a check of the baseline's, so it is `excused` those.
    fn culprits(
        &self,
        failure: &Failure,
        excused: &[Gate],
    ) -> Result<Vec<(usize, Failure)>, Probe> {
        let mut bisection = Bisection::new(self.groups.clone(), failure.clone());
        while let Some(fixes) = bisection.next_probe() {
            let tried = self.result(Subject::Fixes(fixes), failure.gate, excused)?;
            bisection.record(tried.failure_beyond(excused).cloned().map_or(Ok(()), Err));
        }
        Ok(bisection.into_culprits())
    }

    /// Whether the blame rests on one failed run of the project's own code, and nothing else.
    fn may_be_chance(&self, verdict: &Verdict) -> bool {
        let Ruling::Failed { failure, culprits } = &verdict.ruling else { return false };
        let confirms = |(probe, tried): (&Probe, &Tried)| {
            matches!(probe.subject, Subject::Fixes(_))
                && tried.failure_beyond(&probe.tolerated).is_some()
        };
        failure.gate >= Gate::Install
            && !failure.timed_out()
            && !self.seen.iter().any(confirms)
            && !culprits.iter().any(|(fix, _)| self.repeats.contains(fix))
    }
}

impl Tried {
    pub(crate) fn is_excused(&self, gate: Gate, excused: &[Gate]) -> bool {
        excused.contains(&gate) && self.download_error.is_none()
    }

    fn failure_beyond(&self, excused: &[Gate]) -> Option<&Failure> {
        self.failures.iter().find(|failure| !self.is_excused(failure.gate, excused))
    }
}

#[cfg(test)]
mod tests;
