//! Runs the probes that the [gates](crate::gates) ask for, each in a fresh copy.

use std::slice;

use model::{Gate, GateOutcome, GateStatus, Move};
use vocab::Digest;
use workflow::Run;
use worktree::Changes;

use crate::checker::Checker;
use crate::context::Context;
use crate::excerpt::excerpt;
use crate::gates::{Gates, Probe, ProbeResult, Ruling, Subject, Tolerance};
use crate::record::{PastFailures, Work};
use crate::stored::Failure;
use crate::suspects::Names;
use crate::{Error, Fix, Permission, Plugin, Trial, Verdict};

/// A patch that awaits the project's checks.
pub struct Attempt<'a, P: Plugin> {
    pub(crate) context: &'a Context<P>,
    pub(crate) run: &'a Run,
    pub(crate) number: u32,
    pub(crate) work: &'a Work<P::Fix>,
    pub(crate) past: &'a PastFailures<P::Fix>,
    pub(crate) changes: &'a Changes,
    /// The moves that those changes make.
    pub(crate) moves: &'a [Move],
    /// The last approval. Permissions do not change between approvals.
    pub(crate) approval: Option<Digest>,
}

impl<P: Plugin> Attempt<'_, P> {
    /// Which of its run's attempts this is, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Runs the checks. If one fails, it tries the untouched project and looks for culprits.
    pub async fn carry_out(self) -> Result<Verdict, Error> {
        let failed = self.past.ruled_out().failed;
        let (fixes, policy) = (&self.work.fixes, self.context.policy());
        let those = |is_it: &dyn Fn(&P::Fix) -> bool| {
            (0..fixes.len()).filter(|&at| is_it(&fixes[at])).collect()
        };
        let (repeats, retried) =
            (those(&|it| failed.contains(it)), those(&|it| self.past.leaves_a_chance(it, policy)));
        let tolerance = match (policy.allows(Permission::FailingBaseline), policy.compare_baseline)
        {
            (true, _) => Tolerance::NoWorse,
            (false, true) => Tolerance::NoWorseWithEvidence,
            (false, false) => Tolerance::None,
        };
        let mut gates = Gates {
            groups: self.by_suspicion(),
            repeats,
            retried,
            names: Names::of(fixes),
            tolerance,
            ..Gates::default()
        };
        loop {
            match gates.next() {
                Ok(verdict) => return Ok(verdict),
                Err(probe) => {
                    let tried = self.recall_or_try(&probe).await?;
                    gates.record(probe, tried);
                }
            }
        }
    }

    /// Passes the patch with no check run. The report then names none as passed.
    pub fn pass(self) -> Verdict {
        Verdict::untried(Vec::new(), Ruling::PASSED)
    }

    /// Fails `gate` with this `log`, and blames every fix.
    pub fn fail(self, gate: Gate, log: &str) -> Verdict {
        let failure = Failure::new(gate, excerpt(log));
        let culprits = (0..self.work.fixes.len()).map(|at| (at, failure.clone())).collect();
        let gates = vec![GateOutcome { gate, status: GateStatus::Failed, command: None }];
        Verdict::untried(gates, Ruling::Failed { failure, culprits })
    }

    /// Compatible fixes come before breaking ones, so that no breaking one can get them blamed.
    /// Within each, a fix that is in doubt, or has a model's edits, comes last and alone.
    fn by_suspicion(&self) -> Vec<Vec<usize>> {
        let (mut compatible, mut breaking) = (vec![Vec::new()], vec![Vec::new()]);
        for (at, fix) in self.work.fixes.iter().enumerate() {
            let groups = if fix.is_breaking() { &mut breaking } else { &mut compatible };
            let is_edited = self.work.edited.iter().any(|it| it.is_for(slice::from_ref(fix)));
            if is_edited || self.past.casts_doubt_on(fix) {
                groups.push(vec![at]);
            } else {
                groups[0].push(at);
            }
        }
        [compatible, breaking].concat()
    }

    /// A fix's failure is remembered for this attempt alone, so that the next can show it to be
    /// flaky. The baseline, and a pass of a part of the plan, hold until the next approval.
    async fn recall_or_try(&self, probe: &Probe) -> Result<ProbeResult, Error> {
        let Self { context, run, .. } = *self;
        let (work, trial) = match &probe.subject {
            Subject::Plan | Subject::PlanAgain => (self.work, Trial::Plan),
            Subject::Baseline | Subject::BaselineAgain => (&Work::none(), Trial::Baseline),
            Subject::Fixes(fixes) | Subject::FixesAgain(fixes) => (
                &self.work.part(fixes),
                Trial::Probe { fixes: fixes.len(), of: self.work.fixes.len() },
            ),
        };
        let question = serde_json::to_vec(&(self.approval, work, probe.last, &probe.tolerated));
        let question = Digest::of(&question.map_err(workflow::Error::Unstorable)?);
        // Earlier releases remembered no test results under `probe/`.
        let question =
            format!("check/{question}{}", if probe.subject.is_again() { "/again" } else { "" });
        let for_attempt = format!("{question}/{}", run.head());
        let until_approval = (trial != Trial::Plan).then_some(question);
        for memo in until_approval.iter().chain([&for_attempt]) {
            if let Some(tried) = run.recall(memo)? {
                return Ok(tried);
            }
        }
        let changes = match trial {
            Trial::Plan => Ok((self.changes.clone(), self.moves.to_vec())),
            Trial::Baseline => Ok(Default::default()),
            Trial::Probe { .. } => {
                context.write(work, trial).await?.map(|it| (it.changes, it.moves))
            }
        };
        let tried = match changes {
            Ok((changes, moves)) => self.check(&changes, &moves, probe, trial).await?,
            Err(refusal) => {
                ProbeResult { failures: vec![refusal.into()], ..ProbeResult::default() }
            }
        };
        let lasts = trial == Trial::Baseline || tried.failures.is_empty();
        let memo = until_approval.filter(|_| lasts).unwrap_or(for_attempt);
        Ok(run.remember(&memo, &tried).await?)
    }

    /// Runs the checks, unless a part of some plan has passed them all with these very `changes`.
    async fn check(
        &self,
        changes: &Changes,
        moves: &[Move],
        probe: &Probe,
        trial: Trial,
    ) -> Result<ProbeResult, Error> {
        let Self { context, run, approval, .. } = *self;
        let approval = approval.map(|it| it.to_string()).unwrap_or_default();
        let memo = format!("passed/{approval}/{}", Digest::of(&changes.to_blob()));
        if let Some(passed) = run.recall(&memo)?.filter(|_| !probe.subject.is_again()) {
            return Ok(passed);
        }
        // A fix's last failure must not be tracing's doing, and a repeat's gets no second run.
        let failed = self.past.ruled_out().failed;
        let repeats = self.work.fixes.iter().filter(|it| failed.contains(it));
        let repeated: Vec<_> = repeats.flat_map(Fix::moves).map(|it| &it.package).collect();
        let may_trace = probe.last > Gate::Install && !probe.subject.is_again();
        let is_traced = |it: &&Move| may_trace && !repeated.contains(&&it.package);
        let traced = moves.iter().filter(is_traced).cloned().collect();
        let tried = Checker { context, trial, moves, traced }.run(changes, probe).await?;
        if matches!(trial, Trial::Probe { .. }) && tried.is_whole(probe) {
            run.remember(&memo, &tried).await?;
        }
        Ok(tried)
    }
}
