//! The wire format of a run.

use std::collections::BTreeMap;

use model::{Details, Evidence, GateOutcome, Move, Notice, Offer, PackageId, PackageName};
use schemars::JsonSchema;
use serde::Serialize;
use vocab::{ReasonId, RunId};

use super::common::{
    SCHEMA, WireFinding, WireIgnored, WireProject, WireSighting, path_in, to_text,
};
use crate::{
    Checks, Part, Phase, Projects, Receipt, Report, Run, RunState, Scan, Unchecked, advice,
};

/// A targeted finding that is left. `reason` is an id, and `detail` says it in words.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Remaining")]
struct WireRemaining<'a> {
    #[serde(flatten)]
    sighting: WireSighting<'a>,
    reason: &'static str,
    detail: String,
    next_step: String,
}

/// A breaking upgrade that `--split` gated alone.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Upgrade")]
struct WireUpgrade<'a> {
    branch: &'a str,
    result: WireRun<'a>,
}

/// A move, and what the project's checks did with its new release.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CheckedMove")]
struct WireMove<'a> {
    #[serde(flatten)]
    moved: &'a Move,
    evidence: Evidence,
}

/// A step that needs more permissions, for the findings that are left on one locked copy.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Offer")]
struct WireOffer<'a> {
    /// The words to give `--allow`.
    allow: Vec<String>,
    clears: Vec<WireFinding<'a>>,
    gains: Vec<WireFinding<'a>>,
    moves: &'a [Move],
    /// Locked versions added, plus those removed.
    versions_changed: usize,
    /// Present only if it needs a young release that is a risk.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    risks: Vec<&'a Notice>,
}

impl<'a> WireOffer<'a> {
    fn of(offer: &'a Offer, run: &'a Report) -> Option<Self> {
        let left =
            run.outcome.remaining.iter().filter(|it| run.choices.offer_for(it) == Some(offer));
        let clears: Vec<_> = left.map(|it| (&it.sighting.finding).into()).collect();
        (!clears.is_empty()).then(|| Self {
            allow: run.choices.allowances(offer),
            clears,
            gains: offer.gains.iter().map(Into::into).collect(),
            moves: &offer.moves,
            versions_changed: offer.versions_changed,
            risks: offer.risks.iter().collect(),
        })
    }
}

/// Moves that failed a gate.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PassedOver")]
struct WirePassedOver<'a> {
    gate: model::Gate,
    moves: &'a [Move],
}

/// The output of `fix`, `resume`, `approve`, `reject` and `show`.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Run")]
pub(super) struct WireRun<'a> {
    schema: u32,
    run: Option<&'a RunId>,
    state: Option<RunState>,
    /// Why the run paused or failed.
    reason: Option<&'a ReasonId>,
    /// For `approve --token`, while the run is paused.
    token: Option<&'a str>,
    /// Whether the patch has reached the tree, branch or file that the run was given.
    delivered: bool,
    folder: Option<String>,
    attempts: u32,
    fixed: Vec<WireSighting<'a>>,
    remaining: Vec<WireRemaining<'a>>,
    /// Present only if the moves bring in findings, by a tradeoff or since the project ignores them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gained: Vec<WireFinding<'a>>,
    /// Present only if more permissions would clear some of `remaining`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    offers: Vec<WireOffer<'a>>,
    moves: Vec<WireMove<'a>>,
    /// Present only if `--to` names releases that no move leads to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_moved_to: Vec<&'a PackageId>,
    /// Present only if packages are overridden below a published one, whose users get no override.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    local_overrides: Vec<&'a PackageName>,
    /// Present only if a fix failed a gate, and one of `moves` took its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passed_over: Vec<WirePassedOver<'a>>,
    pruned: &'a [String],
    files: Vec<String>,
    gates: Vec<GateOutcome>,
    not_checked: Vec<&'a Unchecked>,
    /// The protections that the sandbox lacked.
    unprotected: &'a [String],
    /// Seconds, by phase.
    #[schemars(with = "BTreeMap<String, f64>")]
    time: BTreeMap<Phase, f64>,
    /// Present only if a breaking upgrade called for a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    repair: Option<&'a crate::Repair>,
    /// Present only if no run was started, and the project ignores some findings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored: Vec<WireIgnored<'a>>,
    #[serde(flatten)]
    checks: Checks,
    #[serde(flatten)]
    details: Box<Details>,
    /// Present only for several projects. The findings, moves and files above are then all of
    /// theirs, and the state is the worst.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    projects: Vec<WireProject<'a, Self>>,
    /// Present only with `--split`. The other fields are then about the compatible fixes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    upgrades: Vec<WireUpgrade<'a>>,
}

impl<'a> WireRun<'a> {
    fn none(scan: &'a Scan) -> Self {
        let ignored = scan.ignored.iter().map(Into::into).collect();
        Self {
            schema: SCHEMA,
            not_checked: scan.unchecked.iter().collect(),
            ignored,
            ..Self::default()
        }
    }

    fn of(run: &'a Report) -> Self {
        let outcome = &run.outcome;
        let remaining = outcome.remaining.iter().map(|left| WireRemaining {
            sighting: (&left.sighting).into(),
            reason: advice::reason_id(left, run),
            detail: advice::sentence(left, run),
            next_step: advice::next_step(left, run),
        });
        // A check that is turned off ran no command.
        let gates = outcome.gates.iter().map(|gate| GateOutcome {
            command: gate.command.clone().filter(|command| !command.is_empty()),
            ..gate.clone()
        });
        let checked = |moved| WireMove { moved, evidence: run.checks.evidence_for(moved) };
        let passed_over =
            outcome.passed_over().map(|it| WirePassedOver { gate: it.gate, moves: &it.moves });
        Self {
            schema: SCHEMA,
            run: Some(&run.id),
            state: Some(run.state),
            reason: run.reason.as_ref(),
            token: run.token.as_deref(),
            delivered: !matches!(run.receipt, None | Some(Receipt::Nothing)),
            folder: Some(run.folder.display().to_string()),
            attempts: outcome.attempts,
            fixed: outcome.fixed.iter().map(Into::into).collect(),
            remaining: remaining.collect(),
            gained: run.choices.gained.iter().map(Into::into).collect(),
            offers: run.choices.offers.iter().filter_map(|it| WireOffer::of(it, run)).collect(),
            moves: outcome.moves.iter().map(checked).collect(),
            not_moved_to: run.choices.unmet(outcome),
            local_overrides: run.choices.local_overrides.iter().collect(),
            passed_over: passed_over.collect(),
            pruned: &outcome.pruned,
            files: outcome.files.clone(),
            gates: gates.collect(),
            not_checked: outcome.unchecked.iter().collect(),
            unprotected: &outcome.unprotected,
            time: outcome.time.iter().map(|(phase, spent)| (*phase, spent.as_secs_f64())).collect(),
            repair: outcome.repair.as_ref(),
            checks: run.checks.clone(),
            details: run.details.clone(),
            ..Self::default()
        }
    }
}

/// The lack of a run, when nothing was targeted.
pub fn no_run(not_checked: &[Unchecked]) -> String {
    let not_checked = not_checked.iter().collect();
    to_text(&WireRun { schema: SCHEMA, not_checked, ..WireRun::default() })
}

/// The lack of a run, for a scan in which `fix` has nothing to target.
pub fn nothing_to_fix(scan: &Scan) -> String {
    to_text(&WireRun::none(scan))
}

/// A run.
pub fn run(run: &Run) -> String {
    report(&run.clone().into())
}

/// The same, with what the checks showed.
pub fn report(report: &Report) -> String {
    to_text(&WireRun::of(report))
}

/// The runs of several projects.
pub fn fixes(projects: &Projects) -> String {
    to_text(&sum_of(projects))
}

/// The runs of `--split`: the compatible fixes, and each breaking upgrade with its branch.
pub fn split(compatible: &Projects, upgrades: &[(String, Projects)]) -> String {
    fn whole(projects: &Projects) -> WireRun<'_> {
        match &projects.0[..] {
            [(_, Part::Scanned(scan))] => WireRun::none(scan),
            [(_, Part::Ran(report))] => WireRun::of(report),
            _ => sum_of(projects),
        }
    }
    let upgrades = upgrades.iter().map(|(branch, it)| WireUpgrade { branch, result: whole(it) });
    to_text(&WireRun { upgrades: upgrades.collect(), ..whole(compatible) })
}

fn sum_of(projects: &Projects) -> WireRun<'_> {
    let mut sum = WireRun { schema: SCHEMA, ..WireRun::default() };
    let badness = |state: &Option<RunState>| match state {
        None => 0,
        Some(RunState::Completed) => 1,
        Some(RunState::FailedUnrecoverable) => 3,
        Some(_) => 2,
    };
    for (folder, part) in &projects.0 {
        let own = || match part {
            Part::Scanned(scan) => Some(WireRun::none(scan)),
            Part::Ran(report) => Some(WireRun::of(report)),
            Part::Failed { .. } => None,
        };
        sum.projects.push(WireProject::new(folder, part, own()));
        let failed =
            || WireRun { state: Some(RunState::FailedUnrecoverable), ..WireRun::default() };
        let mut own = own().unwrap_or_else(failed);
        if badness(&own.state) > badness(&sum.state) {
            (sum.state, sum.reason) = (own.state, own.reason);
        }
        let sightings =
            own.fixed.iter_mut().chain(own.remaining.iter_mut().map(|it| &mut it.sighting));
        sightings.for_each(|it| it.project = Some(folder));
        sum.delivered |= own.delivered;
        sum.attempts += own.attempts;
        sum.fixed.extend(own.fixed);
        sum.remaining.extend(own.remaining);
        sum.gained.extend(own.gained);
        sum.moves.extend(own.moves);
        sum.files.extend(own.files.iter().map(|file| path_in(folder, file)));
        sum.not_checked.extend(own.not_checked);
        sum.ignored.extend(own.ignored);
        sum.unprotected = sum.unprotected.max(own.unprotected);
    }
    sum
}
