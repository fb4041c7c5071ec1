//! What a system answers.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vocab::{
    CaseId, CostSummary, EvidenceRef, FailureModeId, GateSummary, InvalidValue, PatchDigest,
    TerminalState,
};

use crate::SutDigest;

/// How a case ended. A completed result has a patch digest and no failure mode; any other has the reverse.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Fields")]
#[schemars(!try_from, extend(
    "if" = { "properties": { "terminal_state": { "const": "completed" } } },
    "then" = { "properties": { "failure_modes": { "maxItems": 0 }, "patch_digest": { "type": "string" } } },
    "else" = { "properties": { "failure_modes": { "minItems": 1 }, "patch_digest": { "type": "null" } } },
))]
pub struct VulnRemediationResult(Fields);

// Fields are written in this order, which must stay sorted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline, transform = require_every_property)]
struct Fields {
    case_id: CaseId,
    cost_summary: CostSummary,
    evidence_references: Vec<EvidenceRef>,
    failure_modes: Vec<FailureModeId>,
    gate_summary: GateSummary,
    // Naming the function stops serde from reading a missing key as null.
    #[serde(deserialize_with = "Option::deserialize")]
    patch_digest: Option<PatchDigest>,
    sut_digest: SutDigest,
    terminal_state: TerminalState,
}

impl VulnRemediationResult {
    /// A run that removed the vulnerability with the patch whose digest is given.
    pub fn completed(case_id: CaseId, sut_digest: SutDigest, patch_digest: PatchDigest) -> Self {
        let bare = Fields::bare(case_id, sut_digest, TerminalState::Completed);
        Self(Fields { patch_digest: Some(patch_digest), ..bare })
    }

    /// A run that is paused for a person, because of `reason` and any `others`.
    pub fn awaiting_human_review(
        case_id: CaseId,
        sut_digest: SutDigest,
        reason: FailureModeId,
        others: impl IntoIterator<Item = FailureModeId>,
    ) -> Self {
        let bare = Fields::bare(case_id, sut_digest, TerminalState::AwaitingHumanReview);
        Self(Fields { failure_modes: sorted(others.into_iter().chain([reason])), ..bare })
    }

    /// A run that failed because of `reason`.
    pub fn failed_unrecoverable(
        case_id: CaseId,
        sut_digest: SutDigest,
        reason: FailureModeId,
    ) -> Self {
        let bare = Fields::bare(case_id, sut_digest, TerminalState::FailedUnrecoverable);
        Self(Fields { failure_modes: vec![reason], ..bare })
    }

    /// The same result with this record of the gates, which otherwise have not run.
    #[must_use]
    pub fn with_gates(self, gate_summary: GateSummary) -> Self {
        Self(Fields { gate_summary, ..self.0 })
    }

    /// The same result with this cost, which is otherwise zero.
    #[must_use]
    pub fn with_cost(self, cost_summary: CostSummary) -> Self {
        Self(Fields { cost_summary, ..self.0 })
    }

    /// The same result with these references, sorted and each once.
    #[must_use]
    pub fn with_evidence(self, references: impl IntoIterator<Item = EvidenceRef>) -> Self {
        Self(Fields { evidence_references: sorted(references), ..self.0 })
    }

    /// Reads a result. Every field is required, and no other is allowed.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// The canonical JSON: compact, with sorted keys.
    #[expect(clippy::missing_panics_doc, reason = "strings and integers always serialise")]
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings and integers always serialise")
    }

    /// The id of the case that this answers.
    pub fn case_id(&self) -> &CaseId {
        &self.0.case_id
    }

    /// Where the run stopped.
    pub fn terminal_state(&self) -> TerminalState {
        self.0.terminal_state
    }

    /// Whether the vulnerability was removed.
    pub fn is_completed(&self) -> bool {
        self.0.terminal_state.is_completed()
    }

    /// The patch's digest, exactly when the run completed.
    pub fn patch_digest(&self) -> Option<&PatchDigest> {
        self.0.patch_digest.as_ref()
    }

    /// How often the gates ran, and how they last ended.
    pub fn gate_summary(&self) -> GateSummary {
        self.0.gate_summary
    }

    /// Why the run did not complete. Empty exactly when it did.
    pub fn failure_modes(&self) -> &[FailureModeId] {
        &self.0.failure_modes
    }

    /// What the run spent on models.
    pub fn cost_summary(&self) -> CostSummary {
        self.0.cost_summary
    }

    /// The files in the run folder that support this result.
    pub fn evidence_references(&self) -> &[EvidenceRef] {
        &self.0.evidence_references
    }

    /// The digest of the system that answered.
    pub fn sut_digest(&self) -> &SutDigest {
        &self.0.sut_digest
    }
}

impl Fields {
    fn bare(case_id: CaseId, sut_digest: SutDigest, terminal_state: TerminalState) -> Self {
        Self {
            case_id,
            cost_summary: CostSummary::default(),
            evidence_references: Vec::new(),
            failure_modes: Vec::new(),
            gate_summary: GateSummary::NOT_RUN,
            patch_digest: None,
            sut_digest,
            terminal_state,
        }
    }
}

impl TryFrom<Fields> for VulnRemediationResult {
    type Error = InvalidValue;

    fn try_from(fields: Fields) -> Result<Self, InvalidValue> {
        let completed = fields.terminal_state.is_completed();
        let rule = if fields.patch_digest.is_some() != completed {
            "`patch_digest` is set exactly when the run completed"
        } else if fields.failure_modes.is_empty() != completed {
            "`failure_modes` is empty exactly when the run completed"
        } else {
            return Ok(Self(fields));
        };
        Err(InvalidValue::new("VulnRemediationResult", fields.terminal_state.as_str(), rule))
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect::<BTreeSet<_>>().into_iter().collect()
}

/// A derived schema calls a nullable field optional, and here none is.
fn require_every_property(schema: &mut schemars::Schema) {
    let properties = schema.get("properties").and_then(|properties| properties.as_object());
    let names = properties.into_iter().flat_map(|map| map.keys().cloned()).collect();
    schema.insert("required".to_owned(), names);
}
