//! The wire format of `batch`.

use std::collections::BTreeSet;

use model::{AdvisoryId, PackageName, Severity};
use schemars::JsonSchema;
use serde::Serialize;
use vocab::RunId;

use super::common::{SCHEMA, WireIgnored, to_text};
use crate::{Batch, Receipt, Standing};

/// The output of `batch`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Batch")]
pub(super) struct WireBatch<'a> {
    schema: u32,
    /// Most urgent first.
    advisories: Vec<WireAdvisory<'a>>,
    /// By name.
    repositories: Vec<WireRepository<'a>>,
}

/// An advisory, and the repositories that had it. One that could not be scanned is in no list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Advisory")]
struct WireAdvisory<'a> {
    advisory: &'a AdvisoryId,
    aliases: &'a BTreeSet<AdvisoryId>,
    packages: &'a BTreeSet<PackageName>,
    severity: Severity,
    malware: bool,
    fixed: Vec<&'a str>,
    awaiting_review: Vec<&'a str>,
    failed: Vec<&'a str>,
    ignored: Vec<&'a str>,
}

/// One line of the list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Repository")]
struct WireRepository<'a> {
    /// The folder or address, as the list gives it.
    repository: &'a str,
    state: Standing,
    run: Option<RunId>,
    /// How many findings were cleared.
    fixed: usize,
    /// How many are left.
    remaining: usize,
    /// The file that the patch was written to.
    patch: Option<String>,
    /// The commit that it was made into.
    commit: Option<&'a str>,
    pull_request: Option<&'a str>,
    /// What stopped it.
    error: Option<&'a str>,
    next_step: Option<&'a str>,
    /// What the result does not show, such as tests that the project lacks.
    warnings: &'a [String],
    /// The findings that its configuration sets aside.
    ignored: Vec<WireIgnored<'a>>,
}

/// A batch.
pub fn batch(batch: &Batch) -> String {
    let advisories = batch.advisories().into_iter().map(|spread| WireAdvisory {
        advisory: &spread.sample.key.advisory,
        aliases: &spread.sample.aliases,
        packages: &spread.packages,
        severity: spread.sample.severity,
        malware: spread.sample.malware,
        fixed: spread.repositories(Standing::Fixed),
        awaiting_review: spread.repositories(Standing::AwaitingReview),
        failed: spread.repositories(Standing::Failed),
        ignored: spread.repositories(Standing::Ignored),
    });
    let repositories = batch.repositories.iter().map(|(name, it)| WireRepository {
        repository: name,
        state: it.standing,
        run: it.run,
        fixed: it.fixed,
        remaining: it.remaining,
        patch: match &it.receipt {
            Some(Receipt::File(path)) => Some(path.display().to_string()),
            _ => None,
        },
        commit: match &it.receipt {
            Some(Receipt::Branch { commit, .. }) => Some(commit),
            _ => None,
        },
        pull_request: it.pull_request.as_deref(),
        error: it.problem.as_deref(),
        next_step: it.next_step.as_deref(),
        warnings: &it.warnings,
        ignored: it.ignored.iter().map(Into::into).collect(),
    });
    to_text(&WireBatch {
        schema: SCHEMA,
        advisories: advisories.collect(),
        repositories: repositories.collect(),
    })
}
