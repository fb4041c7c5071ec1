//! Validated identifiers, the contract's field types and the secret patterns.
//!
//! Every value here is valid by construction, through serde too. This crate does no I/O.

mod case_fields;
mod digest;
mod evidence;
mod hint;
mod identifier;
mod result_fields;
mod run;
mod secret;
mod text;

pub use case_fields::{CaseId, CassetteId, CveId, ExecutionMode, RepoFixture};
pub use digest::Digest;
pub use evidence::EvidenceRef;
pub use hint::Hint;
pub use identifier::InvalidValue;
pub use result_fields::{
    CostSummary, FailureModeId, GateSummary, LastOutcome, PatchDigest, TerminalState,
};
pub use run::{ReasonId, RunId};
pub use secret::{Secret, redact};
pub use text::{plain_json, plain_line};

#[doc(hidden)]
pub mod macro_support {
    pub use schemars;
    pub use serde;
}
