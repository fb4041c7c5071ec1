//! Everything that Temporal stores: ids and choices, never source or secrets.
//!
//! Open workflows outlive a release, so a field may be added, with a default, but never changed.

use std::collections::BTreeSet;
use std::time::Duration;

use model::{AdvisoryId, Steering};
use remediation::{Permission, Selection};
use serde::{Deserialize, Serialize};
use sut_contract::{SutDigest, VulnRemediationCase};
use vocab::{Digest, RunId, plain_line, redact};
use workflow::Decision;

/// How long a silent worker keeps its work, unless a campaign says otherwise.
pub(crate) const HEARTBEAT_TIMEOUT: Duration = Duration::from_mins(1);

/// What a campaign asks of each repository.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) selection: Selection,
    pub(crate) dry_run: bool,
    /// Beyond what the worker's own policy allows.
    pub(crate) allow: BTreeSet<Permission>,
    #[serde(default, skip_serializing_if = "Steering::is_empty")]
    pub(crate) steering: Steering,
    /// How long a silent worker keeps the repository, and its lease.
    pub(crate) heartbeat_timeout: Duration,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) branch: Option<BranchTerms>,
}

/// The branch that a campaign delivers to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct BranchTerms {
    pub(crate) name: String,
    /// Whether it is pushed and gets a pull request, into `base`.
    pub(crate) is_proposed: bool,
    pub(crate) base: Option<String>,
}

/// One repository to fix.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Order {
    /// The workflow's id, which the ledger indexes the run by.
    pub(crate) job: String,
    /// An absolute folder, or a git URL with no credentials.
    pub(crate) repository: String,
    /// The id for its run. It is chosen before any worker starts, so two cannot each create one.
    pub(crate) run: RunId,
    pub(crate) terms: Terms,
}

/// A person's answer to one review.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// The head of the review's row. The worker derives the token, which is thus never stored.
    pub(crate) head: Digest,
    pub(crate) decision: Decision,
    pub(crate) who: String,
    pub(crate) why: String,
    pub(crate) allow: BTreeSet<Permission>,
    #[serde(default, skip_serializing_if = "Steering::is_empty")]
    pub(crate) steering: Steering,
}

/// The input of the activity that brings a repository's run to rest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FixInput {
    pub(crate) order: Order,
    pub(crate) answer: Option<Answer>,
}

/// Its output. The ledger has the details.
///
/// `unknown` has the names after `--only` that mean nothing in this repository.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    /// No finding was targeted, so there is no run.
    NothingToFix {
        not_checked: usize,
        unknown: BTreeSet<String>,
        #[serde(default)]
        ignored: BTreeSet<Ignored>,
    },
    /// The run awaits the review that has this head.
    Paused {
        head: Digest,
        #[serde(default)]
        pull_request: Option<String>,
    },
    /// The run completed or failed.
    Ended {
        run: RunId,
        unknown: BTreeSet<String>,
        #[serde(default)]
        pull_request: Option<String>,
    },
}

/// An advisory that a repository has, and that its configuration sets aside.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Ignored {
    pub(crate) advisory: AdvisoryId,
    /// The start of the repository's own words, redacted.
    pub(crate) reason: Option<String>,
}

impl From<&report::Ignored> for Ignored {
    fn from(ignored: &report::Ignored) -> Self {
        const MOST_CHARS: usize = 200;
        let brief = |text| plain_line(&redact(text)).chars().take(MOST_CHARS).collect();
        let reason = ignored.reason.as_deref().map(brief);
        Self { advisory: ignored.finding.key.advisory.clone(), reason }
    }
}

/// One case of the contract.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CaseOrder {
    pub(crate) case: VulnRemediationCase,
    /// The id for a run that it starts.
    pub(crate) run: RunId,
    /// The behaviour that the caller was promised. A worker with another passes the case on.
    pub(crate) digest: SutDigest,
}
