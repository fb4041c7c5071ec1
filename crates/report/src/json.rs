//! JSON for programs. These structs are the wire format: fields may be added, never changed.

mod batch;
mod common;

use std::collections::BTreeMap;
use std::path::Path;

use model::{GateOutcome, Move, PackageName, Version};
use schemars::JsonSchema;
use serde::Serialize;
use vocab::{ReasonId, RunId};

pub use self::batch::batch;
pub(crate) use self::common::to_text;
use self::common::{SCHEMA, WireFinding, WireIgnored};
use crate::{
    Explanation, Listing, Phase, Receipt, Remedy, Run, RunState, Scan, Sighting, Unchecked, advice,
};

/// A finding, and one shortest path to it from the project's own package.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Sighting")]
struct WireSighting<'a> {
    #[serde(flatten)]
    finding: WireFinding<'a>,
    dev: bool,
    path: &'a [String],
}

impl<'a> From<&'a Sighting> for WireSighting<'a> {
    fn from(sighting: &'a Sighting) -> Self {
        Self { finding: (&sighting.finding).into(), dev: sighting.dev, path: &sighting.path }
    }
}

/// The output of `scan`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Scan")]
struct WireScan<'a> {
    schema: u32,
    manager: &'a str,
    lockfile: &'a str,
    packages: usize,
    findings: Vec<WireSighting<'a>>,
    ignored: Vec<WireIgnored<'a>>,
    not_checked: &'a [Unchecked],
}

/// A scan.
pub fn scan(scan: &Scan) -> String {
    to_text(&WireScan {
        schema: SCHEMA,
        manager: &scan.subject.manager,
        lockfile: &scan.subject.lockfile,
        packages: scan.packages,
        findings: scan.findings.iter().map(Into::into).collect(),
        ignored: scan.ignored.iter().map(Into::into).collect(),
        not_checked: &scan.unchecked,
    })
}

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
struct WireRun<'a> {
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
    moves: &'a [Move],
    /// Present only if a fix failed a gate, and one of `moves` took its place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passed_over: Vec<WirePassedOver<'a>>,
    pruned: &'a [String],
    files: &'a [String],
    gates: Vec<GateOutcome>,
    not_checked: &'a [Unchecked],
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
}

/// The lack of a run, when nothing was targeted.
pub fn no_run(not_checked: &[Unchecked]) -> String {
    to_text(&WireRun { schema: SCHEMA, not_checked, ..WireRun::default() })
}

/// The lack of a run, for a scan in which `fix` has nothing to target.
pub fn nothing_to_fix(scan: &Scan) -> String {
    let ignored = scan.ignored.iter().map(Into::into).collect();
    to_text(&WireRun {
        schema: SCHEMA,
        not_checked: &scan.unchecked,
        ignored,
        ..WireRun::default()
    })
}

/// A run.
pub fn run(run: &Run) -> String {
    let outcome = &run.outcome;
    let remaining = outcome.remaining.iter().map(|left| WireRemaining {
        sighting: (&left.sighting).into(),
        reason: left.reason.id(),
        detail: advice::sentence(left, run),
        next_step: advice::next_step(left, run),
    });
    // A check that is turned off ran no command.
    let gates = outcome.gates.iter().map(|gate| GateOutcome {
        command: gate.command.clone().filter(|command| !command.is_empty()),
        ..gate.clone()
    });
    to_text(&WireRun {
        schema: SCHEMA,
        run: Some(&run.id),
        state: Some(run.state),
        reason: run.reason.as_ref(),
        token: run.token.as_deref(),
        delivered: !matches!(run.receipt, None | Some(Receipt::Nothing)),
        folder: Some(Path::display(&run.folder).to_string()),
        attempts: outcome.attempts,
        fixed: outcome.fixed.iter().map(Into::into).collect(),
        remaining: remaining.collect(),
        moves: &outcome.moves,
        passed_over: outcome
            .passed_over()
            .map(|it| WirePassedOver { gate: it.gate, moves: &it.moves })
            .collect(),
        pruned: &outcome.pruned,
        files: &outcome.files,
        gates: gates.collect(),
        not_checked: &outcome.unchecked,
        unprotected: &outcome.unprotected,
        time: outcome.time.iter().map(|(phase, spent)| (*phase, spent.as_secs_f64())).collect(),
        repair: outcome.repair.as_ref(),
        ignored: Vec::new(),
    })
}

/// The output of `runs`, newest first.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Runs")]
struct WireRuns<'a> {
    schema: u32,
    runs: &'a [Listing],
}

/// The list of runs.
pub fn runs(runs: &[Listing]) -> String {
    to_text(&WireRuns { schema: SCHEMA, runs })
}

/// The output of `verify`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Verification")]
struct WireVerification<'a> {
    schema: u32,
    run: &'a RunId,
    verified: bool,
    /// The state after each row, oldest first.
    chain: &'a [RunState],
    problem: Option<&'a str>,
}

/// The verdict on a run's record: its chain of states, or what is wrong with it.
pub fn verification(run: &RunId, verdict: Result<&[RunState], &str>) -> String {
    to_text(&WireVerification {
        schema: SCHEMA,
        run,
        verified: verdict.is_ok(),
        chain: verdict.unwrap_or_default(),
        problem: verdict.err(),
    })
}

/// One dependent's hold on a release.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Request")]
struct WireRequest<'a> {
    path: &'a [String],
    spec: &'a str,
    blocks: bool,
}

/// A finding, with the moves that would clear it or the reason why none would.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Remedy")]
struct WireRemedy<'a> {
    #[serde(flatten)]
    finding: WireFinding<'a>,
    moves: &'a [Move],
    reason: Option<&'static str>,
    detail: Option<String>,
}

/// One locked release.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Explanation")]
struct WireExplanation<'a> {
    package: &'a PackageName,
    version: &'a Version,
    requests: Vec<WireRequest<'a>>,
    findings: Vec<WireRemedy<'a>>,
}

/// The output of `why`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Why")]
struct WireWhy<'a> {
    schema: u32,
    releases: Vec<WireExplanation<'a>>,
}

/// Why releases are in the project.
pub fn why(explanations: &[Explanation]) -> String {
    let releases = explanations.iter().map(|explanation| {
        let requests = explanation.requests.iter().map(|request| WireRequest {
            path: &request.path,
            spec: &request.spec,
            blocks: request.blocks,
        });
        let findings = explanation.remedies.iter().flat_map(|(findings, remedy)| {
            let (moves, obstacle) = match remedy {
                Remedy::Moves(moves) => (moves.as_slice(), None),
                Remedy::Blocked(obstacle) => (&[][..], Some(obstacle)),
            };
            findings.iter().map(move |finding| WireRemedy {
                finding: finding.into(),
                moves,
                reason: obstacle.map(advice::obstacle_id),
                detail: obstacle.map(advice::obstacle_sentence),
            })
        });
        WireExplanation {
            package: &explanation.package.name,
            version: &explanation.package.version,
            requests: requests.collect(),
            findings: findings.collect(),
        }
    });
    to_text(&WireWhy { schema: SCHEMA, releases: releases.collect() })
}

/// The output of `overrides`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Overrides")]
struct WireOverrides<'a> {
    schema: u32,
    /// The selectors of the overrides that are no longer needed.
    unneeded: &'a [String],
}

/// The overrides that a project no longer needs.
pub fn overrides(unneeded: &[String]) -> String {
    to_text(&WireOverrides { schema: SCHEMA, unneeded })
}

/// The output of `lockmend advisories sync`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Synced")]
struct WireSynced {
    schema: u32,
    /// How many records the index holds.
    records: usize,
    /// How many were new or changed, or null if the whole export was downloaded.
    updated: Option<usize>,
}

/// What the synced index holds.
pub fn synced(records: usize, updated: Option<usize>) -> String {
    to_text(&WireSynced { schema: SCHEMA, records, updated })
}

/// The output of `lockmend clean`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Cleaned")]
struct WireCleaned {
    schema: u32,
    /// How many runs were removed.
    runs: usize,
    /// How many bytes of runs and caches were freed.
    bytes: u64,
}

/// What was reclaimed.
pub fn cleaned(runs: usize, bytes: u64) -> String {
    to_text(&WireCleaned { schema: SCHEMA, runs, bytes })
}

/// The JSON Schema of each document above, by name.
pub fn schemas() -> Vec<(&'static str, String)> {
    fn schema<T: JsonSchema>() -> String {
        let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
        to_text(&settings.into_generator().into_root_schema_for::<T>())
    }
    vec![
        ("sync", schema::<WireSynced>()),
        ("clean", schema::<WireCleaned>()),
        ("scan", schema::<WireScan<'_>>()),
        ("run", schema::<WireRun<'_>>()),
        ("batch", schema::<batch::WireBatch<'_>>()),
        ("runs", schema::<WireRuns<'_>>()),
        ("verify", schema::<WireVerification<'_>>()),
        ("why", schema::<WireWhy<'_>>()),
        ("overrides", schema::<WireOverrides<'_>>()),
    ]
}
