//! JSON for programs. These structs are the wire format: fields may be added, never changed.

mod batch;
mod common;
mod run;
mod scan;

use model::{Move, PackageName, Version};
use schemars::JsonSchema;
use serde::Serialize;
use vocab::RunId;

pub use self::batch::batch;
pub(crate) use self::common::to_text;
use self::common::{SCHEMA, WireFinding};
pub use self::run::{fixes, no_run, nothing_to_fix, report, run, split};
pub use self::scan::{ranked, scan, scans};
use crate::{Explanation, Listing, Remedy, RunState, advice};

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
    /// How many scores EPSS gave, or null if they were not synced.
    epss: Option<usize>,
    /// How many flaws CISA lists as exploited, or null if that list was not synced.
    known_exploited: Option<usize>,
}

/// What the synced index holds, and the sizes of the feeds that were synced with it.
pub fn synced(
    records: usize,
    updated: Option<usize>,
    epss: Option<usize>,
    known_exploited: Option<usize>,
) -> String {
    to_text(&WireSynced { schema: SCHEMA, records, updated, epss, known_exploited })
}

/// The output of `undo` and `init`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Written")]
struct WireWritten<'a> {
    schema: u32,
    /// The files that the command wrote or removed.
    files: &'a [String],
}

/// The files that a command changed.
pub fn written(files: &[String]) -> String {
    to_text(&WireWritten { schema: SCHEMA, files })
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
        ("written", schema::<WireWritten<'_>>()),
        ("clean", schema::<WireCleaned>()),
        ("scan", schema::<scan::WireScan<'_>>()),
        ("run", schema::<run::WireRun<'_>>()),
        ("batch", schema::<batch::WireBatch<'_>>()),
        ("runs", schema::<WireRuns<'_>>()),
        ("verify", schema::<WireVerification<'_>>()),
        ("why", schema::<WireWhy<'_>>()),
        ("overrides", schema::<WireOverrides<'_>>()),
    ]
}
