//! What a system is asked to do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vocab::{CaseId, CassetteId, CveId, Digest, ExecutionMode, InvalidValue, RepoFixture};

/// One vulnerability to remove from one fixture.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VulnRemediationCase {
    // Fields are written in this order, which must stay sorted.
    case_id: CaseId,
    cassette_id: CassetteId,
    cve: CveId,
    execution_mode: ExecutionMode,
    repo_fixture: RepoFixture,
}

impl VulnRemediationCase {
    /// Builds a case from the text of its fields.
    pub fn new(
        case_id: &str,
        repo_fixture: &str,
        cve: &str,
        cassette_id: &str,
        execution_mode: &str,
    ) -> Result<Self, InvalidValue> {
        Ok(Self {
            case_id: case_id.parse()?,
            repo_fixture: repo_fixture.parse()?,
            cve: cve.parse()?,
            cassette_id: cassette_id.parse()?,
            execution_mode: execution_mode.parse()?,
        })
    }

    /// Reads a case. Every field is required, and no other is allowed.
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// The canonical JSON: compact, with sorted keys.
    #[expect(clippy::missing_panics_doc, reason = "strings always serialise")]
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("strings always serialise")
    }

    /// The same case in another mode, such as the `replay` that continues it.
    #[must_use]
    pub fn with_execution_mode(self, execution_mode: ExecutionMode) -> Self {
        Self { execution_mode, ..self }
    }

    /// The hash of the canonical JSON, so it is stable and every field changes it.
    pub fn digest(&self) -> Digest {
        Digest::of(self.to_json().as_bytes())
    }

    /// The id under which the case's workflows are indexed.
    pub fn case_id(&self) -> &CaseId {
        &self.case_id
    }

    /// The project, as a name under the system's fixtures root.
    pub fn repo_fixture(&self) -> &RepoFixture {
        &self.repo_fixture
    }

    /// The vulnerability to remove.
    pub fn cve(&self) -> &CveId {
        &self.cve
    }

    /// The cassette that the system must have been built with.
    pub fn cassette_id(&self) -> &CassetteId {
        &self.cassette_id
    }

    /// Whether to plan, run or continue.
    pub fn execution_mode(&self) -> ExecutionMode {
        self.execution_mode
    }
}
