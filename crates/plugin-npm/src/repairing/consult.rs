//! Asks for the edits that the last attempt called for, and guards each reply.

use model::Finding;
use repair::{Exchange, Miss, Question, Source, Try, reply_allowance, vet};
use report::Phase;
use workflow::Run;

use super::RepairOptions;
use super::cases::{Case, Charge, Repairs, Stage};
use super::sources::sources;
use crate::progress::Progress;
use crate::workbench::Workbench;
use crate::{Activity, Error};

/// Leaves every case with edits to try, or given up and its setback recorded.
pub(crate) async fn consult(
    bench: &Workbench,
    run: &Run,
    options: &RepairOptions,
    progress: &mut Progress,
) -> Result<(), Error> {
    let Progress { repairs, targets, setbacks, .. } = progress;
    let sources = &sources(&bench.snapshot, &bench.project, &bench.settings.checks);
    let consultation = Consultation { bench, run, options, sources };
    while let Some(at) = repairs.cases.iter().position(|it| matches!(it.stage, Stage::Wanted)) {
        let mut case = repairs.cases.remove(at);
        let cleared = case.setback.fix.clears();
        let findings = targets.iter().map(|it| &it.finding).filter(|it| cleared.contains(&it.key));
        let findings: Vec<_> = findings.cloned().collect();

        let next = consultation.advance(&mut case, &findings, repairs);
        case.stage = bench.stopwatch.time(Phase::Repairing, next).await?;
        if matches!(case.stage, Stage::GivenUp(_)) {
            setbacks.push(case.setback.clone());
        }
        repairs.cases.insert(at, case);
    }
    Ok(())
}

struct Consultation<'a> {
    bench: &'a Workbench,
    run: &'a Run,
    options: &'a RepairOptions,
    sources: &'a [Source],
}

impl Consultation<'_> {
    /// Asks at most once. The case is still wanted only if that used up one of its tries.
    async fn advance(
        &self,
        case: &mut Case,
        findings: &[Finding],
        repairs: &mut Repairs,
    ) -> Result<Stage, Error> {
        let Self { bench, run, options, sources } = *self;
        let Case { upgrades, symptom, tries, .. } = case;
        let question = Question { upgrades, findings, symptom, sources, tries };
        let Some(called) = question.called_upgrades().first().copied() else {
            return Ok(Stage::GivenUp("no source file that may be edited imports it".into()));
        };
        let has_no_try_left = tries.len() >= bench.terms.policy.attempts.get() as usize;
        if let Some(last) = tries.last().filter(|_| has_no_try_left) {
            return Ok(Stage::GivenUp(last.miss().to_string()));
        }

        // A step that was killed after it had its reply finds it here, and does not pay again.
        let memo = format!("exchange/{}/{}", run.head(), question.digest());
        let exchange: Exchange = if let Some(exchange) = run.recall(&memo)? {
            exchange
        } else {
            let prompt = bench.prompt(options, &question).await?;
            let Some(room) = reply_allowance(options.token_budget, repairs.spent(), &prompt) else {
                return Ok(Stage::GivenUp("the run's token budget leaves no room to ask".into()));
            };
            bench.tell(Activity::Repairing(&called.package));
            run.remember(&memo, &bench.exchange(options, prompt, room).await?).await?
        };
        let blob = bench.keep_exchange(options, &exchange).await?;
        let Exchange { reply, replayed, .. } = exchange;
        repairs.charges.push(Charge { exchange: blob, usage: reply.usage, replayed });

        let others: Vec<_> = repairs.cases.iter().filter_map(Case::proposal).collect();
        Ok(match vet(&question, &reply, &others) {
            Ok(proposal) => Stage::Proposed { reply, proposal },
            Err(rejection) if rejection.is_final() => Stage::GivenUp(rejection.to_string()),
            Err(rejection) => {
                tries.push(Try::new(&reply, Miss::Rejected(rejection.to_string())));
                Stage::Wanted
            }
        })
    }
}
