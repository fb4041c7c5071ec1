//! The logic of one attempt: the plan, then the baseline, then the search for culprits.
//!
//! It is a pure state machine. Ask [`Gates::next`] what to try, and [`Gates::record`] how it ended.

use std::collections::{BTreeMap, BTreeSet};

use model::{Comparison, Gate, GateOutcome, GateStatus};
use serde::{Deserialize, Serialize};

use crate::bisect::Bisection;
use crate::comparison::{Observation, Regression};
use crate::record::{Showing, Unlisted};
use crate::stored::{Failure, Unchecked};
use crate::suspects::Names;

/// The gates that run project code, cheapest first.
pub(crate) const CHECKS: [Gate; 4] = [Gate::Install, Gate::Build, Gate::Typecheck, Gate::Test];

const REGRESSIONS_SHOWN: usize = 8;

type Regressions = BTreeSet<(Gate, Regression)>;

/// When a check may fail, given that it fails on the untouched project too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tolerance {
    /// Never.
    #[default]
    None,
    /// If it is no worse, and the build or some test passed.
    NoWorseWithEvidence,
    /// If it is no worse.
    NoWorse,
}

/// One run of the checks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Probe {
    pub(crate) subject: Subject,
    /// The last gate to run.
    pub(crate) last: Gate,
    /// The gates whose failure does not end it.
    pub(crate) tolerated: Vec<Gate>,
    /// Whether the tests may stop at the first that fails, since none fails without the fixes.
    pub(crate) until_failure: bool,
}

/// The form of the project that is checked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Plan,
    /// The plan once more, in case its failure was chance.
    PlanAgain,
    Baseline,
    /// The untouched project once more, in case its pass was chance.
    BaselineAgain,
    /// These fixes of the plan, in ascending order.
    Fixes(Vec<usize>),
    /// Those fixes once more, in case their failure was chance.
    FixesAgain(Vec<usize>),
}

impl Subject {
    pub(crate) fn is_again(&self) -> bool {
        matches!(self, Self::PlanAgain | Self::BaselineAgain | Self::FixesAgain(_))
    }
}

/// How a probe ended. Its failures blame no move yet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ProbeResult {
    pub(crate) gates: Vec<GateOutcome>,
    pub(crate) failures: Vec<Failure>,
    #[serde(default)]
    pub(crate) observed: BTreeMap<Gate, Observation>,
    /// The findings that only the installed tree shows, if it was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unlisted: Option<Vec<Unlisted>>,
    /// What even that tree does not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unread: Vec<Unchecked>,
    /// Why the download failed, if it did. Nothing ran after it, so nothing excuses that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) download_error: Option<String>,
    /// Whether the plugin's inspection found a break. That is already a comparison with the
    /// untouched project, so nothing excuses it either.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_broken: bool,
    /// Whether the checks after the install were traced, which may be why one failed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_traced: bool,
    #[serde(default)]
    pub(crate) showing: Box<Showing>,
}

/// How an [`Attempt`](crate::Attempt) ended.
#[derive(Debug)]
#[must_use]
pub struct Verdict {
    pub(crate) gates: Vec<GateOutcome>,
    pub(crate) unlisted: Option<Vec<Unlisted>>,
    pub(crate) unread: Vec<Unchecked>,
    /// The checks that were worse in one run of the plan, and not in a second run.
    pub(crate) flaky: BTreeSet<Gate>,
    pub(crate) showing: Box<Showing>,
    pub(crate) ruling: Ruling,
}

impl Verdict {
    /// One that rests on no probe.
    pub(crate) fn untried(gates: Vec<GateOutcome>, ruling: Ruling) -> Self {
        let (unlisted, unread, flaky, showing) = Default::default();
        Self { gates, unlisted, unread, flaky, showing, ruling }
    }
}

#[derive(Debug)]
pub(crate) enum Ruling {
    /// Any check that failed fails on the untouched project too, like this, and that is allowed.
    Passed { excused: Vec<Failure>, comparisons: Vec<Comparison> },
    /// The manager cannot download even the untouched project.
    Undownloadable { failure: Failure, cause: String },
    /// The check that failed fails on the untouched project too, like this.
    BaselineFailing(Failure),
    /// Each culprit is a fix, by its place in the plan, with the failure that it caused.
    Failed { failure: Failure, culprits: Vec<(usize, Failure)> },
}

impl Ruling {
    pub(crate) const PASSED: Self = Self::Passed { excused: Vec::new(), comparisons: Vec::new() };
}

/// One attempt, as far as it has come.
#[derive(Default)]
pub(crate) struct Gates {
    /// The plan's fixes in groups, least suspect first.
    pub(crate) groups: Vec<Vec<usize>>,
    /// The fixes that failed in an earlier attempt. Their failure needs no second run.
    pub(crate) repeats: Vec<usize>,
    /// The fixes whose findings get another attempt. That is the second run of a failure that
    /// names one of them.
    pub(crate) retried: Vec<usize>,
    pub(crate) names: Names,
    pub(crate) tolerance: Tolerance,
    pub(crate) seen: BTreeMap<Probe, ProbeResult>,
}

impl Gates {
    /// The verdict, or else the probe that must run first.
    pub(crate) fn next(&self) -> Result<Verdict, Probe> {
        self.judge(Subject::Plan)
    }

    pub(crate) fn record(&mut self, probe: Probe, tried: ProbeResult) {
        self.seen.insert(probe, tried);
    }

    fn result(
        &self,
        subject: Subject,
        last: Gate,
        tolerated: &[Gate],
    ) -> Result<&ProbeResult, Probe> {
        self.result_of(Probe { subject, last, tolerated: tolerated.to_vec(), until_failure: false })
    }

    fn result_of(&self, probe: Probe) -> Result<&ProbeResult, Probe> {
        self.seen.get(&probe).ok_or(probe)
    }

    /// Whether `failure` must be seen twice in this attempt before `fix` is blamed for it.
    fn needs_second_run(&self, fix: usize, failure: &Failure) -> bool {
        let is_retried =
            self.retried.contains(&fix) && self.names.suspects(&failure.excerpt).contains(&fix);
        !self.repeats.contains(&fix)
            && (self.may_be_tracing(failure) || may_be_chance(failure) && !is_retried)
    }

    /// Whether tracing may have caused `failure`. No second run is traced, and no repeat.
    fn may_be_tracing(&self, failure: &Failure) -> bool {
        // The services and `setup` run after the marking, and fail as the install.
        let is_seen = |it: &ProbeResult| {
            failure.gate > Gate::Install || it.failure_of(Gate::Install) == Some(failure)
        };
        self.seen.values().any(|it| it.is_traced && is_seen(it))
    }

    fn whole(&self, subject: Subject) -> Result<&ProbeResult, Probe> {
        let tolerated: &[_] = if self.tolerance == Tolerance::None { &[] } else { &CHECKS };
        self.result(subject, Gate::Test, tolerated)
    }

    fn judge(&self, subject: Subject) -> Result<Verdict, Probe> {
        let is_first = subject == Subject::Plan;
        let other = if is_first { Subject::PlanAgain } else { Subject::Plan };
        let plan = self.whole(subject)?;
        let verdict = |excused: &[Gate], ruling| {
            let mut gates = plan.gates.clone();
            for outcome in &mut gates {
                if outcome.status == GateStatus::Failed && plan.is_excused(outcome.gate, excused) {
                    outcome.status = GateStatus::BaselineFailing;
                }
            }
            Ok(Verdict {
                gates,
                unlisted: plan.unlisted.clone(),
                unread: plan.unread.clone(),
                flaky: BTreeSet::new(),
                showing: plan.showing.clone(),
                ruling,
            })
        };
        let Some(last) = plan.last_in_doubt() else { return verdict(&[], Ruling::PASSED) };
        let baseline = self.result(Subject::Baseline, last, &CHECKS)?;
        let excused = &baseline.failed_gates();
        if let Some((cause, failure)) =
            baseline.download_error.clone().zip(baseline.failures.last().cloned())
        {
            return verdict(&[], Ruling::Undownloadable { failure, cause });
        }
        if let Some(failure) = plan.failure_beyond(excused).cloned() {
            let (culprits, is_reproduced) = self.culprits(&failure, baseline, |_| None)?;
            let is_in_doubt = (may_be_chance(&failure) || self.may_be_tracing(&failure))
                && culprits.iter().all(|(fix, _)| self.needs_second_run(*fix, &failure));
            // Each of several culprits has had a second run of its own.
            let is_confirmed =
                is_reproduced && (culprits.len() > 1 || !self.may_be_tracing(&failure));
            if is_first && !is_confirmed && is_in_doubt {
                let mut second = self.judge(Subject::PlanAgain)?;
                second.flaky.insert(failure.gate);
                return Ok(second);
            }
            return verdict(excused, Ruling::Failed { failure, culprits });
        }
        // The install's failure is seldom the one that left nothing to compare.
        let shared = baseline.failures.iter().filter(|it| plan.failure_of(it.gate).is_some());
        let shared =
            shared.min_by_key(|it| (it.gate == Gate::Install, it.cause.is_none())).cloned();
        if let Some(failure) = shared.clone().filter(|_| self.tolerance == Tolerance::None) {
            return verdict(excused, Ruling::BaselineFailing(failure));
        }
        let suspected = plan.regressions(baseline);
        let flaky = suspected.iter().map(|(gate, _)| *gate).collect();
        let regressions = self.confirmed(suspected, [plan, baseline], other, last)?;
        let failure_in =
            |tried: &ProbeResult| tried.failure_for(&(&tried.regressions(baseline) & &regressions));
        if let Some(failure) = failure_in(plan) {
            let (culprits, _) = self.culprits(&failure, baseline, failure_in)?;
            let mut excused = excused.clone();
            excused.retain(|gate| regressions.iter().all(|(worse, _)| worse != gate));
            return verdict(&excused, Ruling::Failed { failure, culprits });
        }
        let comparisons = plan.comparisons(baseline);
        let has_evidence = comparisons.iter().any(|it| it.passing > 0)
            || [Gate::Build, Gate::Test].into_iter().any(|gate| plan.has_passed(gate));
        let ruling = match shared.filter(|_| !has_evidence && self.tolerance != Tolerance::NoWorse)
        {
            Some(failure) => Ruling::BaselineFailing(failure),
            None => Ruling::Passed { excused: baseline.failures.clone(), comparisons },
        };
        verdict(excused, ruling).map(|verdict| Verdict { flaky, ..verdict })
    }

    /// Those of the plan's `regressions` that a second run of each side shows too.
    fn confirmed(
        &self,
        mut regressions: Regressions,
        [plan, baseline]: [&ProbeResult; 2],
        plan_again: Subject,
        last: Gate,
    ) -> Result<Regressions, Probe> {
        if !regressions.is_empty() {
            let again = self.whole(plan_again)?;
            // A run that ended before the check cannot clear it.
            let shown = again.regressions(baseline);
            regressions.retain(|it| shown.contains(it) || !again.observed.contains_key(&it.0));
        }
        if !regressions.is_empty() {
            let again = self.result(Subject::BaselineAgain, last, &CHECKS)?;
            let shown = plan.regressions(again);
            regressions.retain(|it| shown.contains(it) || !again.observed.contains_key(&it.0));
        }
        Ok(regressions)
    }

    /// The fixes to blame for `failure`, and whether any part of the plan failed too.
    ///
    /// A part may lack the fix that cures one of the baseline's failures. So it may fail the checks
    /// that the baseline fails, unless it has a `regression` in them.
    fn culprits(
        &self,
        failure: &Failure,
        baseline: &ProbeResult,
        regression: impl Fn(&ProbeResult) -> Option<Failure>,
    ) -> Result<(Vec<(usize, Failure)>, bool), Probe> {
        let (excused, until_failure) = (&baseline.failed_gates(), baseline.has_passed(Gate::Test));
        let failure_of = |subject| {
            let (last, tolerated) = (failure.gate, excused.clone());
            let tried = self.result_of(Probe { subject, last, tolerated, until_failure })?;
            Ok(tried.failure_beyond(excused).cloned().or_else(|| regression(tried)))
        };
        let suspects = |(_, failure): &(_, Failure)| self.names.suspects(&failure.excerpt);
        let mut passed_again = BTreeSet::new();
        'search: loop {
            let mut bisection = Bisection::new(self.groups.clone(), (None, failure.clone()));
            while let Some(fixes) = bisection.next_probe(suspects) {
                let failure = failure_of(Subject::Fixes(fixes.clone()))?;
                let failure = failure.filter(|_| !passed_again.contains(&fixes));
                bisection.record(failure.map_or(Ok(()), |it| Err((Some(fixes), it))));
            }
            let culprits = bisection.into_culprits();
            // The plan's own failure confirms a lone culprit. Of several, it confirms none.
            for (fix, (part, failure)) in culprits.iter().filter(|_| culprits.len() > 1) {
                if let Some(part) = part
                    && self.needs_second_run(*fix, failure)
                    && failure_of(Subject::FixesAgain(part.clone()))?.is_none()
                {
                    passed_again.insert(part.clone());
                    continue 'search;
                }
            }
            let is_reproduced = culprits.iter().any(|(_, (part, _))| part.is_some());
            let culprits = culprits.into_iter().map(|(fix, (_, failure))| (fix, failure));
            return Ok((culprits.collect(), is_reproduced));
        }
    }
}

/// Whether the project's own code failed, and soon enough to be worth running again.
fn may_be_chance(failure: &Failure) -> bool {
    failure.gate >= Gate::Install && !failure.timed_out()
}

impl ProbeResult {
    pub(crate) fn is_excused(&self, gate: Gate, excused: &[Gate]) -> bool {
        let is_broken = self.is_broken && gate == Gate::Install;
        excused.contains(&gate) && self.download_error.is_none() && !is_broken
    }

    fn failed_gates(&self) -> Vec<Gate> {
        self.failures.iter().map(|it| it.gate).collect()
    }

    /// Whether it ran every check to its end, as a run of the whole plan would.
    pub(crate) fn is_whole(&self, probe: &Probe) -> bool {
        probe.last == Gate::Test
            && self.failure_beyond(&probe.tolerated).is_none()
            && !(probe.until_failure && self.has_failed_test(Gate::Test))
    }

    fn failure_beyond(&self, excused: &[Gate]) -> Option<&Failure> {
        self.failures.iter().find(|failure| !self.is_excused(failure.gate, excused))
    }

    fn failure_of(&self, gate: Gate) -> Option<&Failure> {
        self.failures.iter().find(|failure| failure.gate == gate)
    }

    fn has_passed(&self, gate: Gate) -> bool {
        self.gates.iter().any(|it| (it.gate, it.status) == (gate, GateStatus::Passed))
            && !self.has_failed_test(gate)
    }

    /// Whether a test failed, although the command may have hidden that, as a pipe does.
    fn has_failed_test(&self, gate: Gate) -> bool {
        self.observed.get(&gate).is_some_and(|it| !it.tests.failed.is_empty())
    }

    /// The last check that failed, or the tests if any of them failed or none ran.
    fn last_in_doubt(&self) -> Option<Gate> {
        let ran_none = self.gates.iter().any(|it| {
            (it.gate, it.status) == (Gate::Test, GateStatus::Absent)
                && it.command.as_ref().is_some_and(|command| !command.is_empty())
        });
        let is_doubtful = ran_none || self.has_failed_test(Gate::Test);
        if is_doubtful { Some(Gate::Test) } else { self.failures.iter().map(|it| it.gate).max() }
    }

    /// How the checks that both ran are worse here, unless they pass on both sides.
    fn regressions(&self, baseline: &Self) -> Regressions {
        let mut found = Regressions::new();
        for (&gate, now) in &self.observed {
            let is_open = !(self.has_passed(gate) && baseline.has_passed(gate));
            if let Some(before) = baseline.observed.get(&gate).filter(|_| is_open) {
                found.extend(now.regressions(before).into_iter().map(|it| (gate, it)));
            }
        }
        found
    }

    /// The failure of the first check that has any of `regressions`, with those before its log.
    fn failure_for(&self, regressions: &Regressions) -> Option<Failure> {
        let (gate, _) = *regressions.first()?;
        let own = || regressions.iter().filter(|it| it.0 == gate);
        let mut lines: Vec<_> = own().take(REGRESSIONS_SHOWN).map(|it| it.1.to_string()).collect();
        let more = own().count() - lines.len();
        lines.extend((more > 0).then(|| format!("[{more} more]")));
        lines.extend(self.failure_of(gate).map(|it| it.excerpt.clone()));
        Some(Failure::new(gate, lines.join("\n")))
    }

    fn comparisons(&self, baseline: &Self) -> Vec<Comparison> {
        let compared = |(&gate, now): (&Gate, &Observation)| {
            let failure = self.failure_of(gate);
            let before = baseline
                .observed
                .get(&gate)
                .filter(|_| failure.is_some() || self.has_failed_test(gate))?;
            let mut comparison = now.compared(gate, before);
            comparison.cause = failure.and_then(|it| it.cause.clone());
            Some(comparison)
        };
        self.observed.iter().filter_map(compared).collect()
    }
}

#[cfg(test)]
mod tests;
