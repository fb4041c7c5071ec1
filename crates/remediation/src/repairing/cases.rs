//! Where each repair of a run stands, and what asking has cost. It is pure data.

use std::collections::BTreeSet;
use std::slice;

use model::{Gate, Move};
use repair::{Miss, Proposal, Reply, Symptom, Try, Usage};
use report::Unrepaired;
use serde::{Deserialize, Serialize};
use vocab::{CostSummary, Digest};

use super::Edited;
use super::edited::{are_made, is_among};
use crate::Fix;
use crate::record::Setback;
use crate::stored::Failure;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Repairs<F> {
    pub(super) cases: Vec<Case<F>>,
    /// Every exchange of the run. An approval forgets none, so the budget is the run's.
    pub(super) charges: Vec<Charge>,
}

/// Breaking upgrades that failed a check.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Case<F> {
    pub(super) upgrades: Vec<Move>,
    pub(super) symptom: Symptom,
    /// What the failure costs the fix if no repair passes.
    pub(super) setback: Setback<F>,
    pub(super) tries: Vec<Try>,
    pub(super) stage: Stage,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    /// Triage is to ask.
    Wanted,
    /// These edits go through the gates with the upgrades.
    Proposed { reply: Reply, proposal: Proposal },
    /// Nothing more is asked until an approval, for this reason.
    GivenUp(String),
}

/// What one exchange cost.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Charge {
    /// The blob of its prompt and reply.
    pub(super) exchange: Digest,
    pub(super) usage: Usage,
    pub(super) replayed: bool,
}

impl<F: Fix> Repairs<F> {
    /// Takes a culprit's failure as a call for edits. If it is none, the setback stands.
    ///
    /// Each `true` leads to a request or to a case given up, and a case has few requests.
    pub(crate) fn open_case(&mut self, setback: &Setback<F>, failure: &Failure) -> bool {
        let fix = &setback.fix;
        if !fix.is_breaking() || failure.gate < Gate::Install || failure.lacked_network {
            return false;
        }
        // A fix may build on another's upgrade, and then has that one's case too.
        let is_own = |case: &&mut Case<F>| are_made(&case.upgrades, slice::from_ref(fix));
        let mut own: Vec<_> = self.cases.iter_mut().filter(is_own).collect();
        if own.iter().any(|case| matches!(case.stage, Stage::GivenUp(_))) {
            return false;
        }
        if own.iter().any(|case| matches!(case.stage, Stage::Wanted)) {
            return true;
        }

        let symptom = Symptom::new(failure.gate, &failure.excerpt);
        let mut upgrades = fix.moves().to_vec();
        upgrades.retain(|it| !it.from.is_compatible_with(&it.to));
        upgrades.retain(|it| !own.iter().any(|case| is_among(it, &case.upgrades)));
        if !upgrades.is_empty() {
            let (setback, tries) = (setback.clone(), Vec::new());
            self.cases.push(Case { upgrades, symptom, setback, tries, stage: Stage::Wanted });
            return true;
        }
        let Some(case) = own.pop() else { return false };
        if let Stage::Proposed { reply, .. } = std::mem::replace(&mut case.stage, Stage::Wanted) {
            case.tries.push(Try::new(&reply, Miss::Failed(symptom)));
        }
        true
    }

    /// The edits that go with a plan of `fixes`. Those for upgrades that it lacks are dropped.
    pub(crate) fn keep_for(&mut self, fixes: &[F]) -> Vec<Edited> {
        self.cases.retain(|case| case.proposal().is_none() || are_made(&case.upgrades, fixes));
        let edited = self.cases.iter().filter_map(|case| {
            let (upgrades, symptom) = (case.upgrades.clone(), case.symptom.clone());
            Some(Edited { upgrades, symptom, proposal: case.proposal()?.clone() })
        });
        edited.collect()
    }
}

impl<F> Repairs<F> {
    pub(crate) fn new() -> Self {
        Self { cases: Vec::new(), charges: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cases.is_empty() && self.charges.is_empty()
    }

    /// Edits that no gate has faulted outlast an approval, so they are not paid for again.
    pub(crate) fn forget_failures(&mut self) {
        self.cases.retain(|case| case.proposal().is_some());
        for case in &mut self.cases {
            case.tries.clear();
        }
    }

    pub(super) fn spent(&self) -> Usage {
        self.charges.iter().map(|charge| charge.usage).sum()
    }

    pub(crate) fn cost(&self) -> CostSummary {
        let Usage { tokens_in, tokens_out } = self.spent();
        let replays = self.charges.iter().filter(|charge| charge.replayed).count();
        CostSummary::new(tokens_in, tokens_out, replays as u64)
    }

    /// For the report of a run whose patch has these edits.
    pub(crate) fn report(&self, passed: &[Edited]) -> Option<report::Repair> {
        let files: BTreeSet<_> = passed.iter().flat_map(|it| it.proposal.paths()).collect();
        let unrepaired = self.cases.iter().filter_map(|case| match &case.stage {
            Stage::GivenUp(why) => {
                Some(Unrepaired { moves: case.upgrades.clone(), detail: why.clone() })
            }
            _ => None,
        });
        let cost = self.cost();
        (!self.is_empty()).then(|| report::Repair {
            edited: files.into_iter().map(str::to_owned).collect(),
            unrepaired: unrepaired.collect(),
            requests: self.charges.len() as u64,
            cassette_replays: cost.cassette_replays(),
            tokens_in: cost.tokens_in(),
            tokens_out: cost.tokens_out(),
        })
    }
}

impl<F> Case<F> {
    pub(super) fn proposal(&self) -> Option<&Proposal> {
        match &self.stage {
            Stage::Proposed { proposal, .. } => Some(proposal),
            _ => None,
        }
    }
}
